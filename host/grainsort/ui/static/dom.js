// Builds the page from nodes. No string is ever parsed as markup, so users' names stay text.

import { reworded } from "./labels.js";

/** An element from "tag.class.class", optional properties, and children; falsy ones are skipped. */
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const whole = (number) => Math.round(number).toLocaleString("en");
export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}\u00a0%`);
export const rounded = (number, digits = 3) =>
  number.toLocaleString("en", { maximumSignificantDigits: digits });
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
/** With a capital, unless it starts with a file's name. */
export const sentence = (text) =>
  /^[^:]*[./][^:]*:/.test(text)
    ? reworded(text)
    : reworded(text).replace(/^[a-z]+ /, (word) => word[0].toUpperCase() + word.slice(1));
export const when = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function showError(error) {
  if (error.name === "AbortError") return;
  const alert = document.getElementById("alert");
  const close = h("button", { onclick: () => (alert.hidden = true) }, "Close");
  fill(alert, h("span", sentence(error.message)), close).hidden = false;
}

/** A button that waits for its action, and shows the error if that fails. */
export function button(spec, label, action) {
  const element = h(`button${spec}`, { type: "button" }, label);
  let waiting = false;
  element.onclick = async () => {
    if (waiting) return;
    waiting = document.getElementById("alert").hidden = true;
    try {
      await action();
    } catch (error) {
      showError(error);
    }
    waiting = false;
  };
  return element;
}

export const link = (spec, label, href) => h(`a.button${spec}`, { href }, label);
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);
export const badge = (text) => h(`span.badge.${text}`, text);
export const warnings = (texts) =>
  texts.filter(Boolean).map((text) => h("p.warning", sentence(text)));
/** Why something that was asked for did not happen. */
export const problem = (text) => text && h("p.warning.problem", { role: "alert" }, sentence(text));
export const title = (text, note) => h("div", h("h1", text), h("p.muted", note));
export const tile = (label, value, note, bad) =>
  h(bad ? ".tile.bad" : ".tile", h("small", label), h("strong", value), note && h("small", note));

export function named(name, colour) {
  const swatch = h("span.swatch");
  swatch.style.background = colour;
  return h("span.named", swatch, h("bdi", name));
}

export function bar(share, colour) {
  const filled = h("span");
  Object.assign(filled.style, { width: `${100 * Math.min(1, share)}%`, background: colour ?? "" });
  return h("span.bar", filled);
}

export function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((text) => h("th", text)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((row) =>
      h(
        "tr",
        row.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h(".scroll", h("table", head, body));
}

/** The canvas's context, with one of its pixels for each of the screen's and units of CSS pixels. */
export function sharpContext(canvas) {
  const { clientWidth, clientHeight } = canvas;
  const [width, height] = [clientWidth, clientHeight].map((side) =>
    Math.round(side * devicePixelRatio),
  );
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, clientWidth, clientHeight);
  return context;
}
