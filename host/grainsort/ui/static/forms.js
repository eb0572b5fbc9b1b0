// Forms that keep what was typed: through a redraw, a failure and a reload.

import { h } from "./dom.js";
import { LABELS } from "./labels.js";

export class Form {
  /** `id` names its draft, which lasts as long as the tab. `saved` is what was last sent. */
  constructor(id, saved = {}) {
    this.id = `form/${id}`;
    this.known = Object.assign(
      Object.create(null),
      saved,
      JSON.parse(sessionStorage.getItem(this.id)),
    );
    this.element = h(".stack");
  }

  set(name, value) {
    this.known[name] = value;
    sessionStorage.setItem(this.id, JSON.stringify(this.known));
  }

  forget() {
    sessionStorage.removeItem(this.id);
  }

  /** A text field, or with `choices` of [value, label] a list. */
  field(name, { label = LABELS[name], choices, hint, placeholder = "", wide, onchange } = {}) {
    const value = this.known[name] ?? choices?.[0]?.[0] ?? "";
    const isGone = choices && !choices.some(([choice]) => choice === value);
    const options = [...(isGone ? [["", "Choose…"]] : []), ...(choices ?? [])];
    const control = choices
      ? h(
          "select",
          { name },
          options.map(([value, text]) => h("option", { value }, text)),
        )
      : h("input", { name, placeholder, autocomplete: "off" });
    control.value = isGone ? "" : value;
    this.known[name] = value;
    control.oninput = () => {
      this.set(name, control.value);
      onchange?.();
    };
    return h(wide ? "label.field.wide" : "label.field", label, control, hint && h("small", hint));
  }

  tick(name, label = LABELS[name], usual = false) {
    const control = h("input", { type: "checkbox", name, checked: this.known[name] ?? usual });
    control.oninput = () => this.set(name, control.checked);
    return h("label.tick", control, label);
  }

  tableFormat() {
    const hints = {
      separator: "tab, comma, semicolon, bar or space.",
      decimal: "point or comma.",
      encoding: "Such as cp1251, gbk or shift_jis.",
    };
    return Object.entries(hints).map(([name, hint]) =>
      this.field(name, { placeholder: "Automatic", hint }),
    );
  }

  /** What the controls that are on the page hold. */
  values() {
    const controls = [...this.element.querySelectorAll("[name]")];
    return Object.fromEntries(
      controls.map((c) => [c.name, c.type === "checkbox" ? c.checked : c.value]),
    );
  }

  /** It stays open or shut when the page is drawn again. */
  fold(summary, ...children) {
    const id = `${this.id}/${summary}`;
    const element = h(
      "details",
      { open: sessionStorage.getItem(id) === "true" },
      h("summary", summary),
      h(".stack", children),
    );
    element.ontoggle = () => sessionStorage.setItem(id, element.open);
    return element;
  }
}

/** Opens the fold of each field that a message on the page names, and marks the field. */
export function markNamedFields(message) {
  for (const label of document.querySelectorAll("label.field")) {
    if (!message.includes(`“${label.firstChild.textContent}”`)) continue;
    label.classList.add("named-field");
    label.oninput = () => label.classList.remove("named-field");
    for (let fold = label; (fold = fold.parentElement.closest("details"));) fold.open = true;
  }
}
