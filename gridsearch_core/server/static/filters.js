// The metadata filter, which narrows both the collection and the search.

import { Latest, get } from "./api.js";
import { byId, fill, html, icon } from "./dom.js";
import { number } from "./wording.js";

const [keys, choice, values, typed, problem] = ["key", "choice", "value", "text", "error"].map((id) => byId(`filter-${id}`));
const loading = new Latest();
/** Each is {key, value}. */
let chosen = [];
let onChange;

export const isFiltered = () => chosen.length > 0;

/** As JSON: a picture needs one of the values for every key. */
export function where() {
  const valuesOf = (key) => chosen.filter((each) => each.key === key).map((each) => each.value);
  return JSON.stringify(Object.fromEntries(chosen.map(({ key }) => [key, valuesOf(key)])));
}

function chip(filter) {
  const label = `${filter.key}: ${filter.value}`, onclick = () => choose(chosen.filter((each) => each !== filter));
  return html("li", {},
    html("button", { class: "chip", "aria-label": `Remove the filter ${label}`, onclick },
      html("bdi", { class: "clipped" }, label), icon("cross")));
}

function choose(filters) {
  chosen = filters;
  fill(byId("filter-list"), chosen.map(chip));
  keys.value = "";
  offerValues();
  keys.focus();
  onChange();
}

function add(value) {
  const key = keys.value;
  choose([...chosen.filter((each) => each.key !== key || each.value !== value), { key, value }]);
}

function offerValues() {
  loading.cancel();
  choice.hidden = true;
  problem.textContent = typed.value = "";
  if (!keys.value) return;
  loading.run(
    (signal) => get("metadata", { key: keys.value }, signal),
    (answer) => {
      fill(values, answer.values.map(({ value, count }) => new Option(`${value} (${number(count)})`, value)));
      choice.hidden = false;
      typed.hidden = !answer.more;
    },
    (error) => (problem.textContent = error.message));
}

export function startFilters(metadataKeys, changed) {
  onChange = changed;
  byId("filters").hidden = !metadataKeys.length;
  keys.append(...metadataKeys.map((key) => new Option(key, key)));
  keys.onchange = offerValues;
  choice.onsubmit = (event) => {
    event.preventDefault();
    add(typed.value || values.value);
  };
}
