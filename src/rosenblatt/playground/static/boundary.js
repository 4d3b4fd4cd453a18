// The rows, on top of the model's answer at every point.

import { bitmap, byId, decode, element, fitted, mark, short, surface, theme, ticks, tint } from "./paint.js";

const LEFT = 46, BOTTOM = 34, EDGE = 4, FULL = 32767;
const canvas = byId("boundary");
const shading = document.createElement("canvas");
// The axes and the rows change far less often than the answers behind them.
const overlay = { canvas: document.createElement("canvas"), key: [] };

function plotArea(view) {
  const [[left, right], [bottom, top]] = view;
  const [width, height] = [canvas.clientWidth - LEFT - EDGE, canvas.clientHeight - BOTTOM - EDGE];
  return {
    width, height,
    x: (value) => LEFT + ((value - left) / (right - left)) * width,
    y: (value) => EDGE + ((top - value) / (top - bottom)) * height,
    at: (x, y) => [left + ((x - LEFT) / width) * (right - left), top - ((y - EDGE) / height) * (top - bottom)],
  };
}

/** The point in the data under a pointer. */
export const pointAt = (scene, event) => plotArea(scene.view).at(event.offsetX, event.offsetY);

export function pixelsApart(scene, from, to) {
  const { x, y } = plotArea(scene.view);
  return Math.hypot(x(from[0]) - x(to[0]), y(from[1]) - y(to[1]));
}

function shade(scene, fields) {
  const strength = (value) => scene.isRegression
    ? Math.abs(value / FULL)  // as strong as a row of that value, so that errors stand out
    : 0.28 * (scene.isPerceptron ? 1 : Math.abs(value / FULL));
  return bitmap(shading, scene.fieldSide, scene.fieldSide, (pixels) => {
    for (let index = 0; index < fields[0].length; index++) {
      let best = 0;
      for (let output = 1; output < fields.length; output++) {
        if (fields[output][index] > fields[best][index]) best = output;
      }
      const value = fields[best][index];
      tint(pixels, index, fields.length > 1 ? best : Number(value > 0), strength(value));
    }
  });
}

/** Marching squares: adds the line where a field crosses zero to the path. */
function traceZero(pen, field, side, area) {
  const corners = [[0, 0], [1, 0], [1, 1], [0, 1]];
  for (let row = 0; row < side - 1; row++) {
    for (let column = 0; column < side - 1; column++) {
      const at = row * side + column;
      const above = (field[at] > 0) + (field[at + 1] > 0) + (field[at + side] > 0) + (field[at + side + 1] > 0);
      if (above === 0 || above === 4) continue;
      let isOpen = false;
      corners.forEach(([x0, y0], corner) => {
        const [x1, y1] = corners[(corner + 1) % 4];
        const [from, to] = [field[at + y0 * side + x0], field[at + y1 * side + x1]];
        if (from > 0 === to > 0) return;
        const share = from / (from - to);
        const x = LEFT + ((column + 0.5 + x0 + (x1 - x0) * share) * area.width) / side;
        const y = EDGE + ((row + 0.5 + y0 + (y1 - y0) * share) * area.height) / side;
        pen[isOpen ? "lineTo" : "moveTo"](x, y);
        isOpen = !isOpen;
      });
    }
  }
}

function drawAxes(pen, scene, area) {
  pen.strokeStyle = theme.rule;
  pen.strokeRect(LEFT, EDGE, area.width, area.height);
  pen.fillStyle = theme.muted;
  for (const value of ticks(...scene.view[0], 5)) {
    const text = short(value, 6);
    const x = Math.min(area.x(value), LEFT + area.width + EDGE - pen.measureText(text).width / 2);
    pen.fillText(text, x, EDGE + area.height + 10);
  }
  pen.textAlign = "right";
  for (const value of ticks(...scene.view[1], 5)) pen.fillText(short(value, 6), LEFT - 4, Math.max(6, area.y(value)), 28);
  Object.assign(pen, { textAlign: "center", fillStyle: theme.ink, font: theme.font.replace("11px", "12px") });
  pen.fillText(fitted(pen, scene.names[0], area.width), LEFT + area.width / 2, EDGE + area.height + 26);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(fitted(pen, scene.names[1], area.height), -EDGE - area.height / 2, 7);
  pen.restore();
}

