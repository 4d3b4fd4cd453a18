// What the last step did to the chosen weight.

import { sourceName, unitName } from "./network.js";
import { byId, element, setText } from "./paint.js";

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
  setText(byId("rule-note"), frame.rule?.note ?? "");
  byId("rule").replaceChildren(...(frame.rule?.lines ?? []).flatMap(({ name, formula, numbers, result }) => [
    element("dt", {}, name),
    element("dd", {},
      element("span", { className: "formula" }, `← ${formula}`),
      element("span", { className: "numbers" }, numbers && ` = ${numbers.replaceAll(" × ", "\u00a0×\u00a0")}`),
      " ",
      element("b", {}, `= ${result}`)),
  ]));
}
