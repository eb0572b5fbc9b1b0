// The running line at a glance.

import { call, pause, poll, soon } from "../api.js";
import { Belt } from "../belt.js";
import {
  badge,
  bar,
  button,
  card,
  counted,
  fill,
  h,
  named,
  percent,
  rounded,
  sentence,
  table,
  tile,
  warnings,
  whole,
} from "../dom.js";
import { stateName } from "../line_state.js";
import { keepSensitivity, sensitivityControl } from "../sensitivity.js";
import { SPOILT, ejectRule, ejectedTable, ejectedTiles, separationTiles } from "./run_figures.js";

const EVERY_MS = 400;
const FULL_DRIFT = 4; // standard deviations that fill a bar
const STALL_MS = 10000;
const STOP_PATIENCE_MS = 20000;
const ACTIVITY_POLLS = 10;
const MOST_VALVE_ROWS = 8;

export function live(page, run, state) {
  const colours = new Map(run.colours);
  const belt = new Belt(colours, page.signal);
  const basis = run.real ? "measured" : "simulated";
  const [title, alarms, caption] = [h("h1.state"), h(".stack", { role: "alert" }), h("small")];
  const [rates, separation] = [h(".tiles"), h(".tiles")];
  const [notes, shares, ejected, valves, drift] = Array.from({ length: 5 }, () => h(".stack"));
  const order = (action, more) =>
    call("POST", `line/${action}`, { key: run.key, ...more }, soon(null, STOP_PATIENCE_MS));
  const arm = button(".primary", "Arm", async () => {
    if (!run.real || confirm("Arm the valves? Keep hands clear of the nozzles."))
      await order("arm");
  });
  const dismiss = h(
    ".row",
    button("", "Dismiss the refusal", () => order("dismiss")),
  );
  let sensitivity = run.form.sensitivity ?? run.good_loss ?? 0.5;
  const model = page.workspace.models.find(({ key }) => key === run.form.model);
  const control = sensitivityControl(run, sensitivity, {
    chosen: async (value) => {
      await order("sensitivity", { sensitivity: value });
      sensitivity = value;
      if (model) await keepSensitivity(model, value);
    },
  });
  const figures = h(
    ".stack.figures",
    card(null, belt.canvas, caption, rates, notes),
    card(
      null,
      ejectRule(run),
      control.element,
      separation,
      run.spoilt && h("p.muted", badge("synthetic"), ` ${SPOILT}`),
    ),
    h(
      ".pair",
      card("Ejected", ejected),
      card("Shares, as counted", shares),
      card(["Valves ", badge(basis)], valves),
      card(
        "Drift",
        h(
          "p.muted",
          "How far the latest kernels are from their class in training, in standard deviations.",
        ),
        drift,
      ),
    ),
  );
  const history = [];
  let moved = {};

  /** `now` is null without a connection, and has no figures between two runs. */
  function showState(now, texts = []) {
    const isOwn = now?.running && now.key === run.key;
    fill(title, stateName(now));
    title.className = `state ${!now ? "unknown" : now.armed ? "armed" : ""}`;
    arm.disabled =
      !isOwn || now.stopping || Boolean(now.arming_error) || (now.armed && now.healthy !== false);
    figures.classList.toggle("old", !isOwn);
    if (now?.starting) texts = [`a change is under way: ${now.step.toLowerCase()}`, ...texts];
    if (now?.problem)
      texts = [`the change was refused, and this run goes on: ${now.problem}`, ...texts];
    dismiss.hidden = !now?.problem;
    if (alarms.dataset.shown !== String(texts)) fill(alarms, warnings(texts)).dataset.shown = texts;
  }

  function show(now) {
    if (now.lines !== moved.lines) moved = { lines: now.lines, at: Date.now() };
    showState(now, [
      Date.now() - moved.at > STALL_MS &&
        "no pixels are arriving, so these figures are old; check the camera",
      ...now.warnings,
      now.arming_error && `It cannot be armed: ${now.arming_error}`,
    ]);
    control.show((sensitivity = now.sensitivity));
    fill(
      notes,
      now.notes.map((text) => h("small", `${sentence(text)}.`)),
    );
    fill(rates, rateTiles(now, basis, run.paced));
    if (run.form.source === "chute")
      fill(
        separation,
        separationTiles(
          now.separation ?? NOTHING_YET,
          now.armed ? "at this sensitivity" : "if it were armed",
        ),
      );
    history.push(now);
    fill(ejected, ejectedTable(now, colours));
    fill(shares, shareTable(now, colours));
    fill(
      valves,
      valveActivity(now, history.length > ACTIVITY_POLLS ? history.shift() : history[0]),
    );
    fill(drift, driftTable(now));
  }

  async function follow() {
    for (; !page.signal.aborted; await pause(EVERY_MS)) {
      if (document.hidden) continue;
      try {
        const now = await poll("line", page.signal);
        if (now.running && now.key === run.key) {
          show(now);
          await belt.update(now);
          caption.textContent = belt.caption;
        } else if (now.starting) showState(now);
        else return page.go(now.running || now.problem ? "line" : `line/${now.key ?? run.key}`);
      } catch (error) {
        showState(null, [
          `these figures are old, and the line may still be running and armed: ${error.message}`,
        ]);
      }
    }
  }

  showState(state);
  follow();
  const about = h(
    "p.muted",
    h("bdi", run.name),
    ` on ${run.source}; ${run.device} `,
    run.synthetic && badge("synthetic"),
  );
  const buttons = h(
    ".row",
    arm,
    button("", "Disarm", () => order("disarm")),
    button(".danger", "Stop", () => order("stop")),
  );
  return {
    parts: [[h(".row.pinned", h(".grow", title), buttons), about, alarms, dismiss], figures],
    sensitivity: () => sensitivity,
  };
}

