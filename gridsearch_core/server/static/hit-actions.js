// The buttons that a hit has, on its card and in its dialog.

import { html, icon, press } from "./dom.js";
import { query } from "./query.js";

const hitOf = new WeakMap();

function showMark(group) {
  const right = query.markOf(hitOf.get(group))?.right;
  press(group.querySelector(".right"), right === true);
  press(group.querySelector(".wrong"), right === false);
}

export function hitActions(hit, searchOnward) {
  const group = html("div", { class: "actions" },
    html("button", { class: "right", onclick: () => query.toggle(hit, true) }, icon("right"), "Right"),
    html("button", { class: "wrong", onclick: () => query.toggle(hit, false) }, icon("cross"), "Wrong"),
    html("button", { class: "onward", title: "Search for what is in this box", onclick: () => searchOnward(hit) },
      icon("search"), "Search this"));
  hitOf.set(group, hit);
  showMark(group);
  return group;
}

query.watch(() => document.querySelectorAll(".actions").forEach(showMark));
