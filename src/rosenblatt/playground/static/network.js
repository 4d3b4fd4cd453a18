// The network: each unit's own picture, the weights between them, and the gradient's size by layer.

import { bitmap, byId, decode, element, fitted, surface, theme, tint } from "./paint.js";

const TOP = 20, FOOT = 34, GRADES = 7;
const atlas = document.createElement("canvas");
let layout;

/** Column 0 is the inputs. */
export function unitName(scene, column, unit) {
  if (column === 0) return scene.names[unit];
  if (column < scene.widths.length - 1) return `unit ${column}.${unit + 1}`;
  return scene.widths[column] > 1 ? `output ${scene.labels[unit]}` : "the output";
}

export const sourceName = (scene, layer, source) => source ? unitName(scene, layer, source - 1) : "bias";

function arrange(scene) {
  const width = byId("diagram").clientWidth;
  const tallest = Math.max(...scene.widths);
  const room = Math.max(172, Math.min(tallest * 56, 352), tallest * 19);
  const largest = Math.min(56, (0.5 * width) / scene.widths.length);
  const margin = Math.min(largest / 2 + 12, width / scene.widths.length / 2);
  const columns = scene.widths.map((count, column) => {
    const pitch = Math.min(room / count, largest + 26);
    const size = Math.min(largest, pitch - (column ? Math.max(3, pitch / 7) : 18));
    const x = margin + (column * (width - 2 * margin)) / (scene.widths.length - 1);
    return { x, size, ys: Array.from({ length: count }, (_, unit) => TOP + room / 2 + (unit - (count - 1) / 2) * pitch) };
  });
  return { scene, width, height: TOP + room + (scene.isPerceptron ? 0 : FOOT), columns };
}

/** Lays a button over each unit. They share one tab stop, and the arrow keys move between them. */
export function buildNetwork(scene, choose) {
  layout = arrange(scene);
  byId("diagram").style.height = `${layout.height}px`;
  layout.buttons = layout.columns.slice(1).map(({ x, size, ys }, layer) => ys.map((y, unit) => {
    const name = unitName(scene, layer + 1, unit);
    const button = element("button", { title: name, ariaLabel: name, onclick: () => choose([layer, 1, unit]) });
    Object.assign(button.style, { left: `${x - size / 2}px`, top: `${y - size / 2}px`, width: `${size}px`, height: `${size}px` });
    button.onkeydown = (event) => {
      const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
      if (!move) return;
      event.preventDefault();
      const column = layout.buttons[layer + move[0]];
      const next = column?.[Math.min(unit + move[1], column.length - 1)];
      next?.focus();
      next?.click();
    };
    return button;
  }));
  byId("units").replaceChildren(...layout.buttons.flat());
}

function link(path, layer, source, unit) {
  const [from, to] = layout.columns.slice(layer, layer + 2);
  path.moveTo(from.x + from.size / 2, from.ys[source - 1]);
  path.lineTo(to.x - to.size / 2, to.ys[unit]);
}

function drawWeights(pen, frame) {
  frame.weights.forEach((sources, layer) => {
    // A crowd of lines is drawn finer, and lines of one look share a stroke, for speed.
    const gap = layout.columns[1].x - layout.columns[0].x;
    const boldness = Math.min(5, gap / 36, 22 / Math.sqrt(sources.length * sources[0].length));
    const scale = Math.max(0.5, ...sources.slice(1).flat().map(Math.abs));
    const paths = Array.from({ length: 2 * GRADES }, () => new Path2D());
    sources.forEach((weights, source) => source && weights.forEach((weight, unit) => {
      const grade = Math.round(((GRADES - 1) * Math.abs(weight)) / scale);
      link(paths[2 * grade + (weight > 0)], layer, source, unit);
    }));
    paths.forEach((path, index) => {
      const size = (index >> 1) / (GRADES - 1);
      pen.strokeStyle = size ? theme.classes[index % 2] : theme.edge;
      pen.globalAlpha = Math.min(1, 0.1 * boldness + 0.8 * size);
      pen.lineWidth = Math.max(0.6, boldness * size);
      pen.stroke(path);
    });
  });
  pen.globalAlpha = 1;
  if (frame.selected[1] && frame.rule && !layout.scene.isPerceptron) {
    Object.assign(pen, { strokeStyle: theme.ink, lineWidth: 1.5 });
    pen.setLineDash([4, 3]);
    pen.beginPath();
    link(pen, ...frame.selected);
    pen.stroke();
    pen.setLineDash([]);
  }
}

