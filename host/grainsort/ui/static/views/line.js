// Line: start it, watch it, and read its past runs.

import { get } from "../api.js";
import { badge, button, card, fill, h, link, tile, warnings, when, whole } from "../dom.js";
import { Form } from "../forms.js";
import { deleteButton, heading, itemList } from "../items.js";
import { followLine, stateName } from "../line_state.js";
import { reportCard } from "../report.js";
import { sensitivityText } from "../sensitivity.js";
import { lineForm } from "./line_form.js";
import { live } from "./live.js";
import { SPOILT, ejectRule, ejectedTable, ejectedTiles, separationTiles } from "./run_figures.js";

export async function line(page) {
  const state = await get("line/state", page.signal);
  const isLive = (key) => state.running && key === state.key;
  const past = page.workspace.runs.filter((run) => !isLive(run.key));
  const aside = h(
    "aside",
    link("", "The line now", "#line"),
    itemList(page, "Past runs", past, "line"),
  );
  if (page.key && page.key !== "with" && !isLive(page.key))
    return [aside, h("main", await pastRun(page))];
  return [aside, h("main", state.running ? await running(page, state) : stopped(page, state))];
}

function stopped(page, state) {
  const title = h("h1", stateName(state));
  followLine(page.signal, (now) => {
    if (now?.running) page.refresh();
    else if (now && now.key !== state.key)
      page.go(`line/${now.key}`); // a short run has come and gone
    else fill(title, stateName(now));
  });
  const note = h(
    "p.muted",
    "It starts with its valves closed, and continues when this page is closed.",
  );
  return [h("div", title, note), card(null, lineForm(page, state))];
}

async function running(page, state) {
  const run = await get(`runs/${state.key}`, page.signal);
  const view = live(page, run, state);
  const change = new Form(`change/${run.key}`).fold(
    "Change model or settings",
    h(
      "p.muted",
      "If the new settings are sound, this run ends with its report, and a new one starts with its valves closed.",
    ),
    lineForm(page, state, { ...run, sensitivity: view.sensitivity }),
  );
  change.open ||= page.key === "with" || state.starting || Boolean(state.problem);
  const [top, ...figures] = view.parts;
  return page.key === "with"
    ? [top, card(null, change), figures]
    : [top, figures, card(null, change)];
}

async function pastRun(page) {
  const path = `runs/${page.key}`;
  const shown = await get(path, page.signal);
  const { run } = shown;
  const basis = shown.real ? "measured" : "simulated";
  const note = `Ended run on ${shown.source}, ${when(shown.made)}; ${shown.device}`;
  return [
    heading(shown, note, deleteButton(page, path, shown, "line")),
    card(
      null,
      warnings([
        run
          ? run.error
          : "The workbench ended during this run. The record has the totals up to that time.",
      ]),
      ejectRule(shown),
      run?.sensitivity &&
        h(
          "p.muted",
          `Sensitivity at the end: ${sensitivityText(shown.good_loss, run.sensitivity).toLowerCase()}.`,
        ),
      run && [
        h(
          ".tiles",
          tile("Objects", whole(run.total + run.border), `in ${whole(run.seconds)} s`),
          ejectedTiles(run),
          tile(["Late ", badge(basis)], whole(run.late), null, run.late > 0),
          tile(["Dropped ", badge(basis)], whole(run.dropped), null, run.dropped > 0),
        ),
        run.separation &&
          h(".tiles", separationTiles(run.separation, "if armed, at that sensitivity")),
        shown.spoilt && h("p.muted", badge("synthetic"), ` ${SPOILT}`),
        run.fired && ejectedTable(run, new Map(shown.colours)),
      ],
      h(
        ".row",
        link(".primary", "Back to the line", "#line"),
        run && button("", "Print", () => print()),
        run && link(".quiet", "Download the report", `/api/${path}/download/report.html`),
        link(".quiet", "Download the record", `/api/${path}/download/record.jsonl`),
      ),
    ),
    run && reportCard(path, "Lot report", `${shown.name}, ${when(shown.made)}`),
  ];
}
