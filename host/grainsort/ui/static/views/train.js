// Train: the ways to begin a product.

import { call } from "../api.js";
import { button, card, h, link, title, warnings } from "../dom.js";
import { itemList } from "../items.js";
import { dropZone, modelImporter } from "../upload.js";
import { dataSet } from "./data_set.js";

const BEGINNINGS = [
  {
    purpose: "good",
    heading: "Good product alone",
    text: "The line learns what sound kernels look like, and ejects all else.",
    hint: "Pictures of a few hundred good kernels.",
    task: "preview",
    capture: true,
  },
  {
    purpose: "classes",
    heading: "Sorted classes",
    text: "The model learns to tell varieties or defects apart, for grading and sorting.",
    hint: "A folder of pictures for each class, a ZIP of them, or a table.",
    task: "preview",
    capture: true,
  },
  {
    purpose: "mixed",
    heading: "A mixed lot",
    text: "Similar kernels are put into groups. You name the groups, and then train.",
    hint: "Pictures or scans of unsorted kernels.",
    task: "explore",
  },
];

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
  const heading = title("Set up a product", "Begin with what you have.");
  const importer = card(
    "Trained elsewhere?",
    h("p", "Bring the model file, to grade and sort with it here."),
    h(
      ".row",
      modelImporter(page, (model) => `model/${model.key}`),
    ),
  );
  if (page.workspace.missing_extras.train)
    return [heading, warnings([page.workspace.missing_extras.train]), importer];
  const open = (data) => page.go(`train/${data.key}`);
  const create = async (about) => open(await call("POST", "data", about));
  const beginning = ({ purpose, heading, text, hint, task, capture }) =>
    h(
      "section.card.beginning",
      { ariaLabel: heading },
      h("div", h("h2", heading), h("p", text)),
      dropZone(page, {
        title: "Drop them here",
        hint,
        kind: "data",
        about: () => ({ purpose, task }),
        done: open,
        slim: true,
      }),
      h(
        ".row",
        capture &&
          button("", "Capture with a camera", () => create({ name: "Captured kernels", purpose })),
      ),
    );
  const durum = button("", "Load synthetic durum", () =>
    create({ name: "Synthetic durum", synthetic: true, task: "durum" }),
  );
  const sample = card(
    "No data yet?",
    h("p", "Try it on drawn scans of vitreous and starchy durum."),
    h(".row", durum),
  );
  return [heading, h(".beginnings", BEGINNINGS.map(beginning)), h(".pair", sample, importer)];
}
