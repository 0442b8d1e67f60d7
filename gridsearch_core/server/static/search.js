// Starting a query, and keeping the answer in step with what was searched.

import { Latest, post, quietly } from "./api.js";
import { byId, isNarrow } from "./dom.js";
import { CORRECTING } from "./hit-views.js";
import { checkPictures, isGone, noteVersions } from "./marked-pictures.js";
import { change, declare, isBox, isObject, isOptions, isSame, state, watch } from "./model.js";
import { MARKS, paired, rows } from "./review.js";
import { PICTURE } from "./upload-store.js";

// Of each kind. The engine takes 100, but each costs about as much as a search of its own.
const MOST_EXAMPLES = 20;
const REMEMBERED_ANSWERS = 8;
// The server gives this many with the matches.
const FIRST_GUESSES = 20;
const LEAST_MORE = 48;
const PROGRESS_MS = 300;

const QUESTION = ["picture", "searched", "wanted"];

const packSearch = (searched) => ({ ...searched, examples: MARKS.pack(searched.examples) });

declare("picture", null, PICTURE);
// What the results answer: {box, where, options} as they were then, and the `examples` taken from the marks.
declare("searched", null, {
  isValid: (searched) =>
    isObject(searched) && (searched.box === null || isBox(searched.box)) && isObject(searched.where) &&
    isOptions(searched.options) && MARKS.isValid(searched.examples),
  pack: packSearch,
  unpack: (searched) => ({ ...searched, examples: MARKS.unpack(searched.examples) }),
});
// How many hits scrolling has asked for.
declare("wanted", 0, { isValid: (count) => Number.isInteger(count) && count >= 0 });

const form = byId("option-form");
const searching = new Latest();
/** The latest answers, so that Back and Forward need not wait. */
const answers = new Map();
/** An answer that waits for the open hit to be left, and whether the index changed during a slow search. */
let held = null, isOutdated = false;

const asked = ({ box, where, options }) => ({ box, where, options });

/** Whether the results answer something else than the page now asks. */
export const isStale = () => Boolean(state.searched) && !isSame(asked(state), asked(state.searched));

/** The marks that a search learns from: first those that were made one by one, the latest first, and then the least sure. */
export function examples() {
  const marks = state.marks.filter((mark) => !isGone(mark.picture));
  const bulk = marks.filter((mark) => mark.bulk).sort((a, b) => a.picture.confidence - b.picture.confidence);
  const preferred = [...marks.filter((mark) => !mark.bulk).reverse(), ...bulk];
  const chosen = new Set([true, false].flatMap((right) =>
    preferred.filter((mark) => mark.right === right).slice(0, MOST_EXAMPLES)));
  return marks.filter((mark) => chosen.has(mark)).map(({ picture, box, corrected = box, right }) => ({ picture, box: corrected, right }));
}

/** The {picture, box} from which a hit's matched points start. */
export const exampleOf = (row) => state.answer.positives[row.example ?? 0];

/** The form's fields for searching with one example. */
export const exampleFields = ({ picture: { id, upload }, box }) =>
  (upload ? [["image", upload], ["box", box?.join(",") ?? ""]] : [["stored", JSON.stringify({ id, box })]]);

async function ask({ picture, searched: { box, where, options, examples }, marks, wanted }, more, signal) {
  await checkPictures(examples.map((example) => example.picture));
  const used = examples.filter((example) => !isGone(example.picture));
  const top = options.top ?? (wanted && Math.min(wanted, state.info.limits.top));
  const fields = [
    ...exampleFields({ picture, box }),
    ...used.map(({ picture: { id }, box, right }) => [right ? "stored" : "stored_negative", JSON.stringify({ id, box })]),
    ...Object.entries({ ...options, ...(top && { top }), all: !options.top, where: JSON.stringify(where), details: true, ...more }),
  ];
  const answer = await (await post("search", fields, signal)).json();
  noteVersions(answer.hits);
  // By now, only the marked pictures that are not among the hits cost a request.
  await checkPictures(marks.map((mark) => mark.picture));
  return { ...answer, positives: [{ picture, box }, ...used.filter((example) => example.right)], wanted };
}

/** Asks with the slow rerankers, and keeps `looking` up to date meanwhile. */
async function lookAgain(work, signal) {
  const ticket = crypto.getRandomValues(new Uint32Array(4)).join("-");
  let isRunning = true;
  async function follow() {
    const looking = await quietly("progress", { ticket }).catch(() => null);
    if (!isRunning || signal.aborted) return;
    if (looking?.total) change({ looking });
    setTimeout(follow, PROGRESS_MS);
  }
  change({ looking: { done: 0, total: 0 } });
  setTimeout(follow, PROGRESS_MS);
  try {
    return { ...(await ask(work, { ticket }, signal)), isSlow: true };
  } finally {
    isRunning = false;
  }
}

/** Shows any quick results on the way, unless better ones are on the screen already. */
async function finalAnswer(work, signal) {
  if (!work.answer?.isSlow) {
    const answer = await ask(work, { quick: true }, signal);
    if (!answer.quick || signal.aborted) return answer;
    show(answer);
  }
  return lookAgain(work, signal);
}

