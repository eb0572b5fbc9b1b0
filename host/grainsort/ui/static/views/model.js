// One model: how well it does, and what to do with it next.

import { get } from "../api.js";
import { card, counted, h, link, named, percent, tile, warnings, when, whole } from "../dom.js";
import { deleteButton, heading, reportFrame } from "../items.js";
import { trainLists } from "./train.js";

export async function model(page) {
  const path = `models/${page.key}`;
  const shown = await get(path, page.signal);
  const colours = new Map(shown.colours);
  const interval =
    shown.train && `95 % interval: ${shown.train.cv_interval.map(percent).join(" to ")}`;
  const actions = h(
    ".row",
    link(".primary", "Grade a lot", `#grade/with/${shown.key}`),
    link("", "Download the model", `/api/${path}/download/model.json`),
    shown.train && link("", "Download the report", `/api/${path}/download/report.html`),
    !shown.unfit_for_line && link("", "Run the line", `#line/with/${shown.key}`),
    link("", "Hardware", `#hardware/${shown.key}`),
  );
  const summary = card(
    null,
    h(
      ".tiles",
      tile(shown.cross_validated ? "Accuracy, cross-validated" : "Accuracy on its import data", percent(shown.accuracy), interval),
      ...Object.entries(shown.train?.held_out ?? {}).map(([split, score]) =>
        tile(`On the ${split} split`, percent(score.accuracy), counted(score.samples, "kernel")),
      ),
      tile(
        "Training kernels",
        whole(shown.samples),
        shown.corrected > 0 && `with ${counted(shown.corrected, "correction")}`,
      ),
      tile("Features", whole(shown.features), shown.description),
    ),
    h(
      ".row",
      shown.classes.map((name) => named(name, colours.get(name))),
    ),
    !shown.train && warnings(shown.warnings),
    actions,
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
      shown.train && card(null, reportFrame(path, "Training report")),
    ),
  ];
}
