// The live belt. Lines arrive in bursts, so the picture glides after the newest of them.

import { send } from "./api.js";
import { h, sharpContext } from "./dom.js";

const GLIDE_MS = 900;
const MOST_BEHIND = 1024; // lines; a faster belt is shown as stills
const GAP_LINES = 8; // between two stills
const KEPT_LINES = 8192;

export class Belt {
  constructor(colours, signal) {
    Object.assign(this, { colours, signal, strips: [], objects: new Map(), newest: 0, shown: 0 });
    this.canvas = h("canvas.belt", {
      role: "img",
      ariaLabel: "The belt, with each object boxed by class",
    });
    this.still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  }

  async update({ width, spans, objects, lines }) {
    Object.assign(this, { width, spans });
    for (const object of objects) this.objects.set(String(object.box), object);
    if (lines > this.newest) await this.fetchStrip();
    const oldest = this.newest - KEPT_LINES;
    for (const [key, { box }] of this.objects) if (box[0] < oldest) this.objects.delete(key);
    while (this.strips[0]?.first < oldest) this.strips.shift().bitmap.close();
    if (this.still || this.newest - this.shown > MOST_BEHIND) this.shown = this.newest;
    this.frame ??= requestAnimationFrame((time) => this.glide(time, time));
  }

  async fetchStrip() {
    const response = await send("GET", `line/belt?from=${this.newest}`, null, this.signal);
    if (response.status === 204) return;
    const [first, lines] = ["X-First-Line", "X-Lines"].map((name) =>
      Number(response.headers.get(name)),
    );
    this.closeGap(first - this.newest - GAP_LINES);
    this.strips.push({ first, lines, bitmap: await createImageBitmap(await response.blob()) });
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
    context.lineWidth = 2;
    for (const {
      box: [line, column, lines, columns],
      outcome,
      eject,
    } of this.objects.values()) {
      if (x(line + lines) < 0) continue;
      const [left, top, right, bottom] = [
        x(line) - 2,
        column * scale - 2,
        x(line + lines) + 2,
        (column + columns) * scale + 2,
      ];
      context.strokeStyle = this.colours.get(outcome);
      context.beginPath();
      context.rect(left, top, right - left, bottom - top);
      if (eject) context.lineTo(right, bottom);
      context.stroke();
    }
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    this.spans.forEach(([first, last], valve) => {
      context.fillStyle = "#000b";
      context.fillRect(0, first * scale + 1, 22, (last - first + 1) * scale - 2);
      context.fillStyle = "#fff";
      context.fillText(valve + 1, 6, ((first + last) / 2) * scale);
    });
  }
}