function drawUnits(pen, scene, frame) {
  const side = scene.thumbnailSide;
  const values = new Int8Array(decode(frame.thumbnails).buffer);
  const outputs = scene.widths.at(-1);
  const firstOutput = values.length / side ** 2 - outputs;
  bitmap(atlas, side, values.length / side, (pixels) => values.forEach((value, index) => {
    const output = Math.floor(index / side ** 2) - firstOutput;
    const strength = scene.isPerceptron && output >= 0 ? 0.6 : Math.abs(value) / 140;
    if (outputs > 1 && output >= 0) tint(pixels, index, output, value > 0 ? strength : 0);
    else tint(pixels, index, Number(value > 0), strength);
  }));
  Object.assign(pen, { strokeStyle: theme.edge, lineWidth: 1 });
  let picture = 0;
  for (const { x, size, ys } of layout.columns) {
    for (const y of ys) {
      // Half a sample is trimmed, or smoothing would blend in the neighbouring picture.
      pen.drawImage(atlas, 0.5, side * picture++ + 0.5, side - 1, side - 1, x - size / 2, y - size / 2, size, size);
      pen.strokeRect(x - size / 2, y - size / 2, size, size);
    }
  }
}

function drawCaptions(pen, scene, frame) {
  const { columns, height } = layout;
  const gap = columns[1].x - columns[0].x;
  const isTight = gap < 62;
  pen.fillStyle = theme.muted;
  columns.forEach(({ x }, column) => {
    const names = column === 0 ? ["inputs", "in"] : column === columns.length - 1 ? ["output", "out"] : [`layer ${column}`, column];
    pen.fillText(names[Number(isTight)], x, 7);
  });
  if (frame.gradients.length) pen.fillText(isTight ? "grad." : "gradient", columns[0].x, height - 7);
  frame.gradients.forEach((size, layer) => {
    const { x } = columns[layer + 1];
    const length = Math.min(44, gap - 6);
    const share = Math.min(1, Math.max(0, 1 + Math.log10(size ?? 1) / 6));  // from 10⁻⁶ to 1
    pen.fillStyle = theme.rule;
    pen.fillRect(x - length / 2, height - 22, length, 5);
    pen.fillStyle = theme.muted;
    pen.fillRect(x - length / 2, height - 22, length * share, 5);
    pen.fillText(size === null ? "∞" : size.toExponential(0).replace("-", "−"), x, height - 7, gap - 2);
  });
  const { x, size, ys } = columns[0];
  pen.fillStyle = theme.ink;
  ys.forEach((y, unit) => pen.fillText(fitted(pen, scene.names[unit], 2 * x), x, y + size / 2 + 9));
}

export function drawNetwork(scene, frame) {
  const { pen } = surface(byId("network"), layout.width, layout.height);
  drawWeights(pen, frame);
  drawUnits(pen, scene, frame);
  drawCaptions(pen, scene, frame);
  const chosen = layout.buttons[frame.selected[0]][frame.selected[2]];
  if (chosen === layout.chosen) return;
  layout.chosen = chosen;
  for (const button of layout.buttons.flat()) {
    Object.assign(button, { ariaPressed: button === chosen, tabIndex: button === chosen ? 0 : -1 });
  }
}
