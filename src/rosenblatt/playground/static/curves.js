// The training and test loss, by epoch.

import { byId, setText, short, surface, theme, ticks } from "./paint.js";

const LEFT = 46, BOTTOM = 16, TOP = 6, RIGHT = 6, MOST_POINTS = 600;
const histories = new Map();  // by the server's number for each run, so that Undo brings its curves back
let history = [];

export function recordLosses(scene, frame, isNewScene) {
  history = histories.get(frame.moment) ?? (isNewScene ? [] : [...history]);
  const time = frame.epoch + frame.position / Math.max(1, scene.training);
  while (history.at(-1)?.time > time) history.pop();
  const [before, last] = [history.at(-2), history.at(-1)];
  // A long run keeps evenly spaced points, and the newest.
  if (last?.time === time || (before && last.time - before.time < time / MOST_POINTS)) history.pop();
  if (history.length > 2 * MOST_POINTS) history = history.filter((_, index) => index % 2 === 0);
  history.push({ time, losses: frame.losses });
  histories.set(frame.moment, history);
}

function showFigures(scene, frame) {
  setText(byId("loss-title"), scene.isPerceptron ? "Share of rows wrong" : "Loss");
  byId("test").hidden = frame.losses.length < 2;
  ["training", "test"].forEach((part, index) => {
    const [loss, score] = [frame.losses[index], frame.scores[index]];
    const figure = loss == null ? "–" : loss >= 1e4 ? loss.toExponential(1) : loss.toFixed(3);
    const shown = scene.isRegression ? `R² ${short(score ?? 0, 2)}` : `${Math.floor(100 * score + 1e-9)}% right`;
    setText(byId(`${part}-loss`), figure);
    setText(byId(`${part}-score`), score == null ? "" : shown);
  });
}

export function drawCurves(scene, frame) {
  showFigures(scene, frame);
  const { pen, width, height } = surface(byId("curves"));
  const end = Math.max(4, history.at(-1).time);
  const peak = 1.05 * (Math.max(...history.flatMap((point) => point.losses), 0) || 1);
  const x = (time) => LEFT + (time / end) * (width - LEFT - RIGHT);
  const y = (loss) => TOP + (1 - loss / peak) * (height - TOP - BOTTOM);
  Object.assign(pen, { fillStyle: theme.muted, strokeStyle: theme.rule });
  for (const time of ticks(0, end, 4)) pen.fillText(short(time, 6), Math.min(x(time), width - 16), height - 5);
  pen.textAlign = "right";
  for (const loss of ticks(0, peak, 4)) {
    pen.fillText(loss >= 1e5 ? loss.toExponential(0) : short(loss), LEFT - 4, y(loss), LEFT - 4);
    pen.moveTo(LEFT, y(loss));
    pen.lineTo(width - RIGHT, y(loss));
  }
  pen.stroke();
  frame.losses.forEach((_, part) => {
    Object.assign(pen, { strokeStyle: part ? theme.classes[3] : theme.ink, lineWidth: 1.8, lineJoin: "round" });
    pen.setLineDash(part ? [5, 3] : []);
    pen.beginPath();
    for (const { time, losses } of history) if (losses[part] !== null) pen.lineTo(x(time), y(losses[part]));
    pen.stroke();
  });
}
