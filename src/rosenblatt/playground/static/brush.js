// Placing points by hand, with a pointer or with the keyboard.

import { pointAt } from "./boundary.js";
import { byId } from "./paint.js";

const canvas = byId("boundary");
const choice = byId("brush-class");
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const STRIDE = 0.25;
let cursor = [0, 0];

export const brushCursor = () => canvas.matches(":focus-visible") ? cursor : null;

/** `rewrite` takes a function from the list of points to the new list. */
export function offerBrush(scene, isOffered, rewrite, redraw) {
  byId("brush").hidden = !isOffered;
  canvas.role = isOffered ? "application" : "img";
  canvas.title = isOffered ? "Click to place a point, or use the arrow keys and Enter" : "";
  if (!isOffered) {
    canvas.removeAttribute("tabindex");
    canvas.onclick = canvas.onkeydown = null;
    return;
  }
  const chosen = Math.min(Math.max(0, choice.selectedIndex), scene.labels.length - 1);
  choice.replaceChildren(...scene.labels.map((label) => new Option(`class ${label}`, label)));
  choice.selectedIndex = chosen;
  const place = (point) => {
    const text = [...point.map((value) => Number(value.toFixed(2))), choice.value].join("_");
    rewrite((points) => [...points, text]);
  };
  byId("undo").onclick = () => rewrite((points) => points.slice(0, -1));
  byId("clear").onclick = () => rewrite(() => []);
  Object.assign(canvas, { tabIndex: 0, onfocus: redraw, onblur: redraw });
  canvas.onclick = (event) => {
    const point = pointAt(scene, event);
    if (point) place(point);
  };
  canvas.onkeydown = (event) => {
    const move = MOVES[event.key];
    if (move) {
      cursor = cursor.map((value, axis) => Math.min(scene.view[axis][1], Math.max(scene.view[axis][0], value + STRIDE * move[axis])));
      redraw();
    } else if (event.key === "Enter" || event.key === " ") place(cursor);
    else return;
    event.preventDefault();
  };
}
