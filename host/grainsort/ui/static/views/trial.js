// What a model would eject, and why. One control moves the figures, the curve and the picture.

import { drawChart } from "../charts.js";
import {
  badge,
  button,
  card,
  counted,
  fill,
  h,
  named,
  percent,
  rounded,
  warnings,
} from "../dom.js";
import { Form } from "../forms.js";
import { feedsFor, itemChoices } from "../items.js";
import { isRunning, jobPanel, startJob } from "../job.js";
import { REASONS, REASON_COLOURS } from "../reasons.js";
import { Scans } from "../scans.js";
import { keepSensitivity, sensitivityControl, sensitivityOf } from "../sensitivity.js";
import { clipChooser } from "../upload.js";
import { PASSES } from "../viewer.js";
import { SPOILT, separationTiles } from "./run_figures.js";

const USEFUL_LOSS = 25; // percent; the curve is shown beyond it only if the control goes there
const [GREEN, PALE, AMBER] = ["#24573f", "#a9bfb1", "#c47f00"];

export function tryOut(page, path, model) {
  const form = settings(page, model);
  const run = (task, more) => startJob(page, path, task, { ...form.asked(), ...more });
  const parts = [
    model.trial && outcome(model.trial),
    (model.trial || model.look) && verdicts(page, path, model),
  ];
  const turned = (value) => parts.forEach((part) => part?.show(value));
  const control = sensitivityControl(model, sensitivityOf(model), {
    turned,
    chosen: (value) => keepSensitivity(model, value),
  });
  turned(sensitivityOf(model));
  const canTry = feedsFor(page, model).length > 0;
  return card(
    "What would be ejected",
    jobPanel(
      page,
      path,
      (isRunning(model) || ["trial", "look"].includes(model.job?.task)) && model.job,
    ),
    parts.some(Boolean)
      ? [control.element, parts.map((part) => part?.element)]
      : !isRunning(model) &&
          h(
            "p.muted",
            "Lay your kernels on a simulated chute, or open a picture. Then choose how sensitive the line is.",
          ),
    !isRunning(model) && [
      form.element,
      h(
        ".row",
        canTry &&
          button(
            model.trial ? "" : ".primary",
            model.trial ? "Run the trial again" : "Run a trial",
            () => run("trial"),
          ),
        clipChooser(page, (clip) => run("look", { clip: clip.key })),
        model.job?.task === "look" &&
          model.job.state === "failed" &&
          button("", "Try the picture again", () => run("look", { clip: model.forms.look.clip })),
      ),
    ],
  );
}

function settings(page, model) {
  const form = new Form(`trial/${model.key}`, { ...model.forms.look, ...model.forms.trial });
  const feeds = feedsFor(page, model);
  const classes = model.good_loss ? [] : model.classes;
  fill(
    form.element,
    classes.length > 0 &&
      h(
        "div",
        h("strong", "Eject"),
        h(
          ".ticks",
          classes.map((name) => form.tick(`eject ${name}`, h("bdi", name))),
        ),
      ),
    form.fold(
      "Trial settings",
      h(
        ".fields",
        feeds.length > 0 && [
          form.field("data", {
            label: "Kernels",
            choices: itemChoices(feeds),
            wide: true,
            hint: "Pictures that the model has not learnt from give the truest figures.",
          }),
          form.field("kernels", { placeholder: "20000" }),
          form.field("coverage", { placeholder: "0.3" }),
          form.field("defects", { placeholder: "0.05" }),
        ],
        form.field("dpi", { placeholder: "The scanner's tag" }),
        form.field("model_dpi", { hint: "Only if its training pictures had none." }),
      ),
    ),
  );
  form.asked = () => {
    const asked = form.values();
    return { ...asked, reject: classes.filter((name) => asked[`eject ${name}`]) };
  };
  return form;
}

