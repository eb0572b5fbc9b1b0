// A picture with its objects outlined, to pan, zoom and pick from.

import { button, h, sharpContext } from "./dom.js";

const SKETCH_SIDE = 2048;
const SETTLE_MS = 150;
const DASHED = new Set(["unknown", "clump", "border", "other"]); // to differ by more than colour

export const PASSES = "passes"; // outlined only on request, so that what is ejected stands out
export const classOf = (object) => object.corrected ?? object.outcome;

/** While the view moves, it shows one ready-made sketch, so speed does not depend on the count. */
export class Viewer {
  constructor(colours, onPick) {
    this.colours = colours;
    this.onPick = onPick;
    this.canvas = h("canvas.viewer", {
      role: "img",
      ariaLabel: "The picture, with each object outlined",
    });
    const zoom = (label, ariaLabel, action) =>
      Object.assign(button("", label, action), { ariaLabel });
    this.controls = h(
      ".zoom",
      zoom("−", "Zoom out", () => this.zoom(1 / 1.6)),
      zoom("+", "Zoom in", () => this.zoom(1.6)),
      zoom("Fit", "Fit the picture", () => this.fit()),
    );
    this.listen();
    new ResizeObserver(() => this.fit()).observe(this.canvas);
  }

  /** `width` is the picture's own, in which the outlines are given; `bitmap` may be smaller. */
  show(bitmap, width, objects) {
    this.bitmap?.close();
    Object.assign(this, { bitmap, width, objects, picked: null, only: null });
    this.height = (bitmap.height * width) / bitmap.width;
    this.fit();
  }

  fit() {
    if (!this.bitmap || !this.canvas.clientWidth) return;
    this.least = Math.min(
      this.canvas.clientWidth / this.width,
      this.canvas.clientHeight / this.height,
    );
    this.view = { scale: this.least, x: this.width / 2, y: this.height / 2 };
    this.restyle();
  }

  /** Call after an object's class, or `only`, has changed. */
  restyle() {
    const scale = Math.min(
      SKETCH_SIDE / Math.max(this.width, this.height),
      1.5 * this.least * devicePixelRatio,
    );
    this.sketch = h("canvas", {
      width: Math.ceil(this.width * scale),
      height: Math.ceil(this.height * scale),
    });
    const context = this.sketch.getContext("2d");
    context.scale(scale, scale);
    this.paint(context, this.objects, this.least);
    this.draw(false);
  }

  /** Mark an object; with `approach`, bring it to the middle at a size that can be judged. */
  pick(object, approach) {
    this.picked = object;
    if (approach) {
      const scale = this.canvas.clientHeight / 7 / Math.max(object.box[2], object.box[3]);
      this.view = { scale: Math.max(scale, this.least), x: object.centre[0], y: object.centre[1] };
    }
    this.move(0, 0);
    this.onPick(object);
  }

