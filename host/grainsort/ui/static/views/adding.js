// More kernels for a data set: from files, from a camera, or by grouping its lot again.

import { button, fill, h } from "../dom.js";
import { Form } from "../forms.js";
import { itemChoices } from "../items.js";
import { startJob } from "../job.js";
import { clipChooser, dropZone } from "../upload.js";
import { CAMERAS, FRAME_VALID } from "./line_form.js";

/** `training` is the form with which the data is then checked. */
export function moreFiles(page, data, training) {
  const zone = (title, hint, label) =>
    dropZone(page, {
      title,
      hint,
      kind: "data",
      about: () => ({ into: data.key, label, task: "preview", form: training.values() }),
      done: page.refresh,
      slim: true,
    });
  if (data.contents.table)
    return zone("Add files", "A table of the same name is used in place of this one.");
  if (data.purpose !== "good")
    return zone("Add files", "A folder joins the class of its name, or becomes a new class.");
  return h(
    ".pair",
    zone("Add good product", "The line learns from these.", "good"),
    zone("Add defects, if you have some", "They are used only in the trial.", "defects"),
  );
}

export function captureForm(page, path, data) {
  if (data.contents.tables.length && !data.contents.classes.length) return null;
  const form = new Form(`capture/${data.key}`, data.forms.capture);
  const draw = () => {
    const { source } = form.known;
    const opened = (clip) => (form.set("clip", clip.key), page.refresh());
    fill(
      form.element,
      h(
        "p.muted",
        "Feed one kind of kernel at a time, thinly. Each kernel, or group that touches, is kept as a picture.",
      ),
      h(
        ".fields",
        form.field("source", {
          choices: [...CAMERAS, ["clip", "A picture or video"]],
          onchange: draw,
        }),
        source === "clip" &&
          form.field("clip", {
            label: "Picture or video",
            choices: itemChoices(page.workspace.clips),
          }),
        form.field(
          "class",
          data.purpose === "good"
            ? {
                label: "These are",
                choices: [
                  ["good", "Good product"],
                  ["defects", "Defects, for the trial"],
                ],
              }
            : { label: "Their class" },
        ),
        form.field("kernels", { label: "Kernels to capture", placeholder: "300" }),
        form.field("threshold", { placeholder: "48", hint: "From 0 to 255." }),
        source === "port"
          ? [form.field("line_rate"), form.field("frame_valid", { choices: FRAME_VALID })]
          : form.field("advance", { placeholder: "Measured" }),
      ),
      form.tick("dark_objects"),
      h(
        ".row",
        button(".primary", "Capture", () => startJob(page, path, "capture", form.values())),
        source === "clip" && clipChooser(page, opened),
      ),
    );
  };
  draw();
  const fold = form.fold("Capture with a camera", form.element);
  fold.open ||= !data.contents.files;
  return fold;
}

export function regrouping(page, path, data) {
  const form = new Form(`explore/${data.key}`, data.forms.explore);
  const { files } = data.contents;
  const group = async () => {
    if (!files || confirm("Group the lot again? The names and all other changes will be lost."))
      await startJob(page, path, "explore", form.values());
  };
  fill(
    form.element,
    h(
      ".fields",
      form.field("most_groups", {
        label: "Groups",
        placeholder: "Up to 16",
        hint: "Ask for more if one holds two classes.",
      }),
      form.field("features", { placeholder: "size, colour", hint: "Also texture." }),
      form.field("dpi", { placeholder: "The scanner's tag" }),
    ),
    h(".row", button(files ? "" : ".primary", "Group the lot", group)),
  );
  return files ? form.fold("Group again", form.element) : form.element;
}
