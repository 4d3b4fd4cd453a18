// Joins the parts. The page asks for each frame, so training stops when it is closed or hidden.

import { isRevisited, settingsInAddress, showAddress } from "./address.js";
import { drawBoundary, drawLegend } from "./boundary.js";
import { brushCursor, choosePoint, offerBrush } from "./brush.js";
import { connect } from "./connection.js";
import { buildControls, showSettings } from "./controls.js";
import { drawCurves, recordLosses } from "./curves.js";
import { offerShortcuts } from "./keyboard.js";
import { buildNetwork, drawNetwork } from "./network.js";
import { byId, element, readTheme, setText } from "./paint.js";
import { showRule } from "./rule.js";
import { offerDownloads } from "./takeaway.js";
import { offerUpload, showFile } from "./upload.js";
import { enterChosenWeight, showWeights } from "./weights.js";

const EXPLAINED_SPEED = 2;  // slow enough to read each update
const FEW_ROWS = 10;  // which a slow perceptron takes one at a time, since a cycle ends where it began

let greeting, settings, scene, frame;
let isPlaying = false, isStale = false, isStopped = false, owedSteps = 0, lastTime = 0;
let selected = null;  // the user's latest choice of weight, until the server has it too

const { ask, isIdle } = connect(begin, receive, stop);

const complain = (text) => isStopped || setText(byId("notice"), text);
const redraw = () => { isStale = true; };

function stop() {
  setPlaying(false);
  complain("The playground has stopped. Start it again, and reload this page.");
  isStopped = true;
  document.body.ariaBusy = null;
  for (const part of document.querySelectorAll(".buttons:not(dialog *), nav, .card")) part.inert = true;
}

/** A request of the user's own, which makes any earlier complaint old news. */
function command(request) {
  complain("");
  if (!isStopped) document.body.ariaBusy = "true";
  return ask(request);
}

function commandPaused(request) {
  setPlaying(false);
  return command(request);
}

/** A request that brings other rows, among which the chosen point would be another. */
function leaveFor(request) {
  choosePoint(null);
  return commandPaused(request);
}

const change = (changes) => command(() => ({ type: "configure", settings: { ...settings, ...changes() } }));

function select(place) {
  frame.selected = selected = place;
  command({ type: "select", place }).then(() => { if (selected === place) selected = null; });
}

const actions = {
  complain,
  redraw,
  select(place) {
    setPlaying(false);  // or the number would change under the user's hands
    select(place);
  },
  edit: (place, value) => commandPaused({ type: "edit", place, value }),
  rewrite: (alter) => change(() => {
    const points = settings.points.split(",").filter(Boolean).map((point) => point.split("_").map(Number));
    return { points: alter(points).map((point) => point.join("_")).join(",") };
  }),
};

function setPlaying(value) {
  isPlaying = value && !isStopped;
  owedSteps = 1;
  setText(byId("play"), isPlaying ? "Pause" : "Play");
}

function followAddress() {
  const wanted = location.hash ? settingsInAddress() : greeting.presets[0].settings;
  leaveFor({ type: isRevisited() ? "revisit" : "start", settings: wanted, address: location.hash });
}

function begin(given) {
  greeting = given;
  buildControls(greeting, (changes) => change(() => changes), (preset) => leaveFor({ type: "start", settings: preset }));
  offerDownloads(commandPaused);
  offerUpload(greeting.mostBytes, leaveFor, complain);
  offerShortcuts(() => {
    if (!frame) return;
    showWeights(scene, frame, actions);
    enterChosenWeight();
  });
  byId("play").onclick = async () => {
    if (!isPlaying && frame?.isOver) await command({ type: "reset" });
    setPlaying(!isPlaying);
  };
  for (const type of ["row", "epoch", "reset"]) byId(type).onclick = () => commandPaused({ type });
  for (const type of ["undo", "redo"]) byId(type).onclick = () => leaveFor({ type });
  onhashchange = followAddress;
  followAddress();
}

function receive(reply, request) {
  frame = reply.frame;
  if (reply.scene) selected = null;
  frame.selected = selected ?? frame.selected;
  if (reply.notice) complain(reply.notice);
  if (reply.settings) {
    showSettings(settings = reply.settings, reply.file);
    showFile(settings.data === "file" ? reply.file : null);
    const isFromAddress = request.address !== undefined;
    // The user may have gone Back again meanwhile, to an address that must stay as it is.
    if (!isFromAddress || request.address === location.hash) showAddress(settings, greeting.defaults, isFromAddress);
  }
  if (reply.scene) {
    scene = reply.scene;
    buildScene();
  }
  if (frame.isOver) setPlaying(false);
  recordLosses(scene, frame, Boolean(reply.scene));
  redraw();
}

function buildScene() {
  if (!scene) return;
  offerBrush(scene, settings.data === "hand", actions);
  buildNetwork(scene, select);
  drawLegend(scene);
  setText(byId("data-note"), scene.note);
  byId("warnings").replaceChildren(...scene.warnings.map((text) => element("p", {}, text)));
  setText(byId("one-unit"), scene.isRegression ? "Linear unit" : scene.labels.length > 2 ? "Softmax units" : "Logistic unit");
  for (const id of ["play", "row", "epoch"]) byId(id).disabled = !scene.training;
  redraw();
}

function draw() {
  drawBoundary(scene, frame, brushCursor());
  drawNetwork(scene, frame);
  drawCurves(scene, frame);
  showWeights(scene, frame, actions);
  showRule(scene, frame);
  setText(byId("epochs"), frame.epoch.toLocaleString("en"));
  setText(byId("position"), frame.position ? `+ ${frame.position}/${scene.training}` : "");
  setText(byId("status"), frame.status?.text ?? "");
  byId("status").dataset.tone = frame.status?.tone ?? "plain";
  byId("undo").disabled = !frame.canUndo;
  byId("redo").disabled = !frame.canRedo;
}

function play(milliseconds) {
  const speed = Number(settings.speed);
  const isByRow = speed <= EXPLAINED_SPEED && scene.isPerceptron && scene.training <= FEW_ROWS;
  const pace = isByRow ? speed * scene.training : speed;
  owedSteps = Math.min(owedSteps + (pace * milliseconds) / 1000, 1 + pace / 10);
  if (owedSteps < 1 || !isIdle()) return;
  ask(speed <= EXPLAINED_SPEED ? { type: isByRow ? "row" : "epoch" } : { type: "play", epochs: Math.floor(owedSteps) });
  owedSteps %= 1;
}

function tick(time) {
  requestAnimationFrame(tick);
  // Asked for before drawing, so that the engine works on the next frame meanwhile.
  if (isPlaying && settings) play(time - lastTime);
  lastTime = time;
  if (isStale && frame) {
    isStale = false;
    draw();
  }
  if (frame && (isPlaying || isIdle()) && document.body.ariaBusy) document.body.ariaBusy = null;
}

// An address holds all else that the user has made.
onbeforeunload = (event) => { if (frame?.isEdited && !isStopped) event.preventDefault(); };

matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  readTheme();
  buildScene();
};
// The header is as wide as the page, and its height does not depend on what is drawn.
new ResizeObserver(() => requestAnimationFrame(buildScene)).observe(document.querySelector("header"));
readTheme();
requestAnimationFrame(tick);
