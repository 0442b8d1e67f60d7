// One hit at full size, in one of several views.

import { correction } from "./correction.js";
import { byId, fill, html, press } from "./dom.js";
import { matchedPoints, scoreMap } from "./evidence.js";
import { hitActions } from "./hit-actions.js";
import { CORRECTING, addHitView, viewsOf } from "./hit-views.js";
import { change, declare, isSame, state, watch } from "./model.js";
import { hitOverlay } from "./overlay.js";
import { documentView } from "./pages.js";
import { ROWS, rows } from "./review.js";
import { exampleOf } from "./search.js";
import { CHANGED, boxText, number, titleOf } from "./wording.js";

const VIEWS = [
  { label: "Matched points", show: matchedPoints, zooms: true },
  { label: "Score map", show: scoreMap, zooms: true },
  { label: "Overlay", show: (hit, { example, signal }) => hitOverlay(hit, example, signal), fits: (hit) => !hit.kept },
  { label: "Pages", show: documentView, fits: (hit) => hit.page },
  { label: CORRECTING, show: correction, zooms: true },
];
const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

declare("tab", "");
declare("closeUp", false);

const dialog = byId("hit");
/** What the figure was drawn from, and who wants to hear of the hit's changes. */
let drawn = null;

function facts(hit) {
  const entries = [
    ...(hit.kept ? [] : [["Score", hit.score.toFixed(2)]]),
    [hit.mark?.corrected ? "Corrected box" : "Box", boxText(hit.box)], ["Size", hit.size.join(" × ")],
    ...Object.entries(hit.notes ?? {}), ...Object.entries(hit.metadata), ["Id", hit.id],
    ...(hit.changed ? [["File", CHANGED]] : []),
  ];
  return entries.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, html("bdi", {}, [value].flat().join(", ")))));
}

/** Replaces the children. If the focus was among them, it goes to the button in the same place, or else to the element. */
function refill(element, children) {
  const buttons = () => [...element.querySelectorAll(":scope > button, .actions button")];
  const hadFocus = element.contains(document.activeElement), at = buttons().indexOf(document.activeElement);
  fill(element, children);
  if (hadFocus) (buttons()[at] ?? element).focus({ preventScroll: true });
}

function drawFigure(hit) {
  const views = viewsOf(hit), view = views.find(({ label }) => label === state.tab) ?? views[0];
  const key = [view.label, state.closeUp, hit.id, hit.preview, state.hit, view.zooms || hit.box];
  if (drawn?.answer === state.answer && isSame(drawn.key, key)) return drawn.listener?.(hit);
  drawn?.life.abort();
  drawn = { key, answer: state.answer, life: new AbortController() };
  refill(byId("hit-views"), views.map((each) => {
    const tab = html("button", { onclick: () => change({ tab: each.label }) }, each.label);
    press(tab, each === view);
    return tab;
  }));
  byId("close-up").checked = state.closeUp;
  byId("close-up").disabled = !view.zooms;
  const follow = (listener) => (drawn.listener = listener);
  const context = { example: exampleOf(hit), box: hit.box, closeUp: state.closeUp, follow, signal: drawn.life.signal };
  refill(byId("evidence"), view.show(hit, context));
}

function render() {
  const all = state.hit === null ? [] : rows(), hit = all[state.hit];
  if (!hit) {
    drawn?.life.abort();
    drawn = null;
    dialog.close();
    fill(byId("evidence"));
    // A hit that has gone for good must not hold the keys, or open again when another takes its place.
    if (state.answer?.wanted === state.wanted) change({ hit: null });
    return;
  }
  if (!dialog.open) dialog.showModal();
  dialog.className = hit.match ? "match" : "guess";
  byId("hit-name").textContent = byId("hit-name").title = titleOf(hit);
  fill(byId("hit-verdict"), html("b", {}, hit.match ? "Match" : "Guess"),
    !hit.kept && ` · confidence ${hit.confidence.toFixed(2)}`, ` · ${number(state.hit + 1)} of ${number(all.length)}`);
  refill(byId("hit-actions"), hitActions(hit));
  fill(byId("facts"), facts(hit));
  drawFigure(hit);
}

function step(by) {
  const { length } = rows();
  change({ hit: (state.hit + by + length) % length });
}

export function startHitDialog() {
  VIEWS.forEach(addHitView);
  watch(["hit", "tab", "closeUp", ...ROWS], render);
  byId("close-up").onchange = ({ target }) => change({ closeUp: target.checked });
  byId("hit-before").onclick = () => step(-1);
  byId("hit-after").onclick = () => step(1);
  // Only a dialog that the user closed forgets its hit: after a reload, the hit waits for its row.
  dialog.onclose = () => drawn && !dialog.open && change({ hit: null });
  dialog.onkeydown = (event) => {
    const isTaken = event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey;
    if (event.key in STEPS && !isTaken && !event.target.matches("input:not([type=checkbox]), select, video")) step(STEPS[event.key]);
  };
}
