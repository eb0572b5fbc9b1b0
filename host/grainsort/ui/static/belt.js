// The live belt. Lines arrive in bursts, so the picture glides after the newest of them.

import { picture, soon } from "./api.js";
import { h, sharpContext } from "./dom.js";

const GLIDE_MS = 900;
const MOST_BEHIND = 1024; // lines; a faster belt is shown as stills
const GAP_LINES = 8; // between two stills
const KEPT_LINES = 8192;
const BROAD = 1024; // pixels across; on such a chute, only what is to be ejected is boxed
const EJECTED = "#ff4d6d";

export class Belt {
  constructor(colours, signal) {
    Object.assign(this, { colours, signal, strips: [], objects: new Map(), newest: 0, shown: 0 });
    this.canvas = h("canvas.belt", {
      role: "img",
      ariaLabel: "The belt, with each object boxed by class",
    });
    new ResizeObserver(() => this.spans && this.draw()).observe(this.canvas);
    this.still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  }

  async update({ width, spans, objects, lines }) {
    Object.assign(this, { width, spans });
    this.canvas.classList.toggle("broad", width > BROAD);
    for (const object of objects) this.objects.set(String(object.box), object);
    if (lines > this.newest) await this.fetchStrip();
    const oldest = this.newest - KEPT_LINES;
    for (const [key, { box }] of this.objects) if (box[0] < oldest) this.objects.delete(key);
    while (this.strips[0]?.first < oldest) this.strips.shift().bitmap.close();
    if (this.still || this.newest - this.shown > MOST_BEHIND) this.shown = this.newest;
    this.frame ??= requestAnimationFrame((time) => this.glide(time, time));
  }

  async fetchStrip() {
    const { bitmap, header } = await picture(`line/belt?from=${this.newest}`, soon(this.signal));
    if (!bitmap) return;
    const [first, lines] = [header("X-First-Line"), header("X-Lines")];
    this.closeGap(first - this.newest - GAP_LINES);
    this.strips.push({ first, lines, bitmap });
    this.newest = first + lines;
  }

  /** Where lines were not shown, the earlier ones move up to the next still. */
  closeGap(lines) {
    if (lines <= 0) return;
    for (const strip of this.strips) strip.first += lines;
    for (const { box } of this.objects.values()) if (box[0] < this.newest) box[0] += lines;
    this.shown += lines;
  }

  glide(time, before) {
    this.shown += (this.newest - this.shown) * Math.min(1, (time - before) / GLIDE_MS);
    this.draw();
    const moving = this.newest - this.shown > 1 && !this.signal.aborted;
    this.frame = moving ? requestAnimationFrame((next) => this.glide(next, time)) : null;
  }

  draw() {
    const { clientWidth, clientHeight } = this.canvas;
    const context = sharpContext(this.canvas);
    const scale = clientHeight / this.width;
    const x = (line) => clientWidth - (this.shown - line) * scale;
    for (const { first, lines, bitmap } of this.strips) {
      if (x(first + lines) > 0)
        context.drawImage(bitmap, x(first), 0, lines * scale + 1, clientHeight);
    }
    context.lineWidth = this.width > BROAD ? 1.5 : 2;
    for (const {
      box: [line, column, lines, columns],
      outcome,
      eject,
    } of this.objects.values()) {
      if (x(line + lines) < 0 || (this.width > BROAD && !eject)) continue;
      const [left, top, right, bottom] = [
        x(line) - 2,
        column * scale - 2,
        x(line + lines) + 2,
        (column + columns) * scale + 2,
      ];
      context.strokeStyle = this.width > BROAD ? EJECTED : this.colours.get(outcome);
      context.beginPath();
      context.rect(left, top, right - left, bottom - top);
      if (eject && this.width <= BROAD) context.lineTo(right, bottom);
      context.stroke();
    }
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    const every = 2 ** Math.ceil(Math.log2(Math.max(1, (16 * this.spans.length) / clientHeight)));
    context.fillStyle = "#000b";
    for (const [first, last] of this.spans)
      context.fillRect(0, first * scale + 0.5, 26, (last - first + 1) * scale - 1);
    context.fillStyle = "#fff";
    this.spans.forEach(([first, last], valve) => {
      if (valve % every === 0)
        context.fillText(valve + 1, 5, Math.max(7, ((first + last) / 2) * scale));
    });
  }

  get caption() {
    return `${this.width > BROAD ? "Boxed kernels" : "Crossed boxes"} are to be ejected. The numbers are the valves.`;
  }
}
