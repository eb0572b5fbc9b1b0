// Line charts on a canvas.

import { h, rounded, sharpContext } from "./dom.js";

const MARGIN = { left: 52, right: 22, top: 10, bottom: 36 };

/** Each of `series` has `points` of [x, y], a `colour` and perhaps a `width` or the radius of `dots`. Both axes start at 0. */
export function drawChart(canvas, series, { label, lastX, topY, format = rounded }) {
  const context = sharpContext(canvas);
  const [right, bottom] = [canvas.clientWidth - MARGIN.right, canvas.clientHeight - MARGIN.bottom];
  const [stepX, stepY] = [roundStep(lastX), roundStep(topY)];
  const top = Math.ceil(topY / stepY) * stepY || stepY;
  const x = (value) => MARGIN.left + ((right - MARGIN.left) * value) / lastX;
  const y = (value) => bottom - ((bottom - MARGIN.top) * value) / top;
  Object.assign(context, {
    font: "12px system-ui, sans-serif",
    textBaseline: "middle",
    lineJoin: "round",
  });
  for (let value = 0; value < top + stepY / 2; value += stepY) {
    context.fillStyle = "#e4e5dc";
    context.fillRect(MARGIN.left, Math.round(y(value)), right - MARGIN.left, 1);
    Object.assign(context, { fillStyle: "#5c665a", textAlign: "right" });
    context.fillText(format(value), MARGIN.left - 6, y(value));
  }
  context.textAlign = "center";
  for (let value = 0; value <= lastX; value += stepX)
    context.fillText(format(value), x(value), bottom + 12);
  context.fillText(label, (MARGIN.left + right) / 2, bottom + 28);
  context.beginPath();
  context.rect(0, 0, right + 8, canvas.clientHeight);
  context.save();
  context.clip();
  for (const { points, colour, width = 2, dots } of series) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.beginPath();
    for (const point of points) context.lineTo(x(point[0]), y(point[1]));
    context.stroke();
    context.fillStyle = colour;
    for (const point of dots ? points : []) {
      context.beginPath();
      context.arc(x(point[0]), y(point[1]), dots, 0, 2 * Math.PI);
      context.fill();
    }
  }
  context.restore();
}

function roundStep(span) {
  const power = 10 ** Math.floor(Math.log10((span || 1) / 5));
  return power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= span);
}

/** The newest fit's loss, over those of the fits before it. */
export function lossChart() {
  const canvas = h("canvas.chart", { role: "img", ariaLabel: "Loss against iteration" });
  const note = h(
    "small",
    "The loss of the newest fit, over earlier ones. Training tries several sizes, and fits again in each fold.",
  );
  const element = h(".stack", { hidden: true }, canvas, note);
  const show = (curves) => {
    if (!curves.length) return;
    if (element.hidden)
      Object.assign(element, { hidden: false }).scrollIntoView({ block: "nearest" });
    const series = curves.map((losses) => ({
      points: losses.map((loss, index) => [index + 1, loss]),
      colour: "#bccdc2",
      width: 1,
    }));
    Object.assign(series.at(-1), { colour: "#24573f", width: 2.5 });
    const lastX = Math.max(5, ...curves.map((losses) => losses.length));
    drawChart(canvas, series, { label: "iteration", lastX, topY: Math.max(...curves.flat()) });
  };
  return { element, show };
}
