// The settings: in the form, in the presets, and in the page's address.

import { byId, element, setText } from "./paint.js";

const form = byId("settings");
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

let greeting;

export const settingsInAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function buildControls(given, change, choosePreset) {
  greeting = given;
  for (const select of form.querySelectorAll("[data-values]")) {
    const pairs = select.dataset.values.split(" ").map((pair) => pair.split("="));
    select.append(...pairs.map(([value, text]) => new Option(text ?? value, value)));
  }
  form.elements.activation.append(...greeting.activations.map((name) => new Option(name, name)));
  form.onchange = ({ target }) => target.name && change({ [target.name]: target.value });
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
    control.value = value;
    control.closest("label").hidden = !(APPLIES[name]?.(settings) ?? true);
  }
  showStory(settings);
  const changed = Object.entries(settings).filter(([name, value]) => name === "data" || value !== greeting.defaults[name]);
  history.replaceState(null, "", `#${String(new URLSearchParams(changed)).replaceAll("%2C", ",")}`);
}
