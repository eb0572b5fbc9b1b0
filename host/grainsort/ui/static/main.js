// Shows the view that the address names: #train/KEY, #model/KEY, #grade/KEY, #line, #hardware/KEY.

import { get } from "./api.js";
import { fill, h, link, problem } from "./dom.js";
import { markNamedFields } from "./forms.js";
import { watchLine } from "./line_state.js";
import { reportLostUpload } from "./upload.js";
import { grade } from "./views/grade.js";
import { hardware } from "./views/hardware.js";
import { line } from "./views/line.js";
import { model } from "./views/model.js";
import { train } from "./views/train.js";

const VIEWS = new Map(Object.entries({ train, model, grade, line, hardware }));
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [asked, key, detail] = location.hash.slice(1).split("/").map(encodeURIComponent);
  const view = document.getElementById("view");
  view.inert = true; // the old view no longer follows anything
  try {
    const workspace = await get("workspace", signal);
    const name = VIEWS.has(asked) ? asked : workspace.missing_extras.train ? "grade" : "train";
    markTab(name === "model" ? "train" : name);
    const parts = await VIEWS.get(name)({ workspace, key, detail, signal, go, refresh: show });
    if (signal.aborted) return;
    fill(view, parts);
    for (const { textContent } of view.querySelectorAll(".problem")) markNamedFields(textContent);
  } catch (error) {
    if (!signal.aborted)
      fill(
        view,
        h(
          "main",
          problem(error.message),
          h(".row", link("", "Back", `#${asked === "model" ? "train" : asked}`)),
        ),
      );
  }
  if (!signal.aborted) view.inert = false;
}

function go(hash) {
  if (location.hash === `#${hash}`) show().then(() => scrollTo(0, 0));
  else location.hash = hash;
}

function markTab(name) {
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
    if (tab.ariaCurrent) document.title = `${tab.textContent} · grainsort`;
  }
}

addEventListener("hashchange", () => {
  document.getElementById("alert").hidden = true;
  show().then(() => scrollTo(0, 0));
});
// A file dropped beside a drop zone would replace the page.
for (const kind of ["dragover", "drop"]) addEventListener(kind, (event) => event.preventDefault());
show();
watchLine();
reportLostUpload();
