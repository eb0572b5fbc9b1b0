// A data set's classes and files, and the means to change them.

import { call, get } from "../api.js";
import { button, counted, fill, h, whole } from "../dom.js";
import { Form } from "../forms.js";
import { isRunning } from "../job.js";

const AT_A_TIME = 60;

/** `check` reads the data again, which alone shows a table's classes. */
export function contents(page, path, data, check) {
  const { classes, table, tables, unnamed } = data.contents;
  const edit = async (action, asked, done) => {
    await call("POST", `${path}/edit/${action}`, asked);
    done?.();
    await (table || action === "table" ? check() : page.refresh());
  };
  const view = { page, path, data, edit };
  const listed = table ? (data.preview?.counts ?? []).map(([name]) => ({ name })) : classes;
  const parts = [
    (tables.length > 1 || (tables.length > 0 && classes.length > 0 && !data.preview)) &&
      tableChoice(view),
    unnamed.length > 0 &&
      h(
        "p",
        "Give each group the name of its class. Groups with the same name become one class. Remove what you cannot name, such as stones and chaff.",
      ),
    listed.length > 0 && classList(view, listed),
    otherFiles(view),
  ];
  return h("fieldset.stack", { disabled: isRunning(data) }, parts);
}

export const hasUnappliedNames = () => Boolean(document.querySelector(".apply:enabled"));

function tableChoice({ data, edit }) {
  const { table, tables, classes } = data.contents;
  const form = new Form(`table/${data.key}/${table}`);
  form.known.table = table ?? "";
  const choices = [
    ["", classes.length > 1 ? "None: the folders name the classes" : "Automatic"],
    ...tables.map((name) => [name, name]),
  ];
  const use = button("", "Use this table", () =>
    edit("table", { names: [form.known.table].filter(Boolean) }),
  );
  return h(".row.ends-low", h(".grow", form.field("table", { label: "Table", choices })), use);
}

function classList(view, classes) {
  const { data, edit } = view;
  const { unnamed, table } = data.contents;
  const names = classes.map(({ name }) => name);
  const form = new Form(`names/${data.key}`);
  const known = h("datalist", { id: "class-names" });
  const wanted = () =>
    Object.entries(form.values()).filter(([old, name]) => name.trim() && name.trim() !== old);
  const rename = button(".primary.apply", "Apply the names", async () => {
    const changes = wanted();
    const after = names.map((name) => new Map(changes).get(name)?.trim() ?? name);
    const isMerge =
      new Set(after).size < after.length && !changes.every(([old]) => unnamed.includes(old));
    if (
      isMerge &&
      !table &&
      !confirm("Classes with the same name become one. This cannot be undone.")
    )
      return;
    await edit("rename", { classes: Object.fromEntries(changes) }, () => form.forget());
  });
  const update = () => {
    rename.hidden = !wanted().length && !unnamed.length;
    rename.disabled = !wanted().length;
    const typed = [
      ...names.filter((name) => !unnamed.includes(name)),
      ...Object.values(form.values()),
    ];
    fill(
      known,
      [...new Set(typed)].filter(Boolean).map((value) => h("option", { value })),
    );
  };
  const nameField = (name) => {
    if (data.purpose === "good" && name === "good") return h("h3", "Good product");
    const isNew = unnamed.includes(name);
    form.known[name] ??= isNew ? "" : name;
    const input = form
      .field(name, { label: "", placeholder: name, onchange: update })
      .querySelector("input");
    input.setAttribute("list", known.id);
    input.onkeydown = ({ key }) => key === "Enter" && !unnamed.length && rename.click();
    return Object.assign(input, { ariaLabel: `Name of ${name}` });
  };
  fill(
    form.element,
    table && h("strong", "Classes"),
    h(
      table ? ".fields" : ".classes",
      classes.map((entry) =>
        table ? nameField(entry.name) : classRow(view, entry, nameField(entry.name), names),
      ),
    ),
    known,
    h(
      ".row",
      rename,
      unnamed.length > 0 &&
        unnamed.length < names.length &&
        button("", `Remove the ${counted(unnamed.length, "unnamed group")}`, () =>
          edit("remove_classes", { names: unnamed }),
        ),
      table &&
        data.renames &&
        button(".quiet", "Undo the renaming", () => edit("restore_names", {})),
      !unnamed.length &&
        names.length > 1 &&
        h(
          "small",
          "To rename a class, type over its name. To merge classes, give them the same name.",
        ),
    ),
  );
  update();
  return form.element;
}

