// The buttons that a hit has, on its card and in its dialog.

import { html, icon, press } from "./dom.js";
import { toggle } from "./review.js";
import { searchOnward } from "./search.js";

// The second click of a double-click would undo the first, or land on a card of the new results.
const once = (act) => (event) => event.detail > 1 || act();

const rowOf = new WeakMap();

/** Brings the buttons up to date without making new ones, so that they keep the focus. */
export function updateActions(group, row) {
  const before = rowOf.get(group);
  rowOf.set(group, row);
  if (before && before.mark === row.mark) return group;
  press(group.querySelector(".right"), row.mark?.right === true);
  press(group.querySelector(".wrong"), row.mark?.right === false);
  return group;
}

export function hitActions(row) {
  const group = html("div", { class: "actions" },
    html("button", { class: "right", onclick: once(() => toggle(rowOf.get(group), true)) }, icon("right"), "Right"),
    html("button", { class: "wrong", onclick: once(() => toggle(rowOf.get(group), false)) }, icon("cross"), "Wrong"),
    html("button", { class: "onward", title: "Search for what is in this box", onclick: once(() => searchOnward(rowOf.get(group))) },
      icon("search"), "Search this"));
  return updateActions(group, row);
}
