// One data set: what it holds, what is found in it, and its training.

import { call, get } from "../api.js";
import {
  button,
  card,
  counted,
  fill,
  h,
  link,
  named,
  tile,
  warnings,
  when,
  whole,
} from "../dom.js";
import { Form } from "../forms.js";
import { deleteButton, heading } from "../items.js";
import { isRunning, jobPanel, leaveOutButton, leftOut, startJob } from "../job.js";
import { Scans } from "../scans.js";
import { captureForm, moreFiles, regrouping } from "./adding.js";
import { contents, hasUnappliedNames } from "./classes.js";

const RECIPES = [
  ["", "Automatic: features and size chosen from the data"],
  ["line", "Sorting line: features that the FPGA can measure"],
  ["vitreousness", "Durum vitreousness: grey-level histogram"],
  ["seeds", "Seed varieties: size and shape"],
  ["wheat-type", "Wheat type: size, colour and texture"],
  ["pear-shape", "Pear shape: chords of the outline"],
  ["leaf-disease", "Leaf disease: texture and fuzzy rules"],
];
const MODELS = [
  ["", "From the recipe"],
  ["mlp", "Network (MLP)"],
  ["som", "Self-organising map"],
  ["anfis", "Fuzzy rules (ANFIS)"],
];
const WORDS = {
  classes: ["Data set", "1. The classes", "3. Choose a recipe and train", "Train"],
  good: ["Good product", "1. The pictures", "3. Teach the line", "Teach"],
  mixed: ["Mixed lot", "1. Name the groups", "3. Choose a recipe and train", "Train"],
};

export async function dataSet(page) {
  const path = `data/${page.key}`;
  const data = await get(path, page.signal);
  const [kind, first, last, verb] = WORDS[data.purpose];
  const { forms, job } = data;
  const form = settings(data, { ...(forms.preview ?? data.preview?.form), ...forms.train });
  const run = (task) => startJob(page, path, task, form.values());
  const train = () => {
    if (hasUnappliedNames())
      throw new Error("press “Apply the names” first, or type the old names again");
    return run("train");
  };
  const ended = (last) => (last.result ? page.go(`model/${last.result.model}`) : page.refresh());
  const panel = (...tasks) =>
    tasks.includes(job?.task) && [
      jobPanel(page, path, job, ended),
      leaveOutButton(path, data, () => startJob(page, path, job.task, forms[job.task])),
    ];
  const isIdle = !isRunning(data);
  const lastModel = page.workspace.models.find(
    (model) => model.key === job?.result?.model || model.data === data.key,
  );
  const hasFiles = data.contents.files > 0;
  return [
    heading(data, `${kind}, ${when(data.made)}`, deleteButton(page, path, data, "train")),
    card(
      first,
      panel("durum", "capture", "explore"),
      warnings(data.explore?.warnings ?? []),
      contents(page, path, data, () => run("preview")),
      leftOut(data),
      isIdle &&
        (hasFiles || data.purpose !== "mixed") && [
          moreFiles(page, data, form),
          captureForm(page, path, data),
        ],
      isIdle && data.purpose === "mixed" && regrouping(page, path, data),
    ),
    hasFiles && [
      card(
        "2. Check what is found",
        panel("preview"),
        data.preview
          ? found(page, path, data.preview)
          : isIdle &&
              h("p.muted", "See how many whole kernels there are, and how they are outlined."),
        isIdle &&
          h(
            ".row",
            button("", data.preview ? "Check the data again" : "Check the data", () =>
              run("preview"),
            ),
          ),
      ),
      card(
        last,
        data.purpose === "good" &&
          h(
            "p.muted",
            "It learns from the good pictures alone. A trial on a simulated chute follows.",
          ),
        form.element,
        corrections(page, data.corrections),
        panel("train"),
        isIdle &&
          h(
            ".row",
            button(".primary", verb, train),
            lastModel && link(".quiet", "See the last model", `#model/${lastModel.key}`),
          ),
      ),
    ],
  ];
}

function found(page, path, preview) {
  const colours = new Map(preview.colours);
  const source = preview.pictures
    ? `Whole kernels in ${counted(preview.pictures, "picture")}. A few of each class are shown: each kernel should have an outline of its own.`
    : `Rows of ${counted(preview.features.length, "feature")}: ${preview.features.slice(0, 40).join(", ")}${preview.features.length > 40 ? "…" : "."}`;
  return [
    h(
      ".tiles",
      preview.counts.map(([name, count]) => tile(named(name, colours.get(name)), whole(count))),
    ),
    h("p.muted", source),
    ...Object.entries(preview.held_out ?? {}).map(([split, count]) =>
      h("p.muted", `The ${split} split, ${counted(count, "kernel")}, is scored, never trained on.`),
    ),
    warnings(preview.warnings),
    preview.scans.length > 0 && h(".low", new Scans(page, path, preview.scans, colours).element),
  ];
}

function settings(data, saved) {
  const form = new Form(`data/${data.key}`, saved);
  const hasClasses = data.purpose !== "good";
  const corrected = data.corrections.reduce((sum, scan) => sum + scan.count, 0);
  fill(
    form.element,
    h(
      ".fields",
      hasClasses &&
        form.field("recipe", {
          choices: RECIPES,
          wide: true,
          hint: "To run the line, choose “Sorting line”.",
        }),
      form.field("name", { label: "Model's name", placeholder: data.name }),
    ),
    form.fold(
      "More settings",
      h(
        ".fields",
        form.field("dpi", { placeholder: "The scanner's tag" }),
        hasClasses && [
          form.field("label", { placeholder: "Automatic", hint: "For tables: a name or number." }),
          form.field("groups", {
            placeholder: "Each picture is a group",
            hint: "Plates or lots: a column, or an uploaded table such as groups.tsv.",
          }),
          form.tableFormat(),
          form.field("features", {
            placeholder: "From the recipe",
            hint: "Such as size, colour, texture.",
          }),
          form.field("model", { choices: MODELS }),
          form.field("hidden", { placeholder: "Chosen from the data" }),
          form.field("bits", { placeholder: "Enough to match float" }),
        ],
        form.field("shrink", {
          placeholder: "Automatic",
          hint: "For the line. The camera port needs 1.",
        }),
        form.field("aspect", {
          placeholder: "1",
          hint: "For the line: its length over its width.",
        }),
        !hasClasses && form.field("kernels", { placeholder: "20000", hint: "In the trial." }),
        form.field("seed", { placeholder: "0" }),
      ),
      hasClasses &&
        form.tick("area", [
          "Search for the smallest hardware that loses at most one point of accuracy (slower)",
        ]),
    ),
    corrected > 0 &&
      form.tick(
        "corrections",
        `Also learn from ${counted(corrected, "kernel")} corrected in Grade`,
        true,
      ),
  );
  return form;
}

function corrections(page, scans) {
  const row = (scan) =>
    h(
      ".row",
      h("span.grow", h("bdi", scan.name), `: ${counted(scan.count, "kernel")}`),
      button(".quiet", "Forget", async () => {
        if (!confirm(`Forget the corrections in “${scan.name}”?`)) return;
        await call("DELETE", `corrections/${scan.key}`);
        await page.refresh();
      }),
    );
  return scans.length > 0 && h("details", h("summary", "Corrected scans"), scans.map(row));
}
