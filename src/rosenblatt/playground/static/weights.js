// The chosen unit's weights, open to editing.

import { sourceName, unitName } from "./network.js";
import { byId, element, setText } from "./paint.js";

const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
let shown = {};

/** Books and this page write a minus as −, and East Asian keyboards have wide digits. */
const plain = (text) => text.normalize("NFKC").replace(/[−–—]/g, "-").trim();

export const startsANumber = (key) => /^[-+.\d]$/.test(plain(key));

function weightBox(place, { select, edit, complain, redraw }) {
  const input = element("input", { autocomplete: "off", spellcheck: false, onblur: redraw });
  input.onfocus = () => {
    input.select();
    select(place);
  };
  input.oninput = () => NUMBER.test(plain(input.value)) && edit(place, plain(input.value));
  input.onchange = () => {
    if (input.value && !NUMBER.test(plain(input.value))) complain(`“${input.value}” is not a number, such as −0.5.`);
    else if (input === document.activeElement) input.select();
  };
  return input;
}

function buildWeights(scene, layer, unit, actions) {
  const fields = Array.from({ length: 1 + scene.widths[layer] }, (_, source) => {
    const name = sourceName(scene, layer, source);
    return element("label", { title: name }, element("span", {}, name), weightBox([layer, source, unit], actions));
  });
  byId("weights").replaceChildren(...fields);
  setText(byId("weights-title"), `Weights into ${unitName(scene, layer + 1, unit)}`);
  shown = { scene, layer, unit, fields };
}

export function showWeights(scene, frame, actions) {
  const [layer, chosen, unit] = frame.selected;
  if (shown.scene !== scene || shown.layer !== layer || shown.unit !== unit) buildWeights(scene, layer, unit, actions);
  shown.fields.forEach((field, source) => {
    const input = field.lastChild;
    const weight = frame.weights[layer][source][unit];
    const text = String(Number(Math.abs(weight) < 1e4 ? weight.toFixed(4) : weight.toPrecision(3)));
    if (input !== document.activeElement && input.value !== text) input.value = text;
    field.classList.toggle("chosen", source === chosen);
  });
}

export const enterChosenWeight = () => byId("weights").querySelector(".chosen input").focus();