/** Where `others` have the hit of a row from an earlier answer, or -1. Its box may have moved. */
export function placeAmong(others, row) {
  const [same] = paired([{ picture: row, box: row.found }], others).keys();
  const tests = [(other) => row.mark && other.mark === row.mark, (other) => other === same, (other) => other.id === row.id];
  return tests.map((test) => others.findIndex(test)).find((at) => at >= 0) ?? -1;
}

/** An open hit stays open, wherever the new answer has it. One of the quick results is not taken from under the user. */
function show(answer) {
  const open = rows()[state.hit], at = open && placeAmong(rows({ ...state, answer }), open);
  held = open && state.answer.quick && answer.isSlow && (at < 0 || state.tab === CORRECTING) ? answer : null;
  if (held) return;
  const top = state.answer?.quick && scrollY;
  change({ answer, failure: null, looking: null, ...(open && { hit: at < 0 ? null : at }) });
  // All cards are new, so the browser would hold on to a section that may have moved.
  if (top) scrollTo({ top, behavior: "instant" });
  if (isOutdated) load(new Set(["commit"]), {});
}

function load(changed, { restoring }) {
  const { picture, searched, wanted } = state;
  if (changed.has("commit")) answers.clear();
  // An index that keeps changing would never let a slow search end.
  isOutdated = Boolean(state.looking) && !QUESTION.some((name) => changed.has(name));
  if (isOutdated) return;
  searching.cancel();
  held = null;
  change({ looking: null });
  if (!picture || !searched) return;
  const key = JSON.stringify([picture.key ?? picture.id, packSearch(searched), wanted]);
  if (restoring && answers.has(key)) return show(answers.get(key));
  searching.run(
    (signal) => finalAnswer({ ...state }, signal),
    (answer) => {
      answers.delete(key);
      answers.set(key, answer);
      if (answers.size > REMEMBERED_ANSWERS) answers.delete(answers.keys().next().value);
      show(answer);
    },
    // Without the query's picture, the old hits are no answer any more.
    (failure) => change({ failure, looking: null, ...(failure.status === 404 && { answer: null }) }));
}

/** Asks for the same again. The hits that are there stay meanwhile. */
export const retry = () => change({ searched: { ...state.searched }, failure: null });

function run(changes = {}) {
  const old = state.searched, searched = { ...asked(state), examples: examples() };
  const how = old && !isSame(packSearch(old), packSearch(searched)) ? { step: true, leaving: asked(old) } : {};
  change({ ...changes, searched, wanted: 0, answer: null, failure: null, hit: null }, how);
}

function goToResults() {
  byId("verdict").focus({ preventScroll: true });
  (isNarrow() ? document.querySelector("main") : document.body).scrollIntoView();
}

/** Searches, and takes the user to the results. */
export function search() {
  if (!state.picture || !byId("box-text").reportValidity()) return;
  byId("options").open ||= !form.checkValidity();
  if (!form.reportValidity()) return;
  run({ view: "results" });
  goToResults();
}

function start(picture, box, changes) {
  const leaving = { hit: null, ...(state.searched && state.view === "collection" && { view: "results" }) };
  const fresh = { marks: [], searched: null, wanted: 0, threshold: null, hit: null, answer: null, failure: null };
  change({ picture, box, ...fresh, ...changes }, { step: true, leaving });
}

/** Makes this the query. Back returns to the one before. */
export function begin(picture, box = null) {
  const isSamePicture = state.picture && (picture.key ?? picture.id) === (state.picture.key ?? state.picture.id);
  const isUntouched = isSamePicture && !state.searched && !state.marks.length && isSame(box, state.box);
  if (!isUntouched) start(picture, box, { view: "collection" });
}

export function searchOnward({ box, ...row }) {
  const { score, confidence, match, start: _, end, ...picture } = PICTURE.pack(row), whole = box.map(Math.round);
  start(PICTURE.unpack(picture), whole, { view: "results", searched: { ...asked(state), box: whole, examples: [] } });
  goToResults();
}

/** Whether the server has, or may have, hits beyond those that it gave. */
export function hasMore() {
  const { answer: { hits, complete, wanted }, searched: { options }, info } = state;
  if (options.top) return !complete;
  const guesses = hits.filter((hit) => !hit.match).length;
  return hits.length < info.limits.top && (wanted ? hits.length >= wanted : guesses >= FIRST_GUESSES);
}

export function fetchMore() {
  const { top, ...options } = state.searched.options, count = state.answer.hits.length;
  if (top) change({ options, searched: { ...state.searched, options } }, { step: true });
  else change({ wanted: Math.min(count + Math.max(count, LEAST_MORE), state.info.limits.top) });
}

function showOptions() {
  for (const field of form.elements) {
    if (field.type === "checkbox") field.checked = field.name in state.options;
    else field.value = state.options[field.name] ?? "";
  }
}

function readOptions() {
  if (!form.reportValidity()) return;
  const options = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  if (!isSame(options, state.options)) change({ options });
}

export function startSearch() {
  const { presets, limits } = state.info;
  form.elements.config.append(...presets.map((name) => new Option(name, name)));
  form.elements.top.max = limits.top;
  form.onchange = readOptions;
  byId("options").open = !isNarrow();
  byId("search").onclick = search;
  watch(["options"], showOptions);
  watch([...QUESTION, "commit"], load);
  watch(["hit", "tab"], () => held && show(held));
  watch(["where", "options"], (_, { restoring }) => {
    if (!restoring && isStale() && byId("box-text").validity.valid) run();
  });
}