const radiusFor = (scene) => scene.training <= 10 ? 8 : scene.training <= 100 ? 4.2 : scene.training <= 500 ? 3.1 : 2.2;

function drawRows(pen, scene, area) {
  pen.beginPath();
  pen.rect(LEFT, EDGE, area.width, area.height);
  pen.clip();
  const pixel = new Uint8ClampedArray(4);
  for (let row = scene.points.length - 1; row >= 0; row--) {
    const [across, up, label] = scene.points[row];
    const isTest = row >= scene.training;
    const radius = isTest ? Math.min(2.2, radiusFor(scene) * 0.8) : radiusFor(scene);
    if (!scene.isRegression) {
      mark(pen, area.x(across), area.y(up), radius, label, theme.classes[label], isTest);
      continue;
    }
    tint(pixel, 0, Number(label > 0), Math.abs(label));
    mark(pen, area.x(across), area.y(up), radius, 1, `rgb(${pixel.slice(0, 3)})`, isTest);
    Object.assign(pen, { strokeStyle: theme.ink, lineWidth: isTest ? 0.2 : 0.5 }).stroke();
  }
}

function axesAndRows(scene, area) {
  const key = [scene, theme.card, area.width, devicePixelRatio];
  if (key.some((part, index) => part !== overlay.key[index])) {
    const { pen } = surface(overlay.canvas, canvas.clientWidth, canvas.clientHeight);
    drawAxes(pen, scene, area);
    drawRows(pen, scene, area);
    overlay.key = key;
  }
  return overlay.canvas;
}

/** `cursor` is a place to ring besides the rows of the last step. */
export function drawBoundary(scene, frame, cursor) {
  const area = plotArea(scene.view);
  const numbers = new Int16Array(decode(frame.field).buffer);
  const size = scene.fieldSide ** 2;
  const fields = Array.from({ length: numbers.length / size }, (_, at) => numbers.subarray(at * size, (at + 1) * size));
  const { pen, width, height } = surface(canvas);
  pen.drawImage(shade(scene, fields), LEFT, EDGE, area.width, area.height);
  Object.assign(pen, { strokeStyle: theme.ink, lineWidth: scene.isPerceptron ? 2 : 1.2, lineCap: "round" });
  pen.beginPath();
  if (!scene.isRegression) fields.forEach((field) => traceZero(pen, field, scene.fieldSide, area));
  pen.stroke();
  pen.drawImage(axesAndRows(scene, area), 0, 0, width, height);
  const ringed = (frame.rule?.rows.length <= 32 ? frame.rule.rows : []).map((row) => scene.points[row]);
  pen.lineWidth = ringed.length > 4 ? 0.7 : 1.5;
  for (const [across, up] of cursor ? [...ringed, cursor] : ringed) {
    pen.beginPath();
    pen.arc(area.x(across), area.y(up), radiusFor(scene) * 1.4 + 2.5, 0, 2 * Math.PI);
    pen.stroke();
  }
}

export function drawLegend(scene) {
  const entry = (text, shape, colour, isTest) => {
    const swatch = element("canvas");
    mark(surface(swatch, 14, 14).pen, 7, 7, 4, shape, colour, isTest);
    return element("li", {}, swatch, text);
  };
  const signs = scene.hasSigns && scene.labels.length === 2 ? [" (target −1)", " (target 1)"] : [];
  const entries = scene.isRegression
    ? [element("li", {}, scene.labels[0], element("i", { className: "ramp" }), scene.labels[1])]
    : scene.labels.map((text, label) => entry(text + (signs[label] ?? ""), label, theme.classes[label], false));
  if (scene.hasSigns && !signs.length) entries.push(element("li", {}, "A unit’s target is 1 for its class, else −1"));
  if (scene.points.length > scene.training) entries.push(entry("test rows", 1, theme.muted, true));
  byId("legend").replaceChildren(element("li", {}, element("b", {}, scene.names[2])), ...entries);
}
