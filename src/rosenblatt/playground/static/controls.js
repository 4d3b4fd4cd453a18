// The settings: in the form, and in the presets.

import { byId, element, setText } from "./paint.js";

const form = byId("settings");
const COLUMNS = ["across", "up", "target"];
const GATES = ["and", "or", "nand", "xor"];

const isFile = ({ data }) => data === "file";
const isMadeUp = ({ data }) => data !== "file" && data !== "hand";
const isNetwork = ({ model }) => model === "mlp";
const descends = ({ model }) => model !== "perceptron";
// A setting that is not listed always applies.
const APPLIES = {
  noise: isMadeUp,
  rows: (settings) => isMadeUp(settings) && !(GATES.includes(settings.data) && settings.noise === "0"),
  classes: ({ data }) => ["blobs", "circles", "spirals", "hand"].includes(data),
  points: ({ data }) => data === "hand",
  across: isFile, up: isFile, target: isFile, task: isFile,
  hidden: isNetwork, activation: isNetwork, dropout: isNetwork,
  solver: descends, batch: descends, alpha: descends,
};

let greeting, typedInto;

/** A column can move to another role only by being chosen twice for a while, so that choice stays in the form. */
async function changeColumns(change) {
  const columns = Object.fromEntries(COLUMNS.map((name) => [name, form.elements[name].value]));
  await change(columns);
  if (new Set(Object.values(columns)).size === COLUMNS.length) return;
  for (const name of COLUMNS) form.elements[name].value = columns[name];
}

export function buildControls(given, change, choosePreset) {
  greeting = given;
  for (const select of form.querySelectorAll("[data-values]")) {
    const pairs = select.dataset.values.split(" ").map((pair) => pair.split("="));
    select.append(...pairs.map(([value, text]) => new Option(text ?? value, value)));
  }
  form.elements.activation.append(...greeting.activations.map((name) => new Option(name, name)));
  form.oninput = ({ target }) => { typedInto = target; };
  form.onchange = ({ target }) => {
    typedInto = null;
    if (COLUMNS.includes(target.name)) changeColumns(change);
    else if (target.name) change({ [target.name]: target.value });
  };
  form.onsubmit = (event) => event.preventDefault();
  byId("presets").append(...greeting.presets.map(({ name, title, settings }) =>
    element("button", { id: `preset-${name}`, onclick: () => choosePreset(settings) }, title)));
}

function showColumns(file) {
  byId("file-option").disabled = !file;
  for (const [name, columns] of Object.entries({ across: file?.numeric, up: file?.numeric, target: file?.columns })) {
    form.elements[name].replaceChildren(...(columns ?? []).map((column) => new Option(column, column)));
  }
}

function showStory(settings) {
  const matches = (preset) => Object.keys(settings).every((name) => name === "speed" || preset.settings[name] === settings[name]);
  const current = greeting.presets.find(matches);
  for (const preset of greeting.presets) byId(`preset-${preset.name}`).ariaPressed = preset === current;
  setText(byId("story"), current?.story ?? "Your own experiment. This page’s address holds its settings.");
  const chip = current && byId(`preset-${current.name}`);
  if (chip) byId("presets").scrollLeft = chip.offsetLeft - 40;
}

export function showSettings(settings, file) {
  showColumns(file);
  for (const [name, value] of Object.entries(settings)) {
    const control = form.elements[name];
    if (!control) continue;
    if (control.dataset.values && ![...control.options].some((option) => option.value === value)) {
      control.add(new Option(value, value));
    }
    const isBeingTyped = control === typedInto && control === document.activeElement;
    if (!isBeingTyped && control.value !== value) control.value = value;
    control.closest("label").hidden = !(APPLIES[name]?.(settings) ?? true);
  }
  showStory(settings);
}
