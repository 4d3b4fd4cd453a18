// Points placed by hand: placing, moving, relabelling and removing them, by pointer or keyboard.

import { pixelsApart, pointAt } from "./boundary.js";
import { byId, setText } from "./paint.js";

const canvas = byId("boundary");
const choice = byId("brush-class");
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STRIDE = 0.25, REACH = 9, SLIP = 4;  // the last two are in pixels
let scene, rewrite, redraw;
let cursor = [0, 0], chosen = null, drag = null;

/** Where to draw a ring: the point being dragged, the chosen one, or the keyboard's place. */
export const brushCursor = () => drag?.to ?? scene?.points[chosen] ?? (canvas.matches(":focus-visible") ? cursor : null);

const rounded = (point) => point.map((value) => Number(value.toFixed(2)));
const inView = (point) => point.map((value, axis) => Math.min(scene.view[axis][1], Math.max(scene.view[axis][0], value)));

function nearest(points, point) {
  const distances = points.map((other) => pixelsApart(scene, other, point));
  const least = Math.min(...distances);
  return least <= REACH ? distances.indexOf(least) : null;
}

export function choosePoint(index) {
  chosen = index;
  setText(byId("brush-verb"), chosen === null ? "Place" : "This is");
  byId("remove").disabled = chosen === null;
  if (chosen !== null) choice.value = scene.points[chosen][2];
  redraw?.();
}

/** Chooses the point that is there, or else places one. Says whether it chose. */
function touch(point) {
  choosePoint(nearest(scene.points, point));
  if (chosen !== null) return true;
  const placed = [...rounded(point), choice.value];
  // A double click's first point may not have been drawn yet.
  rewrite((points) => nearest(points, point) === null ? [...points, placed] : points);
  return false;
}

function alterChosen(change) {
  const index = chosen;
  if (index !== null) rewrite((points) => points.flatMap((point, at) => at === index ? change(point) : [point]));
}

const moveChosen = (move) => alterChosen(([x, y, label]) => [[...rounded(inView(move([x, y]))), label]]);

function removeChosen() {
  alterChosen(() => []);
  choosePoint(null);
}

const HANDLERS = {
  onpointerdown(event) {
    const point = pointAt(scene, event);
    const isInside = inView(point).every((value, axis) => value === point[axis]);
    if (event.button || !isInside || !touch(point)) return;
    drag = { from: point };
    canvas.setPointerCapture(event.pointerId);
  },
  onpointermove(event) {
    const point = inView(pointAt(scene, event));
    if (!drag || !(drag.to || pixelsApart(scene, drag.from, point) > SLIP)) return;
    drag.to = point;
    redraw();
  },
  onpointerup() {
    const to = drag?.to;
    drag = null;
    if (to) moveChosen(() => to);
  },
  onpointercancel() {
    drag = null;
    redraw();
  },
  onkeydown(event) {
    const move = MOVES[event.key];
    const shifted = (point) => point.map((value, axis) => value + STRIDE * move[axis]);
    if (move && chosen !== null) moveChosen(shifted);
    else if (move) cursor = inView(shifted(cursor));
    else if (event.key === "Delete" || event.key === "Backspace") removeChosen();
    else if (!["Enter", " ", "Escape"].includes(event.key)) return;
    else if (chosen !== null || event.key === "Escape") choosePoint(null);
    else touch(cursor);
    event.preventDefault();
    redraw();
  },
  onfocus: () => redraw(),
  onblur: () => redraw(),
};

/** `actions.rewrite` takes a function from the list of points to the new list. */
export function offerBrush(given, isOffered, actions) {
  [scene, { rewrite, redraw }] = [given, actions];
  byId("brush").hidden = !isOffered;
  canvas.role = isOffered ? "application" : "img";
  canvas.title = isOffered ? "Click to place or choose a point, or use the arrow keys and Enter" : "";
  for (const [name, handler] of Object.entries(HANDLERS)) canvas[name] = isOffered ? handler : null;
  if (!isOffered) {
    canvas.removeAttribute("tabindex");
    return choosePoint(null);
  }
  canvas.tabIndex = 0;
  const label = Math.min(Math.max(0, choice.selectedIndex), scene.labels.length - 1);
  choice.replaceChildren(...scene.labels.map((text) => new Option(`class ${text}`, text)));
  choice.selectedIndex = label;
  choosePoint(scene.points[chosen] ? chosen : null);
}

choice.onchange = () => {
  const label = choice.value;
  alterChosen(([x, y]) => [[x, y, label]]);
};
byId("remove").onclick = removeChosen;
byId("clear").onclick = () => rewrite(() => []);