const thumbnail = (path, name) =>
  h("img", {
    loading: "lazy",
    alt: name,
    title: name,
    src: `/api/${path}/thumbnail?name=${encodeURIComponent(name)}`,
  });

function classRow(view, { name, pictures, shown, subfolders }, nameField, classes) {
  const { path, edit } = view;
  const all = h(".stack.whole");
  const toggle = button(".quiet", counted(pictures, "picture"), async () => {
    const isOpen = toggle.ariaExpanded === "true";
    fill(all, !isOpen && (await gallery(view, name, classes)));
    toggle.ariaExpanded = String(!isOpen);
  });
  toggle.ariaExpanded = "false";
  const remove = button(".quiet", "Remove", async () => {
    if (confirm(`Remove “${name}” and its ${counted(pictures, "picture")} from the data set?`))
      await edit("remove_classes", { names: [name] });
  });
  return h(
    ".class",
    { role: "group", ariaLabel: name },
    h("div", nameField, h(".row.tight", toggle, remove)),
    h(
      ".thumbnails",
      shown.map((file) => thumbnail(path, file)),
    ),
    subfolders.length > 1 &&
      h(
        ".row.whole",
        h(
          "small.grow",
          `Its subfolders all count as “${name}”: ${subfolders.slice(0, 8).join(", ")}${subfolders.length > 8 ? "…" : "."}`,
        ),
        button("", "Make them classes", () => edit("split", { label: name })),
      ),
    all,
  );
}

/** Every picture of a class, to remove some or move them to another. */
async function gallery({ page, path, edit }, label, classes) {
  const { names } = await get(`${path}/pictures?class=${encodeURIComponent(label)}`, page.signal);
  const [chosen, grid] = [new Set(), h(".thumbnails.all")];
  const target = h(
    "select",
    { ariaLabel: "Class to move to" },
    classes.filter((name) => name !== label).map((value) => h("option", { value }, value)),
  );
  const actions = h(
    "fieldset.row",
    { disabled: true },
    button("", "Remove the chosen", async () => {
      if (confirm(`Remove ${counted(chosen.size, "picture")} from the data set?`))
        await edit("remove_files", { names: [...chosen] });
    }),
    classes.length > 1 && [
      button("", "Move them to", () => edit("move", { names: [...chosen], label: target.value })),
      target,
    ],
  );
  const choice = (name) => {
    const element = button(".picture", thumbnail(path, name), () => {
      if (!chosen.delete(name)) chosen.add(name);
      element.ariaPressed = String(chosen.has(name));
      actions.disabled = !chosen.size;
    });
    return Object.assign(element, { ariaPressed: "false" });
  };
  const showMore = () => {
    grid.append(...names.slice(grid.children.length, grid.children.length + AT_A_TIME).map(choice));
    more.hidden = grid.children.length === names.length;
  };
  const more = button(".quiet", "Show more", showMore);
  showMore();
  return [
    h("small", "Press the pictures that do not belong here."),
    grid,
    h(".row", actions, more),
  ];
}

function otherFiles({ data, edit }) {
  const { others, other_count, table } = data.contents;
  const groups = (data.forms.train ?? data.forms.preview)?.groups;
  const role = (name) =>
    name === table
      ? "The model learns from this table."
      : groups && name.endsWith(groups)
        ? "It gives the groups."
        : "Not used.";
  const row = (name) =>
    h(
      ".row.file",
      h("span.grow", h("bdi", name), " ", h("small", role(name))),
      Object.assign(
        button(".quiet", "Remove", async () => {
          if (confirm(`Remove “${name}” from the data set?`))
            await edit("remove_files", { names: [name] });
        }),
        { ariaLabel: `Remove ${name}` },
      ),
    );
  const rows = [
    others.map(row),
    other_count > others.length && h("small", `and ${whole(other_count - others.length)} more`),
  ];
  if (other_count > 5)
    return h("details", h("summary", `${counted(other_count, "file")} in no class`), rows);
  return other_count > 0 && h("div", rows);
}
