// Line: start it, watch it, and read its past runs.

import { call, get, pause } from "../api.js";
import {
  badge,
  button,
  card,
  field,
  fill,
  h,
  link,
  tick,
  tile,
  values,
  warnings,
  when,
  whole,
} from "../dom.js";
import { deleteButton, heading, modelLabel, reportFrame, itemList } from "../items.js";
import { modelImporter } from "../upload.js";
import { live } from "./live.js";

const SOURCES = [
  ["synthetic", "Synthetic durum belt"],
  ["port", "The board's camera port"],
  ...[0, 1, 2, 3].map((n) => [`camera:${n}`, `Camera ${n}`]),
  ["genicam", "GenICam camera"],
];
const FRAME_VALID = [
  ["gate", "The lines in a frame"],
  ["first-row", "The first row of each frame"],
  ["ignore", "All lines"],
];
const DEVICES = [
  ["", "The FPGA on a board, else the CPU"],
  ["cpu", "The CPU, with no valves"],
  ["sim", "The virtual board"],
];
const OTHERS = ["unknown", "clump", "border", "doubtful"];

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
  if (!state.running) {
    refreshOnStart(page).catch(() => {}); // the header says when the workbench is gone
    const title = h(
      "div",
      h("h1", "The line is stopped"),
      h("p.muted", "It starts with its valves closed, and continues when this page is closed."),
    );
    return [aside, h("main", title, card(null, settings(page, "Start")))];
  }
  const run = await get(`runs/${state.key}`, page.signal);
  const change = h(
    "details",
    { open: page.key === "with" },
    h("summary", "Change model or settings"),
    h(
      ".stack",
      h("p.muted", "This run ends with its report, and a new one starts with its valves closed."),
      settings(page, "Change"),
    ),
  );
  return [aside, h("main", live(page, run), card(null, change))];
}

/** Someone else may start it. */
async function refreshOnStart(page) {
  do await pause(2000);
  while (!(await get("line/state", page.signal)).running);
  page.refresh();
}

/** Keeps the header's note of a running line up to date, in every view. */
export async function watchLine() {
  const note = document.getElementById("line-state");
  for (; ; await pause(2000)) {
    if (document.hidden) continue;
    const state = await get("line/state").catch(() => null);
    note.hidden = Boolean(state && !state.running);
    note.textContent = !state ? "No connection" : state.armed ? "Line armed" : "Line running";
    note.classList.toggle("armed", !state || state.armed);
  }
}

function settings(page, label) {
  const models = page.workspace.models.filter((model) => !model.unfit_for_line);
  const importer = modelImporter(page, (model) =>
    model.unfit_for_line ? `model/${model.key}` : `line/with/${model.key}`,
  );
  if (!models.length) {
    return [
      h(
        "p",
        "No model here can run on the line. Train one on pictures with the recipe “Sorting line”.",
      ),
      h(".row", !page.workspace.missing_extras.train && link(".primary", "Train one", "#train"), importer),
    ];
  }
  const last = page.workspace.runs[0]?.form ?? {};
  const entry = (text, name, more) => field(text, name, { value: last[name], ...more });
  const choices = models.map((model) => [model.key, modelLabel(model)]);
  const chooser = field("Model", "model", {
    choices,
    value: page.detail ?? last.model,
    wide: true,
  });
  const classes = () => models.find((model) => model.key === values(chooser).model).classes;
  const ticks = h(".ticks");
  const showClasses = () =>
    fill(
      ticks,
      classes().map((name, index) =>
        tick(h("bdi", name), `class${index}`, last.reject?.includes(name) ?? false),
      ),
      OTHERS.map((name) => tick(h("i", name), name, !last.keep?.includes(name))),
    );
  chooser.onchange = showClasses;
  showClasses();
  const form = h(
    ".stack",
    h(".fields", chooser, entry("Source", "source", { choices: SOURCES })),
    h("div", h("strong", "Eject"), ticks),
    h(
      "details",
      h("summary", "Device, valves and timing"),
      h(
        ".fields",
        entry("Device", "device", { choices: DEVICES, wide: true }),
        entry("Confidence", "confidence", {
          placeholder: "0.5",
          hint: "A kernel less certain than this is doubtful.",
        }),
        entry("Valves", "valves", { placeholder: "4" }),
        entry("Delay, in ms", "delay", { hint: "From a kernel's middle to its pulse." }),
        entry("Pulse, in ms", "pulse"),
        entry("Lines per second", "line_rate"),
        entry("The port takes", "frame_valid", { choices: FRAME_VALID, wide: true }),
        entry("Encoder's counts per mm", "encoder"),
        entry("Belt's usual speed, in m/s", "speed", { hint: "Only with an encoder." }),
        entry("Rows per frame", "advance", {
          hint: "How far the belt moves down the picture; negative for up.",
        }),
        entry("Camera's scale, in dpi", "dpi"),
        entry("Model's scale, in dpi", "model_dpi"),
      ),
      tick("Time each line by the trigger pin", "trigger", last.trigger ?? false),
      tick(
        "Allow arming without a trigger, and time each row by the camera's own times",
        "unsynchronised",
        last.unsynchronised ?? false,
      ),
    ),
  );
  const waiting = h("progress", { hidden: true });
  const start = button(".primary", label, async () => {
    const asked = values(form);
    asked.reject = classes().filter((_, index) => asked[`class${index}`]);
    asked.keep = OTHERS.filter((name) => !asked[name]);
    waiting.hidden = false;
    await call("POST", "line/start", asked).finally(() => (waiting.hidden = true));
    page.go("line");
  });
  return [form, h(".row", start, importer), waiting];
}

async function pastRun(page) {
  const path = `runs/${page.key}`;
  const shown = await get(path, page.signal);
  const { run } = shown;
  const basis = shown.real ? "measured" : "simulated";
  const figures =
    run &&
    h(
      ".tiles",
      tile("Objects", whole(run.total + run.border), `in ${whole(run.seconds)} s`),
      tile("Rejected", whole(run.ejected), !run.was_armed && "but the valves were never armed"),
      tile(["Late ", badge(basis)], whole(run.late), null, run.late > 0),
      tile(["Dropped ", badge(basis)], whole(run.dropped), null, run.dropped > 0),
    );
  return [
    heading(
      shown,
      `Run on ${shown.source}, ${when(shown.made)}; ${shown.device}`,
      deleteButton(page, path, shown, "line"),
    ),
    card(
      null,
      figures,
      warnings([
        run
          ? run.error
          : "The workbench ended during this run. The record has the totals up to that time.",
      ]),
      h(
        ".row",
        link(".primary", "Back to the line", "#line"),
        run && link("", "Download the report", `/api/${path}/download/report.html`),
        link("", "Download the record", `/api/${path}/download/record.jsonl`),
      ),
    ),
    run && card(null, reportFrame(path, "Lot report")),
  ];
}
