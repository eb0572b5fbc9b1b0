// Parts that every view of the workspace's items has.

import { call } from "./api.js";
import { badge, button, h, percent, when } from "./dom.js";

export const modelChoices = (models) =>
  models.map(({ key, name, good_loss, accuracy, made }) => [
    key,
    `${name} · ${good_loss ? "good product" : percent(accuracy)} · ${when(made)}`,
  ]);

export const itemChoices = (items) =>
  items.map(({ key, name, made }) => [key, `${name} · ${when(made)}`]);

/** The data sets whose kernels can be laid on a chute for this model; its own comes first. */
export function feedsFor(page, model) {
  const known = new Set(model.classes.map((name) => name.toLowerCase()));
  return page.workspace.data
    .filter((data) => data.classes.some((name) => known.has(name.toLowerCase())))
    .sort((a, b) => (b.key === model.data) - (a.key === model.data));
}

/** A list of links, folded on a phone. */
export function itemList(page, title, items, route) {
  const entry = (item) =>
    h(
      "a",
      { href: `#${route}/${item.key}`, ariaCurrent: item.key === page.key ? "page" : null },
      h("bdi", item.name),
      h("small", page.workspace.busy.includes(item.key) ? "Working…" : when(item.made)),
    );
  const open = !matchMedia("(max-width: 50rem)").matches;
  return (
    items.length > 0 &&
    h("details", { open }, h("summary", `${title} (${items.length})`), items.map(entry))
  );
}

export function heading(item, note, ...actions) {
  const title = h("h1", h("bdi", item.name), " ", item.synthetic && badge("synthetic"));
  return h(".row", h(".grow", title, h("p.muted", note)), actions);
}

export const deleteButton = (page, path, item, route) =>
  button(".quiet", "Delete", async () => {
    if (!confirm(`Delete “${item.name}” from the workspace? This cannot be undone.`)) return;
    await call("DELETE", path);
    page.go(route);
  });
