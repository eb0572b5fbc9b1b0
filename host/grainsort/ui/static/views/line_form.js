// The line's settings: for a start, or for a change of the run that is going.

import { NoConnection, call } from "../api.js";
import { button, fill, h, link, problem, sentence } from "../dom.js";
import { Form, markNamedFields } from "../forms.js";
import { feedsFor, itemChoices, modelChoices } from "../items.js";
import { followLine } from "../line_state.js";
import { keepSensitivity, sensitivityControl, sensitivityOf } from "../sensitivity.js";
import { clipChooser, modelImporter } from "../upload.js";
import { OTHERS } from "./run_figures.js";

export const CAMERAS = [
  ...[0, 1, 2, 3].map((n) => [`camera:${n}`, `Camera ${n}`]),
  ["genicam", "GenICam camera"],
  ["port", "The board's camera port"],
];
export const FRAME_VALID = [
  ["gate", "The lines in a frame"],
  ["first-row", "The first row of each frame"],
  ["ignore", "All lines"],
];
const SOURCES = [
  ["chute", "A simulated chute of your kernels"],
  ["clip", "A picture or video"],
  ...CAMERAS,
  ["synthetic", "Synthetic durum belt"],
];
const DEVICES = [
  ["", "The FPGA on a board, else the CPU"],
  ["cpu", "The CPU, with no valves"],
  ["sim", "The virtual board (slow)"],
];

/** `run` is the one that it would end, and `run.sensitivity()` that run's present one. */
export function lineForm(page, state, run) {
  const models = page.workspace.models.filter((model) => !model.unfit_for_line);
  const importer = modelImporter(page, (model) =>
    model.unfit_for_line ? `model/${model.key}` : `line/with/${model.key}`,
  );
  if (!models.length) {
    return [
      h(
        "p",
        "No model here can run on the line. Teach one from good product, or train one with the recipe “Sorting line”.",
      ),
      h(
        ".row",
        !page.workspace.missing_extras.train && link(".primary", "Set up a product", "#train"),
        importer,
      ),
    ];
  }
  const form = settings(page, models, run);
  const [refusal, step] = [h(".stack"), h("strong.grow", { role: "status" })];
  const cancel = !run && button("", "Cancel", () => call("POST", "line/stop"));
  const waiting = h(".stack.job", h(".row", step, cancel), h("progress"));
  const refuse = (text) => {
    fill(refusal, problem(text));
    if (text) markNamedFields(sentence(text));
  };
  let [isAsking, told] = [false, null];
  const show = (now) => {
    start.disabled = !now || now.starting;
    waiting.hidden = !now || !(now.starting || isAsking);
    step.textContent = `${now?.step ?? "Checking the settings"}…`;
    if (now && now.problem !== told) refuse((told = now.problem));
  };
  const start = button(".primary", run ? "Change" : "Start", async () => {
    [isAsking, waiting.hidden] = [true, false];
    refuse(null);
    try {
      await call("POST", "line/start", { ...form.asked(), replaces: run?.key });
      if (!page.signal.aborted) page.go("line");
    } catch (error) {
      if (!(error instanceof NoConnection)) refuse(error.message);
    }
    [isAsking, waiting.hidden] = [false, true];
  });
  show(state);
  followLine(page.signal, show);
  return [form.element, refusal, h(".row", start, importer), waiting];
}

