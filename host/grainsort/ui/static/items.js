// Parts that every view of the workspace's items has.

import { call } from "./api.js";
import { badge, button, h, percent, when } from "./dom.js";

export const modelLabel = (model) =>
  `${model.name} · ${percent(model.accuracy)} · ${when(model.made)}`;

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

/** The item's report, as tall as its content. It holds no script and may run none. */
export function reportFrame(path, title) {
  const frame = h("iframe", { title, src: `/api/${path}/report` });
  const fit = () => {
    const root = frame.contentDocument?.documentElement;
    if (root) frame.style.height = `${root.offsetHeight + 2}px`;
  };
  frame.onload = () => {
    fit();
    frame.contentWindow.addEventListener("resize", fit);
  };
  return frame;
}
