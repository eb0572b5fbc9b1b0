// Grade: from scans to a lot's shares.

import { call, get } from "../api.js";
import {
  button,
  card,
  field,
  fill,
  h,
  link,
  named,
  percent,
  rounded,
  tableFields,
  tile,
  values,
  warnings,
  when,
  whole,
} from "../dom.js";
import { isRunning, jobPanel, removeButton, startJob } from "../job.js";
import { deleteButton, heading, modelLabel, reportFrame, itemList } from "../items.js";
import { dropZone, modelImporter } from "../upload.js";
import { inspector } from "./kernel.js";

let typed = {}; // the next lot is usually graded like the last

export async function grade(page) {
  const aside = h(
    "aside",
    link("", "New lot", "#grade"),
    itemList(page, "Lots", page.workspace.lots, "grade"),
  );
  if (page.key === "with") typed = { model: page.detail };
  return [aside, h("main", page.key && page.key !== "with" ? await lot(page) : start(page))];
}

function start(page) {
  const title = h(
    "div",
    h("h1", "Grade a lot"),
    h("p.muted", "Count and classify every kernel of a sample."),
  );
  const importer = modelImporter(page, (model) => `grade/with/${model.key}`);
  if (!page.workspace.models.length) {
    return [
      title,
      card(
        "First, a model",
        h("p", "Grading needs a model that knows your classes."),
        h(
          ".row",
          !page.workspace.missing_extras.train && link(".primary", "Train one", "#train"),
          importer,
        ),
      ),
    ];
  }
  typed = { ...typed, mass: "" };
  const form = settings(page, field("Lot's name", "name", { placeholder: "From the files" }));
  const create = async (name, synthetic) =>
    `lots/${(await call("POST", "lots", { name: values(form).name.trim() || name, synthetic })).key}`;
  const begin = async (path, task) => {
    await call("POST", `${path}/job/${task}`, form.asked());
    page.go(path.replace("lots", "grade"));
  };
  const zone = dropZone(page, {
    title: "Drop scans here",
    hint: "Pictures of one lot, or a table of measurements. Grading starts at once.",
    create,
    done: (path) => begin(path, "grade"),
  });
  const tray = button("", "Grade a synthetic tray", async () =>
    begin(await create("Synthetic tray", true), "tray"),
  );
  return [title, card(null, form, zone, h(".row", tray, importer))];
}

function settings(page, ...more) {
  const { models } = page.workspace;
  const choices = models.map((model) => [model.key, modelLabel(model)]);
  const chooser = field("Model", "model", { choices, value: typed.model, wide: true });
  const prices = h(".fields");
  const classes = () => models.find((model) => model.key === values(chooser).model)?.classes ?? [];
  const showPrices = () => {
    const kept = values(chooser).model === typed.model ? typed : {};
    fill(
      prices,
      classes().map((name, index) =>
        field(`Price of ${name}`, `price${index}`, { value: kept[`price${index}`] }),
      ),
    );
  };
  chooser.onchange = showPrices;
  showPrices();
  const form = h(
    ".stack",
    h(".fields", chooser, more),
    h(
      "details",
      h("summary", "Scale, mass, prices and table format"),
      h(
        ".stack",
        h(
          ".fields",
          field("Scale, in dpi", "dpi", { value: typed.dpi, placeholder: "The scanner's tag" }),
          field("Bar in the pictures, in mm", "ruler", { value: typed.ruler, hint: "For the scale." }),
          field("Model's scale, in dpi", "model_dpi", {
            value: typed.model_dpi,
            hint: "Only if its training pictures had none.",
          }),
          field("Sample's mass, in grams", "mass", {
            value: typed.mass,
            hint: "For the thousand-kernel weight.",
          }),
          ...tableFields(typed),
        ),
        prices,
      ),
    ),
  );
  form.asked = () => {
    typed = values(form);
    const priced = classes().map(
      (name, index) => typed[`price${index}`].trim() && `${name}=${typed[`price${index}`]}`,
    );
    return { ...typed, prices: priced.filter(Boolean) };
  };
  return form;
}

async function lot(page) {
  const path = `lots/${page.key}`;
  const shown = await get(path, page.signal);
  const graded = shown.grade;
  const note = `Lot, ${when(shown.made)}${graded ? `, graded by ${graded.model_name}` : ""}`;
  const title = heading(shown, note, deleteButton(page, path, shown, "grade"));
  if (!graded) return [title, ungraded(page, path, shown)];
  const downloads = h(
    ".row",
    link("", "Download the report", `/api/${path}/download/report.html`),
    link("", "Download the kernels as CSV", `/api/${path}/download/kernels.csv`),
  );
  return [
    title,
    card(null, figures(graded), warnings(graded.warnings), downloads),
    graded.scans.length > 0 && card(null, inspector(page, path, graded)),
    card(null, reportFrame(path, "Lot report")),
  ];
}

function ungraded(page, path, shown) {
  const job = jobPanel(page, path, shown.job);
  if (isRunning(shown)) return card(null, job);
  const form = settings(page);
  const again = () => startJob(page, path, "grade", form.asked());
  return card(
    "Not graded yet",
    job,
    removeButton(path, shown, again),
    form,
    h(".row", button(".primary", "Grade", again)),
  );
}

function figures(graded) {
  const [colours, shares] = [new Map(graded.colours), new Map(graded.shares)];
  const byArea = new Map(graded.shares_by_area);
  const outcome = ([name, count]) => {
    const share = shares.get(name);
    const label = named(name, colours.get(name));
    if (!share) return count > 0 && tile(label, whole(count));
    return tile(label, percent(share.estimate), [
      `${percent(share.low)} to ${percent(share.high)}`,
      h("br"),
      `${whole(count)} counted`,
      ...(byArea.has(name) ? [h("br"), `${percent(byArea.get(name).estimate)} by area`] : []),
    ]);
  };
  const weight = graded.thousand_kernel_weight;
  return h(
    ".tiles",
    tile(
      "Objects",
      whole(graded.total),
      graded.border > 0 && `and ${whole(graded.border)} cut by the border`,
    ),
    graded.counts.map(outcome),
    graded.brokens &&
      tile("Broken, by length", percent(graded.brokens.share.estimate), [
        `${percent(graded.brokens.share.low)} to ${percent(graded.brokens.share.high)}`,
        h("br"),
        `${whole(graded.brokens.count)} counted`,
      ]),
    weight && tile("Thousand-kernel weight", `${rounded(weight)} g`),
    graded.value && tile("Value", rounded(graded.value.estimate, 6)),
  );
}