function outcome(trial) {
  const canvas = h("canvas.chart", {
    role: "img",
    ariaLabel: "Defects removed against good grain lost",
  });
  const tiles = h(".tiles");
  const place = ({ good_lost, removed }) => [100 * good_lost, 100 * removed];
  let point;
  const draw = () => {
    if (!canvas.clientWidth) return;
    const series = [
      { points: trial.points.map((each) => place(each.before_jets)), colour: PALE },
      { points: trial.points.map(place), colour: GREEN, dots: 3 },
      { points: [place(point)], colour: AMBER, dots: 7 },
    ];
    const lastX =
      1.05 * Math.max(1, place(point)[0], Math.min(USEFUL_LOSS, place(trial.points.at(-1))[0]));
    drawChart(canvas, series, {
      label: "good grain lost",
      lastX,
      topY: 100,
      format: (value) => `${rounded(value)} %`,
    });
  };
  new ResizeObserver(draw).observe(canvas);
  const show = (value) => {
    point = trial.points.reduce((a, b) =>
      Math.abs(b.setting - value) < Math.abs(a.setting - value) ? b : a,
    );
    fill(tiles, separationTiles({ ...point, feed_purity: trial.feed_purity }));
    draw();
  };
  const feed = `${counted(trial.kernels, "kernel")} of “${trial.data}” covered ${percent(trial.coverage)} of a simulated chute with ${counted(trial.valves, "valve")}.`;
  const defects = trial.spoilt
    ? [badge("synthetic"), ` ${SPOILT}`]
    : trial.reject.length > 0 && `Ejected: ${trial.reject.join(", ")}.`;
  const element = h(
    ".stack",
    h(
      ".outcome",
      h(
        ".stack",
        h(
          ".row",
          h("strong.grow", "Defects removed"),
          h("small", named("with the jets", GREEN)),
          h("small", named("verdicts alone", PALE)),
        ),
        canvas,
      ),
      tiles,
    ),
    h("p.muted", feed, " ", defects),
    warnings(trial.warnings),
  );
  return { element, show };
}

function verdicts(page, path, model) {
  const own = model.good_loss
    ? REASON_COLOURS
    : [
        ["spotted", "#ffffff"],
        ["doubtful", "#ff4d6d"],
      ];
  const others = model.colours.map(([name, colour]) => [
    name,
    model.good_loss && name === "unknown" ? "#ffffff" : colour,
  ]);
  const colours = new Map([...own, ...others, [PASSES, "#8fbf9f"]]);
  const panel = h(".stack.kernel");
  let [objects, sensitivity] = [[], 0];
  const judge = () => {
    for (const object of objects)
      object.outcome = object.ejected_from <= sensitivity ? object.why : PASSES;
  };
  const explain = (object) => {
    if (!object)
      return fill(
        panel,
        h("h3", "Why?"),
        h(
          "p.muted",
          "Each outlined kernel would be ejected. Click one to see why. Drag to move; scroll or pinch to zoom.",
        ),
      );
    const { outcome } = object;
    const why =
      outcome === PASSES
        ? object.why && `A higher sensitivity ejects it as ${object.why}.`
        : `It is ejected: ${REASONS[outcome] ?? "you chose this class."}`;
    fill(
      panel,
      h("h3", named(outcome, colours.get(outcome))),
      scans.viewer.portrait(object),
      h("p", why || "It passes at every sensitivity."),
    );
  };
  const pictures = [
    model.trial && ["trial", "The start of the simulated chute"],
    model.look && ["look", model.look.name],
  ].filter(Boolean);
  if (model.job?.task === "look") pictures.reverse();
  const scans = new Scans(
    page,
    path,
    pictures.map(([, name]) => name),
    colours,
    {
      ids: pictures.map(([id]) => id),
      onOpen: (found) => ((objects = found), judge()),
      onPick: explain,
    },
  );
  const show = (value) => {
    sensitivity = value;
    judge();
    scans.restyle();
    if (scans.viewer.picked) explain(scans.viewer.picked);
  };
  return { element: h(".inspect", scans.element, panel), show };
}
