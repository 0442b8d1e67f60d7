// The filter, which narrows the collection, the search and the groups. `state.where` holds it as the server takes it.

import { Latest, get } from "./api.js";
import { byId, fill, html, icon } from "./dom.js";
import { change, isObject, isSame, state, watch } from "./model.js";
import { number } from "./wording.js";

const WORDS = {
  "=": "is", "!=": "is not", ">=": "is at least", ">": "is above", "<=": "is at most", "<": "is below", "^=": "starts with",
};
const TIMES = {
  words: { "=": "is in", "!=": "is not in", ">=": "is from", ">": "is after", "<=": "is up to", "<": "is before" },
  hint: "2026, or 2026-05-01",
};
const BUILT_IN = { folder: { words: { "=": "is", "!=": "is not" }, hint: "Its name or path" }, taken: TIMES, added: TIMES };

const [keys, choice, operators, values, typed, problem] =
  ["key", "choice", "operator", "value", "text", "error"].map((id) => byId(`filter-${id}`));
const loading = new Latest(), checking = new Latest();
/** What /api/metadata says of the chosen key. */
let known = { values: [] };

const isBuiltIn = (key) => Object.hasOwn(BUILT_IN, key) && !state.info.metadata_keys.includes(key);

const wordsFor = (key) => (isBuiltIn(key) ? BUILT_IN[key].words : WORDS);

const isBound = (operator) => /^[<>]/.test(operator);

/** One {key, operator, value} for each chip. */
const conditions = () =>
  Object.entries(state.where).flatMap(([key, wanted]) =>
    Object.entries(isObject(wanted) ? wanted : { "=": wanted }).flatMap(([operator, given]) =>
      [given].flat().map((value) => ({ key, operator, value }))));

function whereOf(chosen) {
  const grouped = (items, by, valueOf) =>
    Object.fromEntries(items.map((item) => [item[by], valueOf(items.filter((each) => each[by] === item[by]))]));
  return grouped(chosen, "key", (own) => {
    const wanted = grouped(own, "operator", (same) => same.map(({ value }) => value));
    return own.every(({ operator }) => operator === "=") ? wanted["="] : wanted;
  });
}

function choose(where) {
  keys.value = "";
  offerValues();
  keys.focus();
  change({ where, page: 1 });
}

function chip(condition) {
  const { key, operator, value } = condition;
  const label = operator === "=" ? `${key}: ${value}` : `${key} ${wordsFor(key)[operator] ?? operator} ${value}`;
  const onclick = () => choose(whereOf(conditions().filter((each) => !isSame(each, condition))));
  return html("li", {},
    html("button", { class: "chip", title: label, "aria-label": `Remove the filter ${label}`, onclick },
      html("bdi", { class: "clipped" }, label), icon("cross")));
}

function report(message = "") {
  problem.textContent = message.replace(/'([!<>^]?=|[<>])'/g, (_, operator) => `“${WORDS[operator]}”`);
  typed.ariaInvalid = Boolean(message);
}

/** The server tries it first, so that a filter that it refuses takes nothing off the screen. */
function add() {
  const key = keys.value, operator = operators.value;
  const value = (!typed.hidden && typed.value.trim()) || (values.hidden ? null : values.value);
  if (value === null) return report(`Type a value for ${key}.`);
  // An operator has one bound, but any number of values.
  const isReplaced = (old) => old.key === key && old.operator === operator && (isBound(operator) || old.value === value);
  const where = whereOf([...conditions().filter((old) => !isReplaced(old)), { key, operator, value }]);
  checking.run(
    (signal) => get("pictures", { count: 1, where: JSON.stringify(where) }, signal),
    () => choose(where),
    (error) => report(error.message.replace(/ To compare, write .*/s, " To compare, choose a test such as “is at least”.")));
}

function offerField() {
  const key = keys.value;
  values.hidden = !known.values.length || !["=", "!="].includes(operators.value);
  typed.hidden = !values.hidden && !known.more;
  typed.ariaLabel = values.hidden ? "Value to compare with" : "Another value";
  typed.placeholder = !values.hidden ? "Or type a value" : isBuiltIn(key) ? BUILT_IN[key].hint : `Such as ${known.values[0]?.value ?? 20}`;
}

function offerValues() {
  const key = keys.value;
  loading.cancel();
  checking.cancel();
  choice.hidden = true;
  typed.value = "";
  report();
  if (!key) return;
  loading.run(
    async (signal) => (isBuiltIn(key) ? { values: [] } : get("metadata", { key }, signal)),
    (answer) => {
      known = answer;
      fill(operators, Object.entries(wordsFor(key)).map(([operator, words]) => new Option(words, operator)));
      fill(values, known.values.map(({ value, count }) => new Option(`${value} (${number(count)})`, value)));
      offerField();
      choice.hidden = false;
    },
    (error) => report(error.message));
}

function offerKeys() {
  const chosen = keys.value, options = (names) => names.map((key) => new Option(key, key, false, key === chosen));
  fill(keys, keys.options[0], options(state.info.metadata_keys),
    html("optgroup", { label: "Of every file" }, options(Object.keys(BUILT_IN).filter(isBuiltIn))));
  if (keys.value !== chosen) offerValues();
}

function showChips() {
  fill(byId("filter-list"), conditions().map(chip));
  report();
}

export function startFilters() {
  byId("filters").hidden = false;
  keys.onchange = offerValues;
  operators.onchange = offerField;
  choice.oninput = () => report();
  choice.onsubmit = (event) => {
    event.preventDefault();
    add();
  };
  watch(["info"], offerKeys);
  watch(["where"], showChips);
  offerKeys();
  showChips();
}
