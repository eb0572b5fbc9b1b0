// An item's pictures, one at a time, in the viewer.

import { get, patiently, picture } from "./api.js";
import { button, fill, h, named, showError, whole } from "./dom.js";
import { Viewer, classOf } from "./viewer.js";

export class Scans {
  /** `onPick` gets the object that was clicked, or null. `ids` name the pictures in place of numbers. */
  constructor(page, path, names, colours, { onPick = () => {}, onOpen = () => {}, ids } = {}) {
    Object.assign(this, { page, path, colours, onPick, onOpen, ids, index: 0 });
    this.viewer = new Viewer(colours, onPick);
    this.legend = h(".legend.grow");
    this.list = h(
      "select.grow",
      { ariaLabel: "Picture", onchange: () => this.open(this.list.selectedIndex) },
      names.map((name) => h("option", name)),
    );
    const step = (label, ariaLabel, by) =>
      Object.assign(
        button("", label, () =>
          this.open((this.list.selectedIndex + by + names.length) % names.length),
        ),
        { ariaLabel },
      );
    const chooser = h(
      ".row",
      step("‹", "Previous picture", -1),
      this.list,
      step("›", "Next picture", 1),
    );
    this.element = h(
      ".stack",
      names.length > 1 && chooser,
      this.viewer.canvas,
      h(".row", this.legend, this.viewer.controls),
    );
    this.open(0);
  }

  async open(index) {
    this.list.selectedIndex = index;
    const path = `${this.path}/scans/${this.ids?.[index] ?? index}`;
    try {
      const { signal } = this.page;
      const [scan, { bitmap, header }] = await Promise.all([
        get(path, signal),
        patiently(() => picture(`${path}/picture`, signal)),
      ]);
      if (index !== this.list.selectedIndex) return; // another was chosen meanwhile
      this.index = index;
      this.problem = scan.problem;
      this.onOpen(scan.objects);
      this.viewer.show(bitmap, header("X-Full-Width"), scan.objects);
      this.showLegend();
      this.onPick(null);
    } catch (error) {
      showError(error);
    }
  }

  /** Pressing a class outlines it alone. */
  showLegend() {
    const { viewer } = this;
    const entries = [...this.colours].map(([name, colour]) => {
      const count = viewer.objects.filter((object) => classOf(object) === name).length;
      const entry = button("", [named(name, colour), h("strong", whole(count))], () => {
        viewer.only = viewer.only === name ? null : name;
        this.restyle();
      });
      entry.ariaPressed = String(viewer.only === name);
      return (count > 0 || viewer.only === name) && entry;
    });
    fill(
      this.legend,
      entries,
      (this.problem || !viewer.objects.length) &&
        h("span.muted", `No kernels: ${this.problem ?? "nothing was found"}.`),
    );
  }

  restyle() {
    if (!this.viewer.view) return;
    this.viewer.restyle();
    this.showLegend();
  }
}