  pointAt(event) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const { scale, x, y } = this.view;
    return [
      x + (event.clientX - left - width / 2) / scale,
      y + (event.clientY - top - height / 2) / scale,
    ];
  }

  zoom(factor, event) {
    if (!this.view) return;
    const before = event && this.pointAt(event);
    this.view.scale = Math.min(
      Math.max(this.view.scale * factor, this.least),
      Math.max(12, this.least),
    );
    const after = event && this.pointAt(event);
    this.move(...(event ? [before[0] - after[0], before[1] - after[1]] : [0, 0]));
  }

  move(dx, dy) {
    const { view, canvas } = this;
    const kept = (centre, side, shown) => {
      const half = Math.min(side, shown / view.scale) / 2;
      return Math.min(Math.max(centre, half), side - half);
    };
    view.x = kept(view.x + dx, this.width, canvas.clientWidth);
    view.y = kept(view.y + dy, this.height, canvas.clientHeight);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw(true));
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.draw(false), SETTLE_MS);
  }

  draw(moving) {
    const { clientWidth, clientHeight } = this.canvas;
    const { scale, x, y } = this.view;
    const context = sharpContext(this.canvas);
    context.transform(
      scale,
      0,
      0,
      scale,
      clientWidth / 2 - x * scale,
      clientHeight / 2 - y * scale,
    );
    const inSight = ({ centre, box }) =>
      Math.abs(centre[0] - x) < clientWidth / 2 / scale + box[2] &&
      Math.abs(centre[1] - y) < clientHeight / 2 / scale + box[3];
    const seen = this.objects.filter(inSight);
    if (moving && seen.length > 100) context.drawImage(this.sketch, 0, 0, this.width, this.height);
    else this.paint(context, seen, scale);
    if (this.picked) {
      const [left, top, columns, rows] = this.picked.box;
      const gap = 5 / scale;
      for (const [strokeStyle, width] of [
        ["#000", 4],
        ["#fff", 2],
      ]) {
        Object.assign(context, { strokeStyle, lineWidth: width / scale }).setLineDash([]);
        context.strokeRect(left - gap, top - gap, columns + 2 * gap, rows + 2 * gap);
      }
    }
  }

  paint(context, objects, scale) {
    context.drawImage(this.bitmap, 0, 0, this.width, this.height);
    context.lineJoin = "round";
    for (const object of objects) {
      const name = classOf(object);
      if (this.only === null ? name === PASSES : name !== this.only) continue;
      const path = pathOf(object);
      const width =
        Math.min(2.5, Math.max(1.2, (Math.max(object.box[2], object.box[3]) * scale) / 12)) / scale;
      if (width * scale > 1.5) {
        Object.assign(context, { strokeStyle: "#000", lineWidth: 1.7 * width }).setLineDash([]);
        context.stroke(path);
      }
      Object.assign(context, { strokeStyle: this.colours.get(name), lineWidth: width });
      context.setLineDash(DASHED.has(name) ? [3 * width, 1.5 * width] : []);
      context.stroke(path);
      if (object.corrected) {
        context.fillStyle = `${this.colours.get(name)}88`;
        context.fill(path);
      }
    }
  }

  /** The object under a point, or else the nearest within a fingertip. */
  objectAt([x, y]) {
    const context = new OffscreenCanvas(1, 1).getContext("2d");
    const reach = 14 / this.view.scale;
    const distance = ({ centre }) => Math.hypot(centre[0] - x, centre[1] - y);
    const near = this.objects
      .filter(
        ({ box }) =>
          x > box[0] - reach &&
          y > box[1] - reach &&
          x < box[0] + box[2] + reach &&
          y < box[1] + box[3] + reach,
      )
      .sort((a, b) => distance(a) - distance(b));
    return near.find((object) => context.isPointInPath(pathOf(object), x, y)) ?? near[0] ?? null;
  }

  listen() {
    const { canvas } = this;
    const pointers = new Map();
    const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let travelled = 0;
    canvas.onpointerdown = (event) => {
      if (!this.view) return;
      canvas.setPointerCapture(event.pointerId);
      travelled = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, event);
    };
    canvas.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      pointers.set(event.pointerId, event);
      travelled += apart(last, event);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      const { scale } = this.view;
      if (other) this.zoom(apart(event, other) / (apart(last, other) || 1), other);
      else
        this.move((last.clientX - event.clientX) / scale, (last.clientY - event.clientY) / scale);
    };
    canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
    canvas.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && travelled < 6)
        this.pick(this.objectAt(this.pointAt(event)));
    };
    canvas.onwheel = (event) => {
      if (!this.view || (event.deltaY > 0 && this.view.scale <= this.least)) return; // let the page scroll
      event.preventDefault();
      this.zoom(Math.exp(-Math.max(-100, Math.min(100, event.deltaY)) / 400), event);
    };
  }

  /** A close view of one object. */
  portrait({ box: [left, top, columns, rows] }) {
    const canvas = h("canvas.portrait", {
      width: 480,
      height: 280,
      role: "img",
      ariaLabel: "The kernel, enlarged",
    });
    const scale = 0.8 * Math.min(canvas.width / columns, canvas.height / rows);
    const context = canvas.getContext("2d");
    context.setTransform(
      scale,
      0,
      0,
      scale,
      canvas.width / 2 - (left + columns / 2) * scale,
      canvas.height / 2 - (top + rows / 2) * scale,
    );
    context.drawImage(this.bitmap, 0, 0, this.width, this.height);
    return canvas;
  }
}

function pathOf(object) {
  if (!object.path) {
    object.path = new Path2D();
    const { outline = [], box, path } = object;
    if (!outline.length) path.roundRect(box[0] - 2, box[1] - 2, box[2] + 4, box[3] + 4, 3);
    for (let i = 0; i < outline.length; i += 2) path.lineTo(outline[i] + 0.5, outline[i + 1] + 0.5);
    path.closePath();
  }
  return object.path;
}
