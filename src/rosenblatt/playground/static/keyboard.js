// The shortcuts. None is a part of a number, and none acts while the user types in a box.

import { byId } from "./paint.js";
import { startsANumber } from "./weights.js";

const BUTTONS = { p: "play", r: "row", e: "epoch", x: "reset" };

/** `typeWeight` moves the focus to a box, in time for the key to land there. */
export function offerShortcuts(typeWeight) {
  onkeydown = (event) => {
    const key = event.key.toLowerCase();
    if (event.target.closest("input, dialog") || event.isComposing || event.altKey) return;
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z") return;
      event.preventDefault();
      byId(event.shiftKey ? "redo" : "undo").click();
    } else if (event.target.closest("select")) return;
    else if (startsANumber(key)) typeWeight();
    else if (Object.hasOwn(BUTTONS, key)) byId(BUTTONS[key]).click();
  };
}
