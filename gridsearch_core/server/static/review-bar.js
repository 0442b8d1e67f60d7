// The tools for reviewing: the threshold, accepting at once, undo, the keys and the exports.

import { post } from "./api.js";
import { placeOfCard } from "./cards.js";
import { byId, save } from "./dom.js";
import { change, state, watch } from "./model.js";
import { focusCard } from "./results.js";
import { ROWS, accept, canUndo, decide, rows, undo } from "./review.js";
import { nameOf, number } from "./wording.js";

// The engine's own.
const THRESHOLD = 0.5;
const EXPORT_NAMES = { csv: "hits.csv", coco: "hits.coco.json" };

const slider = byId("threshold");

const above = () => rows().filter((row) => row.match && !row.kept && !row.isOwn);

function render() {
  const level = state.threshold ?? THRESHOLD, matches = above(), open = matches.filter((row) => !row.mark).length;
  slider.value = level;
  byId("threshold-count").textContent = `${level.toFixed(2)} · ${number(matches.length)} above`;
  byId("accept").textContent = open ? `Accept ${number(open)} above` : "Accept all above";
  byId("accept").disabled = !open;
  byId("undo").disabled = !canUndo();
  byId("export-error").textContent = "";
}

const exported = ({ id, rank, preview, box, match, confidence, score, mark, start, end, is_query, changed }) =>
  ({ id, rank, preview, box, match, confidence, score, start, end, is_query, changed, verdict: mark ? "right" : null, corrected: Boolean(mark?.corrected) });

async function exportAs(format) {
  const hits = new File([JSON.stringify(rows().filter((row) => row.rank).map(exported))], "hits.json");
  const fields = [["hits", hits], ["format", format], ["query", state.picture.upload?.name ?? nameOf(state.picture)]];
  byId("export-error").textContent = "";
  try {
    save(await (await post("export", fields)).blob(), EXPORT_NAMES[format]);
  } catch (error) {
    byId("export-error").textContent = error.message;
  }
}

/** The card that has the focus, or else the first that is in view. */
function cardAtHand() {
  const ceiling = Math.max(byId("review").getBoundingClientRect().bottom, 0);
  const isInView = (card) => card.getBoundingClientRect().bottom > ceiling && card.getBoundingClientRect().top < innerHeight;
  const focused = document.activeElement.closest(".card");
  return focused && isInView(focused) ? focused : [...byId("hits").querySelectorAll(".card")].find(isInView);
}

/** The nearest card in the line above or below. */
function beside(card, down) {
  const cards = [...byId("hits").querySelectorAll(".card")], at = cards.indexOf(card);
  const onward = down ? cards.slice(at + 1) : cards.slice(0, at).reverse();
  const top = onward.find((each) => each.offsetTop !== card.offsetTop)?.offsetTop;
  const line = onward.filter((each) => each.offsetTop === top);
  return cards.indexOf(line.find((each) => each.offsetLeft === card.offsetLeft) ?? line.at(down ? -1 : 0));
}

function review(event) {
  const key = event.key.toLowerCase(), isOpen = state.hit !== null, dialog = event.target.closest("dialog");
  const isTyping = event.target.matches("select, textarea, input:not([type=checkbox], [type=range])");
  if (state.view !== "results" || isTyping || event.defaultPrevented || event.altKey || (dialog && dialog.id !== "hit")) return;
  const goTo = (at) => (isOpen ? rows()[at] && change({ hit: at }) : focusCard(at));
  if (event.ctrlKey || event.metaKey ? key === "z" && !event.shiftKey : key === "u") {
    const before = rows(), mark = undo();
    if (mark) goTo(Math.max(...[before, rows()].map((some) => some.findIndex((row) => row.mark === mark))));
    return event.preventDefault();
  }
  const card = !isOpen && cardAtHand(), at = isOpen ? state.hit : placeOfCard(card), row = rows()[at];
  if (!row || event.ctrlKey || event.metaKey) return;
  const hasFocus = card && card.contains(event.target);
  if (key === "r" || key === "w") {
    decide(row, key === "r");
    goTo(Math.min(at + 1, rows().length - 1));
  } else if (key === "a") accept(rows().slice(0, at + 1));
  else if (isOpen || event.target === slider) return;
  else if (key === "arrowright" || key === "arrowleft") goTo(at + (hasFocus ? (key === "arrowright" ? 1 : -1) : 0));
  else if (hasFocus && (key === "arrowdown" || key === "arrowup")) goTo(beside(card, key === "arrowdown"));
  else return;
  event.preventDefault();
}

export function startReviewBar() {
  watch(ROWS, render);
  slider.oninput = () => change({ threshold: slider.valueAsNumber === THRESHOLD ? null : slider.valueAsNumber });
  for (const [id, act] of [["accept", () => accept(above())], ["undo", undo]]) {
    byId(id).onclick = () => {
      act();
      // A disabled button would swallow the keys.
      if (byId(id).disabled) byId("verdict").focus({ preventScroll: true });
    };
  }
  for (const button of byId("exports").children) button.onclick = () => exportAs(button.value);
  addEventListener("keydown", review);
}
