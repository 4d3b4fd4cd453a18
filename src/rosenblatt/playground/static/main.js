// Joins the parts. The page asks for each frame, so training stops when it is closed or hidden.

import { drawBoundary, drawLegend } from "./boundary.js";
import { brushCursor, offerBrush } from "./brush.js";
import { connect } from "./connection.js";
import { buildControls, settingsInAddress, showSettings } from "./controls.js";
import { drawCurves, forgetLosses, recordLosses } from "./curves.js";
import { showRule, showWeights } from "./inspector.js";
import { buildNetwork, drawNetwork } from "./network.js";
import { byId, readTheme, setText } from "./paint.js";
import { offerDownloads, offerUpload } from "./takeaway.js";

const SHORTCUTS = { p: "play", r: "row", e: "epoch", 0: "reset" };
const EXPLAINED_SPEED = 2;  // slow enough to read each epoch's update

let settings, scene, frame;
let isPlaying = false, isStale = false, owedEpochs = 0, lastTime = 0;

const { ask, isIdle } = connect(begin, receive, () => {
  setPlaying(false);
  complain("The playground has stopped. Start it again, and reload this page.");
});

const complain = (text) => setText(byId("notice"), text);
const redraw = () => { isStale = true; };

/** A request of the user's own, which makes any earlier complaint old news. */
function command(request) {
  complain("");
  document.body.ariaBusy = "true";
  return ask(request);
}

function commandPaused(request) {
  setPlaying(false);
  return command(request);
}

const configure = (make) => command(() => ({ type: "configure", settings: make() }));

function setPlaying(value) {
  isPlaying = value;
  owedEpochs = 1;
  setText(byId("play"), isPlaying ? "Pause" : "Play");
}

function startAfresh(wanted) {
  setPlaying(false);
  configure(() => wanted);
  ask({ type: "reset" });
}

function begin(greeting) {
  const change = (changes) => configure(() => ({ ...settings, ...changes }));
  buildControls(greeting, change, startAfresh);
  offerDownloads(commandPaused);
  offerUpload(greeting.mostBytes, (name, contents) =>
    commandPaused(() => ({ type: "upload", name, contents, settings })), complain);
  byId("play").onclick = async () => {
    if (!isPlaying && frame?.isOver) await command({ type: "reset" });
    setPlaying(!isPlaying);
  };
  for (const type of ["row", "epoch", "reset"]) byId(type).onclick = () => commandPaused({ type });
  onhashchange = () => startAfresh(settingsInAddress());
  startAfresh(location.hash ? settingsInAddress() : greeting.presets[0].settings);
}

function receive(reply) {
  frame = reply.frame;
  if (reply.notice) complain(reply.notice);
  if (reply.settings) showSettings(settings = reply.settings, reply.file);
  if (reply.scene) {
    scene = reply.scene;
    forgetLosses();
    buildScene();
  }
  if (frame.isOver) setPlaying(false);
  recordLosses(scene, frame);
  redraw();
}

function buildScene() {
  if (!scene) return;
  const rewrite = (change) => configure(() =>
    ({ ...settings, points: change(settings.points.split(",").filter(Boolean)).join(",") }));
  offerBrush(scene, settings.data === "hand", rewrite, redraw);
  buildNetwork(scene, (place) => command({ type: "select", place }));
  drawLegend(scene);
  setText(byId("data-note"), scene.note);
  setText(byId("one-unit"), scene.isRegression ? "Linear unit" : scene.labels.length > 2 ? "Softmax units" : "Logistic unit");
  for (const id of ["play", "row", "epoch"]) byId(id).disabled = !scene.training;
  redraw();
}

function draw() {
  drawBoundary(scene, frame, brushCursor());
  drawNetwork(scene, frame);
  drawCurves(scene, frame);
  showWeights(scene, frame, command);
  showRule(scene, frame);
  setText(byId("epochs"), frame.epoch.toLocaleString("en"));
  setText(byId("position"), frame.position ? `+ ${frame.position}/${scene.training}` : "");
  setText(byId("status"), frame.status?.text ?? "");
  byId("status").dataset.tone = frame.status?.tone ?? "plain";
}

function tick(time) {
  requestAnimationFrame(tick);
  if (isPlaying && settings) {
    const speed = Number(settings.speed);
    owedEpochs = Math.min(owedEpochs + (speed * (time - lastTime)) / 1000, 1 + speed / 10);
    // Asked for before drawing, so that the engine works on the next frame meanwhile.
    if (owedEpochs >= 1 && isIdle()) {
      ask(speed <= EXPLAINED_SPEED ? { type: "epoch" } : { type: "play", epochs: Math.floor(owedEpochs) });
      owedEpochs %= 1;
    }
  }
  lastTime = time;
  if (isStale && frame) {
    isStale = false;
    draw();
  }
  if (frame && (isPlaying || isIdle()) && document.body.ariaBusy) document.body.ariaBusy = null;
}

onkeydown = (event) => {
  const isTyping = event.target.closest("input, select, dialog");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (Object.hasOwn(SHORTCUTS, event.key.toLowerCase())) byId(SHORTCUTS[event.key.toLowerCase()]).click();
};

matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  readTheme();
  buildScene();
};
// The header is as wide as the page, and its height does not depend on what is drawn.
new ResizeObserver(() => requestAnimationFrame(buildScene)).observe(document.querySelector("header"));
readTheme();
requestAnimationFrame(tick);
