// The answer to a search: the verdict, the matches and the guesses.

import { cardOf } from "./cards.js";
import { blank, byId, failure, fill, html, icon } from "./dom.js";
import { isGone } from "./marked-pictures.js";
import { state, watch } from "./model.js";
import { extentOf, wholeOf } from "./pictures.js";
import { ROWS, isAccepted, rows } from "./review.js";
import { fetchMore, hasMore, isStale, placeAmong, retry, search } from "./search.js";
import { counted, distinctNames, turnAdvice, verdict } from "./wording.js";

const CARDS_AT_ONCE = 96;
// In pixels. A shorter side than this leaves room for hardly any features.
const LEAST_SIDE = 32;

const [hits, more] = ["hits", "more"].map(byId);
const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore(), { rootMargin: "600px" });
let drawn = CARDS_AT_ONCE;
/** The card that gets the focus when a click has brought more. */
let awaited = null;
/** The rows that the cards were last drawn from. */
let listed = [];

function head(title, summary, ...notices) {
  for (const [id, text] of [["verdict", title], ["summary", summary]]) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
  fill(byId("notices"), ...notices);
}

/** Moves only the cards that are out of place, so that the others keep the focus. */
function list(id, cards) {
  const parent = byId(id).querySelector(".cards"), wanted = new Set(cards);
  byId(id).hidden = !cards.length;
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  for (const card of cards) {
    if (card === next) next = next.nextSibling;
    else parent.insertBefore(card, next);
  }
}

const notice = (id, ...content) => html("p", { id, class: "notice" }, ...content);

/** The heading and the advice, if the query is too small to be found. */
function tooSmall() {
  const { box } = state.searched, { width, height } = extentOf(box ?? wholeOf(state.picture));
  if (Math.min(width, height) >= LEAST_SIDE) return null;
  const advice = box ? "Draw it around more of the object, or use a larger picture of it." : "Use a larger picture of the object.";
  return [`The ${box ? "box" : "picture"} is too small`, `It is ${Math.round(width)} × ${Math.round(height)} pixels. ${advice}`];
}

function nothingMatched() {
  const filtered = Object.keys(state.searched.where).length ? ", or remove a filter" : "";
  const lowered = state.answer.hits.some((hit) => hit.match) && "Lower the threshold, or undo a mark.";
  return blank("Nothing matched", html("p", {}, lowered || `Try a tighter box, a sharper picture or another preset${filtered}.`));
}

function showWaiting() {
  const { failure: error } = state, small = error?.status === 400 && tooSmall();
  if (small) head(...small);
  else if (error) head("The search failed", "", failure(error, retry));
  else head("Searching…", "", html("ul", { class: "cards" }, Array.from({ length: 6 }, () => html("li", { class: "skeleton" }))));
  for (const id of ["matches", "kept", "guesses"]) list(id, []);
}

function showAnswer() {
  const { hits: given, timings, missing, complete, quick } = state.answer, all = rows();
  const found = all.filter((row) => isAccepted(row) && !row.isOwn), wrong = all.filter((row) => !row.rank).length;
  const guesses = all.filter((row) => !row.match && !row.mark).length;
  const isWhole = complete !== false && !(hasMore() && all.every((row) => row.match || row.kept));
  const seconds = Object.values(timings).reduce((sum, part) => sum + part, 0);
  const counts = `${isWhole ? "" : "At least "}${counted(found.length, "match", "matches")} and ${counted(guesses, "guess", "guesses")}`;
  const summary = `${quick ? "Quick results: " : ""}${counts} in ${seconds.toFixed(2)} s.${wrong ? ` ${counted(wrong, "wrong hit")} left out.` : ""}`;
  const notes = given.find((hit) => hit.notes?.turn !== undefined)?.notes, small = !found.length && tooSmall();
  const gone = state.marks.filter((mark) => isGone(mark.picture)).length;
  head(...(small || [quick && !found.length ? "No match yet" : verdict(found, isWhole), summary]),
    state.failure && failure(state.failure, retry),
    missing?.length && html("p", { id: "partial", class: "notice", role: "alert" },
      html("b", {}, "These results are partial."), ` No answer came from ${missing.join(", ")}.`),
    gone && notice("gone", `Left out: ${counted(gone, "mark")} on pictures that the index no longer has, or has replaced.`),
    notes && notice("turn", icon("turn"), turnAdvice(notes)),
    !small && !quick && !all.some((row) => row.match || isAccepted(row)) && nothingMatched());

  const shown = all.slice(0, drawn), names = distinctNames(all);
  const sections = Object.groupBy(shown, (row) => (row.kept ? "kept" : row.match ? "matches" : "guesses"));
  for (const id of ["matches", "kept", "guesses"]) list(id, (sections[id] ?? []).map((row) => cardOf(row, names.get(row))));
  more.hidden = shown.length === all.length && (quick || !hasMore());
  more.textContent = isLoadingMore() ? "Looking…" : complete ? "Show more" : "Look for more matches";
  byId("cut").hidden = quick || !more.hidden || (complete !== false && given.length < state.info.limits.top);
  // A limit that the user typed is lifted only by a click.
  if (!more.hidden && !state.failure && (shown.length < all.length || !state.searched.options.top)) nearEnd.observe(more);
}

const isLoadingMore = () => state.answer.wanted !== state.wanted && !state.failure;

function render() {
  const focused = hits.contains(document.activeElement) && document.activeElement;
  const was = focused && [...hits.querySelectorAll(".card")].indexOf(focused.closest(".card"));
  const moved = focused && listed[was] ? placeAmong(rows(), listed[was]) : -1, at = moved < 0 ? was : moved;
  listed = rows();
  nearEnd.disconnect();
  more.hidden = byId("cut").hidden = true;
  byId("to-results").disabled = !state.searched;
  byId("review").hidden = !rows().length;
  byId("exports").hidden = !rows().length || state.answer.missing?.length > 0;
  hits.ariaBusy = Boolean(state.searched) && !state.answer && !state.failure;
  if (!state.answer) [drawn, awaited] = [CARDS_AT_ONCE, null];
  if (state.answer) showAnswer();
  else showWaiting();
  // A card that was moved or made anew has lost the focus.
  if (focused && focused !== document.activeElement) {
    (focused.isConnected ? focused : hits.querySelectorAll(".card .view")[at])?.focus({ preventScroll: true });
  }
  if (awaited !== null && awaited < Math.min(drawn, rows().length)) {
    focusCard(awaited);
    awaited = null;
  }
}

function showLooking() {
  const { done, total } = state.looking ?? {}, bar = byId("looking").querySelector("progress");
  byId("looking").hidden = !state.looking;
  if (total) bar.value = done / total;
  else bar.removeAttribute("value");
}

function showStale() {
  byId("stale").hidden = !hits.classList.toggle("stale", isStale());
}

function showMore() {
  if (!state.answer) return;
  if (drawn < rows().length) {
    drawn += CARDS_AT_ONCE;
    render();
  } else if (hasMore() && !isLoadingMore() && !state.answer.quick) fetchMore();
}

export function focusCard(at) {
  if (!rows()[at]) return;
  if (at >= drawn) {
    drawn = at + CARDS_AT_ONCE;
    render();
  }
  const card = hits.querySelectorAll(".card")[at];
  card.querySelector(".view").focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

export function startResults() {
  watch([...ROWS, "searched", "failure", "wanted"], render);
  watch(["box", "where", "options", "searched"], showStale);
  watch(["looking"], showLooking);
  byId("renew").onclick = search;
  more.onclick = () => {
    awaited = hits.querySelectorAll(".card").length;
    showMore();
  };
}