const NOTHING_YET = { removed: null, good_lost: null, purity: null, feed_purity: null };

const rateTiles = (now, basis, isPaced) => [
  tile(
    ["Rate ", badge("measured")],
    `${whole(now.kernels_per_s)}/s`,
    isPaced ? "slowed, to be watched" : `${rounded(now.pixels_per_s / 1e6, 2)} Mpixel/s`,
  ),
  tile(
    "Objects",
    whole(now.total + now.border),
    `in ${duration(now.seconds)}; ${counted(now.specks, "speck")}`,
  ),
  ejectedTiles(now),
  tile(["Late ", badge(basis)], whole(now.late), "missed their pulse", now.late > 0),
  tile(
    ["Dropped ", badge(basis)],
    whole(now.dropped),
    now.unreported ? `and ${whole(now.unreported)} unreported` : "not classified",
    now.dropped + now.unreported > 0,
  ),
];

function shareTable(now, colours) {
  const recent = new Map(now.recent);
  const latest = [...recent.values()].reduce((a, b) => a + b, 0) || 1;
  return table(
    ["Class", "", "Latest", "Whole run"],
    now.counts.map(([name, count]) => {
      const share = (recent.get(name) ?? 0) / latest;
      return [
        named(name, colours.get(name)),
        bar(share, colours.get(name)),
        percent(share),
        percent(count / (now.total || 1)),
      ];
    }),
  );
}

const driftTable = (now) =>
  table(
    ["Feature", "", "Deviations"],
    now.drift.map(([name, shift]) => [
      name.replaceAll("_", " "),
      bar(Math.abs(shift) / FULL_DRIFT, Math.abs(shift) > 2 ? "#a84600" : null),
      `${shift < 0 ? "−" : "+"}${Math.abs(shift).toFixed(1)}`,
    ]),
  );

function valveActivity(now, before) {
  const rates = now.pulses.map(
    (count, valve) => (count - before.pulses[valve]) / (now.seconds - before.seconds || 1),
  );
  const [most, colour] = [Math.max(...rates), now.armed ? "#e0a63c" : "#b9bdb0"];
  if (rates.length <= MOST_VALVE_ROWS) {
    const rows = rates.map((rate, valve) => [
      String(valve + 1),
      bar(rate / (most || 1), colour),
      rate.toFixed(1),
      whole(now.pulses[valve]),
    ]);
    return table(["Valve", "", "A second", "Pulses due"], rows);
  }
  const top = Math.max(1, ...now.pulses);
  const columns = now.pulses.map((count, valve) => {
    const column = h("span", { title: `Valve ${valve + 1}: ${counted(count, "pulse")} due` });
    Object.assign(column.style, { height: `${(100 * count) / top}%`, background: colour });
    return column;
  });
  return [
    h(".columns", { role: "img", ariaLabel: "Pulses due from each valve" }, columns),
    h(
      ".ends",
      h("small", "Valve 1"),
      h("small", `up to ${counted(top, "pulse")} due`),
      h("small", String(rates.length)),
    ),
  ];
}

const duration = (seconds) =>
  seconds < 120
    ? `${whole(seconds)} s`
    : seconds < 7200
      ? `${whole(seconds / 60)} min`
      : `${rounded(seconds / 3600, 3)} h`;
