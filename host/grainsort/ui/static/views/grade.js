// Grade: from scans to a lot's grade and shares.

import { call, get } from "../api.js";
import {
  button,
  card,
  counted,
  fill,
  h,
  link,
  named,
  percent,
  rounded,
  tile,
  title,
  warnings,
  when,
  whole,
} from "../dom.js";
import { Form } from "../forms.js";
import { deleteButton, heading, itemList, modelChoices } from "../items.js";
import { isRunning, jobPanel, leaveOutButton, leftOut, startJob } from "../job.js";
import { reportCard } from "../report.js";
import { dropZone, modelImporter } from "../upload.js";
import { inspector } from "./kernel.js";

const span = ({ low, high }) => `${(100 * low).toFixed(1)} to ${percent(high)}`;

export async function grade(page) {
  const aside = h(
    "aside",
    link("", "New lot", "#grade"),
    itemList(page, "Lots", page.workspace.lots, "grade"),
  );
  return [aside, h("main", page.key && page.key !== "with" ? await lot(page) : start(page))];
}

function start(page) {
  const top = title("Grade a lot", "Count and classify every kernel of a sample.");
  const importer = modelImporter(page, (model) => `grade/with/${model.key}`);
  if (!page.workspace.models.length) {
    const training =
      !page.workspace.missing_extras.train && link(".primary", "Train one", "#train");
    return [
      top,
      card(
        "First, a model",
        h("p", "Grading needs a model that knows your classes."),
        h(".row", training, importer),
      ),
    ];
  }
  const form = new Form("lot"); // the next lot is usually graded like the last
  if (page.detail) {
    form.set("model", page.detail);
    history.replaceState(null, "", "#grade"); // so that a reload does not undo a later choice
  }
  settings(page, form, "From the files");
  const open = (made) => {
    for (const own of ["name", "mass"]) form.set(own, "");
    page.go(`grade/${made.key}`);
  };
  const zone = dropZone(page, {
    title: "Drop scans here",
    hint: "Pictures of one lot, a ZIP of them, or a table of measurements. Grading starts when all have arrived.",
    kind: "lots",
    about: () => ({ name: form.known.name, task: "grade", form: form.asked() }),
    done: open,
  });
  const tray = button("", "Grade a synthetic tray", async () => {
    const name = form.known.name.trim() || "Synthetic tray";
    open(await call("POST", "lots", { name, synthetic: true, task: "tray", form: form.asked() }));
  });
  return [top, card(null, form.element, zone, h(".row", tray, importer))];
}

/** Fills the form. It asks for a name if there is a `usualName`. */
function settings(page, form, usualName) {
  const { models, standards } = page.workspace;
  const prices = h(".fields");
  const classes = () => models.find((model) => model.key === form.known.model)?.classes ?? [];
  const showPrices = () =>
    fill(
      prices,
      classes().map((name) => form.field(`price ${name}`, { label: `Price of ${name}` })),
    );
  const choices = [
    ["", "The built-in ones"],
    ...standards.map(({ key, name, standards }) => [key, `${standards.join(", ")} (${name})`]),
  ];
  const loader = dropZone(page, {
    kind: "standards",
    single: "Load your own standard",
    accept: ".json",
    done: (standard) => (form.set("standard", standard.key), page.refresh()),
  });
  const forget = button(".quiet", "Delete the chosen standard", async () => {
    if (!form.known.standard || !confirm("Delete this standard from the workspace?")) return;
    await call("DELETE", `standards/${form.known.standard}`);
    form.set("standard", "");
    await page.refresh();
  });
  fill(
    form.element,
    h(
      ".fields.halves",
      form.field("model", { label: "Model", choices: modelChoices(models), onchange: showPrices }),
      usualName && form.field("name", { label: "Lot's name", placeholder: usualName }),
      form.field("standard", { label: "Standard", choices }),
      form.field("mass", { hint: "For the thousand-kernel weight." }),
    ),
    h(".row", loader, standards.length > 0 && forget),
    form.fold(
      "Scale, prices and table format",
      h(
        ".fields",
        form.field("dpi", { placeholder: "The scanner's tag" }),
        form.field("ruler", { hint: "For the scale." }),
        form.field("model_dpi", { hint: "Only if its training pictures had none." }),
        form.tableFormat(),
      ),
      prices,
    ),
  );
  showPrices();
  form.asked = () => {
    const asked = form.values();
    const priced = classes().filter((name) => asked[`price ${name}`].trim());
    return { ...asked, prices: priced.map((name) => `${name}=${asked[`price ${name}`]}`) };
  };
  return form;
}