function settings(page, models, run) {
  const last = page.workspace.runs[0];
  const sent = last?.form ?? {};
  const ticked = [
    ...(sent.reject ?? []).map((name) => [`eject ${name}`, true]),
    ...(sent.keep ?? []).map((name) => [`also ${name}`, false]),
  ];
  const plain = Object.entries(sent).filter(([name]) => !/^(eject|also) /.test(name));
  const form = new Form(`line/${last?.key}`, Object.fromEntries([...plain, ...ticked]));
  const chosen = () => models.find((model) => model.key === form.known.model);
  const classes = () => (chosen() && !chosen().good_loss ? chosen().classes : []);
  const isRunningModel = () => run && run.form.model === form.known.model;
  const fitFeed = () => {
    const feeds = chosen() ? feedsFor(page, chosen()) : [];
    if (!feeds.some(({ key }) => key === form.known.data)) form.known.data = feeds[0]?.key;
    return feeds;
  };
  if (page.detail) {
    form.set("model", page.detail);
    const tried = chosen()?.reject; // what its trial ejected
    if (tried) for (const name of classes()) form.set(`eject ${name}`, tried.includes(name));
    history.replaceState(null, "", "#line"); // so that a reload does not undo a later choice
  }
  form.known.model ??= models[0].key;
  form.known.source ??= fitFeed().length ? "chute" : "synthetic";
  if (page.detail) fitFeed();
  let control;
  const draw = () => {
    const [model, { source }] = [chosen(), form.known];
    const focused = document.activeElement?.name;
    const opened = (clip) => (form.set("clip", clip.key), page.refresh());
    control =
      model &&
      !isRunningModel() &&
      sensitivityControl(model, sensitivityOf(model), {
        chosen: (value) => keepSensitivity(model, value),
      });
    fill(
      form.element,
      h(
        ".fields.halves",
        form.field("model", {
          label: "Model",
          choices: modelChoices(models),
          onchange: () => (fitFeed(), draw()),
        }),
        form.field("source", { choices: SOURCES, onchange: draw }),
        source === "chute" &&
          form.field("data", {
            label: "Kernels",
            choices: itemChoices(model ? feedsFor(page, model) : []),
            hint: "A data set with pictures of the model's classes.",
          }),
        source === "clip" &&
          form.field("clip", {
            label: "Picture or video",
            choices: itemChoices(page.workspace.clips),
          }),
      ),
      source === "clip" && h(".row", clipChooser(page, opened), removeClip(page, form)),
      h(
        "div",
        h("strong", "Eject"),
        h(
          ".ticks",
          classes().map((name) => form.tick(`eject ${name}`, h("bdi", name))),
          OTHERS.map((name) => form.tick(`also ${name}`, h("i", name), true)),
        ),
      ),
      control?.element,
      form.fold("Device, valves and timing", machine(form, source)),
    );
    if (focused) form.element.querySelector(`select[name=${CSS.escape(focused)}]`)?.focus();
  };
  draw();
  form.asked = () => {
    const asked = form.values();
    return {
      ...asked,
      reject: classes().filter((name) => asked[`eject ${name}`]),
      keep: OTHERS.filter((name) => !asked[`also ${name}`]),
      sensitivity: isRunningModel() ? run.sensitivity() : control?.current(),
    };
  };
  return form;
}

const removeClip = (page, form) =>
  page.workspace.clips.length > 0 &&
  button(".quiet", "Delete it", async () => {
    const clip = page.workspace.clips.find(({ key }) => key === form.known.clip);
    if (!clip || !confirm(`Delete “${clip.name}” from the workspace?`)) return;
    await call("DELETE", `clips/${clip.key}`);
    await page.refresh();
  });

/** Only the fields that this source has. The others keep what was typed, and are not sent. */
function machine(form, source) {
  const isCamera = source.startsWith("camera") || source === "genicam";
  return [
    h(
      ".fields",
      form.field("device", { choices: DEVICES, wide: true }),
      form.field("valves", { placeholder: source === "chute" ? "64" : "4" }),
      form.field("delay", { hint: "From a kernel's middle to its pulse." }),
      form.field("pulse"),
      form.field("max_open", { placeholder: "50" }),
      form.field("most_ejected", { placeholder: "50", hint: "More is a fault." }),
      form.field("line_rate", { hint: "Of the camera." }),
      !isCamera && source !== "port" && form.field("pace", { placeholder: "Slow enough to watch" }),
      source === "chute" && [
        form.field("coverage", { placeholder: "0.3" }),
        form.field("defects", { placeholder: "0.05" }),
      ],
      source === "port" && [
        form.field("frame_valid", { choices: FRAME_VALID, wide: true }),
        form.field("encoder"),
        form.field("speed", { hint: "Only with an encoder." }),
      ],
      (isCamera || source === "clip") &&
        form.field("advance", {
          placeholder: "Measured",
          hint: "How far the belt moves down the picture; negative for up.",
        }),
      form.field("dpi", { hint: "Of the camera or the pictures." }),
      form.field("model_dpi", { hint: "Only if its training pictures had none." }),
    ),
    source !== "port" && [form.tick("trigger"), form.tick("unsynchronised")],
  ];
}
