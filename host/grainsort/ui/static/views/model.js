// One model: how well it does, and what to do with it next.

import { get } from "../api.js";
import { card, counted, h, link, named, percent, tile, warnings, when, whole } from "../dom.js";
import { deleteButton, heading } from "../items.js";
import { reportCard } from "../report.js";
import { trainLists } from "./train.js";
import { tryOut } from "./trial.js";

export async function model(page) {
  const path = `models/${page.key}`;
  const shown = {
    ...page.workspace.models.find(({ key }) => key === page.key),
    ...(await get(path, page.signal)),
  };
  const colours = new Map(shown.colours);
  const isForLine = !shown.unfit_for_line;
  const summary = card(
    null,
    h(
      ".tiles",
      shown.good_loss
        ? tile("Learnt from", "Good product", "It ejects all else.")
        : accuracies(shown),
      tile(
        "Training kernels",
        whole(shown.samples),
        shown.corrected > 0 && `with ${counted(shown.corrected, "correction")}`,
      ),
      tile("Features", whole(shown.features), shown.description),
    ),
    !shown.good_loss &&
      h(
        ".row",
        shown.classes.map((name) => named(name, colours.get(name))),
      ),
    !shown.train && warnings(shown.warnings),
    h(
      ".row",
      isForLine && link(".primary", "Run the line", `#line/with/${shown.key}`),
      link(isForLine ? "" : ".primary", "Grade a lot", `#grade/with/${shown.key}`),
      link("", "Hardware", `#hardware/${shown.key}`),
      link(".quiet", "Download the model", `/api/${path}/download/model.json`),
      shown.train && link(".quiet", "Download the report", `/api/${path}/download/report.html`),
    ),
    !isForLine &&
      shown.pictures &&
      h("small", "To sort with it, train it again with the recipe “Sorting line”."),
  );
  return [
    trainLists(page),
    h(
      "main",
      heading(
        shown,
        `Model ${shown.identity}, ${when(shown.made)}`,
        deleteButton(page, path, shown, "train"),
      ),
      summary,
      isForLine && tryOut(page, path, shown),
      shown.train && reportCard(path, "Training report"),
    ),
  ];
}

function accuracies({ train, cross_validated, accuracy }) {
  const interval = train && `95 % interval: ${train.cv_interval.map(percent).join(" to ")}`;
  return [
    tile(
      cross_validated ? "Accuracy, cross-validated" : "Accuracy on its import data",
      percent(accuracy),
      interval,
    ),
    Object.entries(train?.held_out ?? {}).map(([split, score]) =>
      tile(`On the ${split} split`, percent(score.accuracy), counted(score.samples, "kernel")),
    ),
  ];
}