async function lot(page) {
  const path = `lots/${page.key}`;
  const shown = await get(path, page.signal);
  const graded = shown.grade;
  const note = `Lot, ${when(shown.made)}${graded ? `, graded by ${graded.model_name}` : ""}`;
  const top = heading(
    shown,
    note,
    graded && button("", "Print", () => print()),
    deleteButton(page, path, shown, "grade"),
  );
  // A lot from release 0.1.0 has no form, and must not get the newest model unasked.
  const sent = shown.forms.grade ?? shown.forms.tray ?? { model: modelOf(page, graded) };
  const form = new Form(path, sent);
  if (!graded) return [top, ungraded(page, path, shown, settings(page, form))];
  const again = button(".primary", "Grade", async () =>
    page.go(`grade/${(await call("POST", `${path}/again`, form.asked())).key}`),
  );
  return [
    top,
    card(
      null,
      grades(graded),
      warnings(graded.warnings),
      figures(graded),
      h(
        ".row",
        link("", "Download the report", `/api/${path}/download/report.html`),
        link("", "Download the kernels as CSV", `/api/${path}/download/kernels.csv`),
      ),
      form.fold(
        "Grade again",
        h("p.muted", "The same files become a new lot. This one stays as it is."),
        settings(page, form, shown.name).element,
        h(".row", again),
      ),
    ),
    graded.scans.length > 0 && card(null, inspector(page, path, shown)),
    reportCard(path, "Lot report", note),
  ];
}

const modelOf = (page, graded) =>
  page.workspace.models.find(({ identity }) => identity === graded?.model)?.key ?? "";

function ungraded(page, path, shown, form) {
  const job = jobPanel(page, path, shown.job);
  if (isRunning(shown)) return card(null, job);
  const again = () =>
    startJob(page, path, shown.forms.tray && !shown.file_count ? "tray" : "grade", form.asked());
  const more = shown.file_count > shown.files.length ? "…" : ".";
  return card(
    "Not graded yet",
    job,
    leaveOutButton(path, shown, again),
    shown.file_count > 0 &&
      h("p.muted", `${counted(shown.file_count, "file")}: ${shown.files.join(", ")}${more}`),
    leftOut(shown),
    form.element,
    h(".row", button(".primary", "Grade", again)),
  );
}

/** The user's own standard comes first. */
function grades({ grades, own_standards: own = [] }) {
  const result = ({ standard, grade, possible, classes, basis = "count", share, share_by_area }) =>
    h(
      possible.length > 1 ? ".grade.undecided" : ".grade",
      h("small", h("bdi", standard)),
      h("strong", h("bdi", grade)),
      possible.length > 1 && h("p", `It may be ${possible.join(" or ")}.`),
      h(
        "small",
        `${span(basis === "area" ? share_by_area : share)} ${classes.join(" or ")}, by ${basis}. Not an official grade.`,
      ),
    );
  const sorted = grades.toSorted((a, b) => own.includes(b.standard) - own.includes(a.standard));
  return grades.length > 0 && h(".grades", sorted.map(result));
}

function figures(graded) {
  const [colours, shares, byArea] = [graded.colours, graded.shares, graded.shares_by_area].map(
    (pairs) => new Map(pairs),
  );
  const lines = (...texts) => texts.filter(Boolean).map((text) => h("div", text));
  const reasons = Object.entries(graded.reasons ?? {}).map(
    ([name, count]) => count > 0 && `${whole(count)} ${name}`,
  );
  const outcome = ([name, count]) => {
    const [share, area, label] = [
      shares.get(name),
      byArea.get(name),
      named(name, colours.get(name)),
    ];
    if (!share)
      return count > 0 && tile(label, whole(count), name === "unknown" && lines(...reasons));
    return tile(
      label,
      percent(share.estimate),
      lines(span(share), `${whole(count)} counted`, area && `${percent(area.estimate)} by area`),
    );
  };
  const { brokens, thousand_kernel_weight: weight } = graded;
  return h(
    ".tiles",
    tile(
      "Objects",
      whole(graded.total),
      graded.border > 0 && `and ${whole(graded.border)} cut by the border`,
    ),
    graded.counts.map(outcome),
    brokens &&
      tile(
        "Broken, by length",
        percent(brokens.share.estimate),
        lines(span(brokens.share), `${whole(brokens.count)} counted`),
      ),
    weight && tile("Thousand-kernel weight", `${rounded(weight)} g`),
    graded.value && tile("Value", rounded(graded.value.estimate, 6)),
  );
}
