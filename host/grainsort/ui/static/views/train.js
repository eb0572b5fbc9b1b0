// Train: from labelled kernels to a model.

import { call, get } from "../api.js";
import {
  button,
  card,
  counted,
  field,
  h,
  link,
  named,
  tableFields,
  tick,
  tile,
  values,
  warnings,
  when,
  whole,
} from "../dom.js";
import { isRunning, jobPanel, removeButton, startJob } from "../job.js";
import { Scans } from "../scans.js";
import { deleteButton, heading, itemList } from "../items.js";
import { dropZone, modelImporter } from "../upload.js";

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
const typed = new Map(); // each data set's form, while the page stays open

export const trainLists = (page) =>
  h(
    "aside",
    link("", "New data set", "#train"),
    itemList(page, "Data sets", page.workspace.data, "train"),
    itemList(page, "Models", page.workspace.models, "model"),
  );

export async function train(page) {
  return [trainLists(page), h("main", page.key ? await dataSet(page) : start(page))];
}

function start(page) {
  const title = h(
    "div",
    h("h1", "Train a model"),
    h("p.muted", "Give it kernels whose class you know."),
  );
  const importer = card(
    "Trained elsewhere?",
    h("p", "Bring the model file, to grade and sort with it here."),
    h(
      ".row",
      modelImporter(page, (model) => `model/${model.key}`),
    ),
  );
  if (page.workspace.missing_extras.train)
    return [title, warnings([page.workspace.missing_extras.train]), importer];
  const create = async (about) => `data/${(await call("POST", "data", about)).key}`;
  const begin = async (path, task) => {
    await call("POST", `${path}/job/${task}`, {});
    page.go(path.replace("data", "train"));
  };
  const zone = dropZone(page, {
    title: "Drop class folders or a table here",
    hint: "One folder of pictures for each class, or a CSV, Excel or ARFF table with a class column.",
    create: (name) => create({ name }),
    done: (path) => begin(path, "preview"),
  });
  const durum = button(".primary", "Load synthetic durum", async () =>
    begin(await create({ name: "Synthetic durum", synthetic: true }), "durum"),
  );
  const sample = card(
    "No data yet?",
    h("p", "Try it on drawn scans of vitreous and starchy durum."),
    h(".row", durum),
  );
  return [title, card(null, zone), h(".pair", sample, importer)];
}

async function dataSet(page) {
  const path = `data/${page.key}`;
  const data = await get(path, page.signal);
  const form = settings(data, typed.get(data.key) ?? data.preview?.form ?? {});
  form.oninput = () => typed.set(data.key, values(form));
  const run = (task) => startJob(page, path, task, values(form));
  const ended = (job) => (job.result ? page.go(`model/${job.result.model}`) : page.refresh());
  const job = [
    jobPanel(page, path, data.job, ended),
    data.job?.task === "preview" && removeButton(path, data, () => run("preview")),
  ];
  const training = data.job?.task === "train";
  const more = dropZone(page, {
    title: "Drop more files here",
    hint: "Folders join those of the same name.",
    path,
    done: () => run("preview"),
  });
  const actions = h(
    ".row",
    button(".primary", "Train", () => run("train")),
    button("", "Check the data again", () => run("preview")),
    data.job?.result && link(".quiet", "See the last model", `#model/${data.job.result.model}`),
  );
  return [
    heading(data, `Data set, ${when(data.made)}`, deleteButton(page, path, data, "train")),
    card(
      "1. Check what was found",
      !training && job,
      data.preview && found(page, path, data.preview),
      !isRunning(data) && h("details", { open: !data.preview }, h("summary", "Add files"), more),
    ),
    card(
      "2. Choose a recipe and train",
      form,
      corrections(page, data.corrections ?? []),
      !isRunning(data) && actions,
      training && job,
    ),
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
    preview.scans.length > 0 && new Scans(page, path, preview.scans, colours).element,
  ];
}

function settings(data, saved) {
  const entry = (label, name, more) => field(label, name, { value: saved[name], ...more });
  const corrected = (data.corrections ?? []).reduce((sum, scan) => sum + scan.count, 0);
  return h(
    ".stack",
    h(
      ".fields",
      entry("Recipe", "recipe", { choices: RECIPES, wide: true }),
      entry("Model's name", "name", { placeholder: data.name }),
    ),
    h(
      "details",
      h("summary", "More settings"),
      h(
        ".fields",
        entry("Scale, in dpi", "dpi", { placeholder: "The scanner's tag" }),
        entry("Class column", "label", {
          placeholder: "Automatic",
          hint: "For tables: a name or number.",
        }),
        entry("Groups", "groups", {
          placeholder: "Each picture is a group",
          hint: "Plates or lots: a column, or an uploaded table such as groups.tsv.",
        }),
        ...tableFields(saved),
        entry("Feature sets", "features", {
          placeholder: "From the recipe",
          hint: "Such as size, colour, texture.",
        }),
        entry("Kind of model", "model", { choices: MODELS }),
        entry("Hidden units", "hidden", { placeholder: "Chosen from the data" }),
        entry("Word length, in bits", "bits", { placeholder: "Enough to match float" }),
        entry("Seed", "seed", { placeholder: "0" }),
      ),
      tick(
        "Search for the smallest hardware that loses at most one point of accuracy (slower)",
        "area",
        saved.area ?? false,
      ),
    ),
    corrected > 0 &&
      tick(
        `Also learn from ${counted(corrected, "kernel")} corrected in Grade`,
        "corrections",
        saved.corrections ?? true,
      ),
  );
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
