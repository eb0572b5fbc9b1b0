// The running line at a glance.

import { call, get, pause } from "../api.js";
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
  table,
  tile,
  warnings,
  whole,
} from "../dom.js";

const EVERY_MS = 400;
const FULL_DRIFT = 4; // standard deviations that fill a bar
const STALL_MS = 10000;
const ACTIVITY_POLLS = 10;

export function live(page, run) {
  const colours = new Map(run.colours);
  const belt = new Belt(colours, page.signal);
  const [title, alarms, notes, rates, shares, valves, drift] = [
    "h1.state",
    ".stack",
    ".stack",
    ".tiles",
    "div",
    "div",
    "div",
  ].map((spec) => h(spec));
  const arm = button(".primary", "Arm", async () => {
    if (!run.real || confirm("Arm the valves? Keep hands clear of the nozzles."))
      await call("POST", "line/arm", { key: run.key });
  });
  const disarm = button("", "Disarm", () => call("POST", "line/disarm"));
  const stop = button(".danger", "Stop", () => call("POST", "line/stop"));
  const basis = run.real ? "measured" : "simulated";
  const history = [];
  let moved = {};

  function show(now) {
    fill(title, now.armed ? "Running, armed" : "Running, valves closed").classList.toggle(
      "armed",
      now.armed,
    );
    arm.disabled = Boolean(now.arming_error) || (now.armed && now.healthy);
    if (now.lines !== moved.lines) moved = { lines: now.lines, at: Date.now() };
    const stalled =
      Date.now() - moved.at > STALL_MS &&
      "no pixels are arriving, so these figures are old; check the camera";
    const texts = [
      stalled,
      ...now.warnings,
      now.arming_error && `It cannot be armed: ${now.arming_error}`,
    ];
    if (alarms.dataset.shown !== String(texts)) fill(alarms, warnings(texts)).dataset.shown = texts;
    fill(
      notes,
      now.notes.map((text) => h("small", `Note: ${text}.`)),
    );
    fill(
      rates,
      tile(
        ["Rate ", badge("measured")],
        `${whole(now.kernels_per_s)}/s`,
        `${rounded(now.pixels_per_s / 1e6, 2)} Mpixel/s`,
      ),
      tile(
        "Objects",
        whole(now.total + now.border),
        `in ${duration(now.seconds)}; ${counted(now.specks, "speck")}`,
      ),
      tile(
        "Rejected",
        whole(now.ejected),
        now.armed
          ? percent(now.ejected / (now.total + now.border || 1))
          : "passing while the valves are closed",
      ),
      tile(["Late ", badge(basis)], whole(now.late), "missed their pulse", now.late > 0),
      tile(
        ["Dropped ", badge(basis)],
        whole(now.dropped),
        now.unreported ? `and ${whole(now.unreported)} unreported` : "not classified",
        now.dropped + now.unreported > 0,
      ),
    );
    history.push(now);
    fill(shares, shareTable(now, colours));
    fill(valves, valveTable(now, history.length > ACTIVITY_POLLS ? history.shift() : history[0]));
    fill(
      drift,
      table(
        ["Feature", "", "Deviations"],
        now.drift.map(([name, shift]) => [
          name,
          bar(Math.abs(shift) / FULL_DRIFT, Math.abs(shift) > 2 ? "#a84600" : null),
          `${shift < 0 ? "−" : "+"}${Math.abs(shift).toFixed(1)}`,
        ]),
      ),
    );
  }

  async function follow() {
    for (; !page.signal.aborted; await pause(EVERY_MS)) {
      if (document.hidden) continue;
      try {
        const now = await get("line", page.signal);
        if (now.starting) continue;
        if (!now.running || now.key !== run.key)
          return page.go(now.running ? "line" : `line/${run.key}`);
        show(now);
        await belt.update(now);
      } catch (error) {
        fill(title, "No connection");
        fill(
          alarms,
          warnings([`These figures are old, and the line may still be running: ${error.message}`]),
        ).dataset.shown = "old";
      }
    }
  }

  follow();
  const about = h(
    "p.muted",
    h("bdi", run.name),
    ` on ${run.source}; ${run.device} `,
    run.synthetic && badge("synthetic"),
  );
  return [
    h(".row", h(".grow", title, about), h(".row", arm, disarm, stop)),
    Object.assign(alarms, { role: "alert" }),
    card(
      null,
      belt.canvas,
      h("small", "Crossed boxes are rejected. The numbers show the columns of each valve."),
      rates,
      notes,
    ),
    h(
      ".pair",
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
  ];
}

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

function valveTable(now, before) {
  const rates = now.pulses.map(
    (count, valve) => (count - before.pulses[valve]) / (now.seconds - before.seconds || 1),
  );
  return table(
    ["Valve", "", "A second", "Pulses due"],
    rates.map((rate, valve) => [
      String(valve + 1),
      bar(rate / (Math.max(...rates) || 1), now.armed ? "#e0a63c" : "#b9bdb0"),
      rate.toFixed(1),
      whole(now.pulses[valve]),
    ]),
  );
}

const duration = (seconds) =>
  seconds < 120
    ? `${whole(seconds)} s`
    : seconds < 7200
      ? `${whole(seconds / 60)} min`
      : `${rounded(seconds / 3600, 3)} h`;
