// The chosen unit's weights, open to editing, and what the last step did to them.

import { unitName } from "./network.js";
import { byId, element, setText } from "./paint.js";

let shown = {};

const sourceName = (scene, layer, source) => source ? unitName(scene, layer, source - 1) : "bias";

function buildWeights(scene, layer, unit, ask) {
  const fields = Array.from({ length: 1 + scene.widths[layer] }, (_, source) => {
    const place = [layer, source, unit];
    const input = element("input", { type: "number", step: "any" });
    input.onfocus = () => ask({ type: "select", place });
    input.oninput = () => input.dataset.isEdited = "yes";
    input.onblur = () => delete input.dataset.isEdited;
    input.onchange = () => {
      delete input.dataset.isEdited;
      ask(input.value ? { type: "edit", place, value: input.value } : { type: "select", place });
    };
    const name = sourceName(scene, layer, source);
    return element("label", { title: name }, element("span", {}, name), input);
  });
  byId("weights").replaceChildren(...fields);
  setText(byId("weights-title"), `Weights into ${unitName(scene, layer + 1, unit)}`);
  shown = { scene, layer, unit, fields };
}

export function showWeights(scene, frame, ask) {
  const [layer, chosen, unit] = frame.selected;
  if (shown.scene !== scene || shown.layer !== layer || shown.unit !== unit) buildWeights(scene, layer, unit, ask);
  shown.fields.forEach((field, source) => {
    const input = field.lastChild;
    const weight = frame.weights[layer][source][unit];
    const text = String(Number(Math.abs(weight) < 1e4 ? weight.toFixed(4) : weight.toPrecision(3)));
    if (!input.dataset.isEdited && input.value !== text) input.value = text;
    field.classList.toggle("chosen", source === chosen && !scene.isPerceptron);
  });
}

function ruleTitle(scene, { rule, selected: [layer, source, unit] }) {
  if (!rule) return "The update rule";
  const [first, last] = [rule.rows[0] + 1, rule.rows.at(-1) + 1];
  const rows = first === last ? `row ${first}` : `rows ${first} to ${last}`;
  const owner = unitName(scene, layer + 1, unit);
  if (scene.isPerceptron) return `What ${rows} did to ${owner}`;
  return `What ${rows} did to ${source ? `the weight from ${sourceName(scene, layer, source)} to` : "the bias of"} ${owner}`;
}

export function showRule(scene, frame) {
  setText(byId("rule-title"), ruleTitle(scene, frame));
  byId("rule-hint").hidden = Boolean(frame.rule);
  byId("rule").replaceChildren(...(frame.rule?.lines ?? []).flatMap(({ name, formula, numbers, result }) => [
    element("dt", {}, name),
    element("dd", {},
      element("span", { className: "formula" }, `← ${formula}`),
      element("span", { className: "numbers" }, numbers && ` = ${numbers.replaceAll(" × ", "\u00a0×\u00a0")}`),
      " ",
      element("b", {}, `= ${result}`)),
  ]));
}
