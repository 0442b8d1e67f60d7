// One hit at full size, with the evidence for it.

import { byId, fill, html, press } from "./dom.js";
import { matchedPoints, scoreMap } from "./evidence.js";
import { hitActions } from "./hit-actions.js";
import { CHANGED, boxText, titleOf } from "./wording.js";

const dialog = byId("hit");
let showsScores = false;

function facts(hit) {
  const rows = [
    ["Score", hit.score.toFixed(2)], ["Box", boxText(hit.box)], ["Size", hit.size.join(" × ")],
    ...Object.entries(hit.notes ?? {}), ...Object.entries(hit.metadata), ["Id", hit.id],
    ...(hit.changed ? [["File", CHANGED]] : []),
  ];
  return rows.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, html("bdi", {}, [value].flat().join(", ")))));
}

/** `positives` are the examples that the hits' `example` counts. */
export function openHit(hits, at, positives, searchOnward) {
  function drawEvidence() {
    const hit = hits[at], zoomed = byId("zoom").checked;
    press(byId("show-points"), !showsScores);
    press(byId("show-scores"), showsScores);
    fill(byId("evidence"), showsScores ? scoreMap(hit, zoomed) : matchedPoints(hit, positives[hit.example], zoomed));
  }

  function step(by) {
    at = (at + by + hits.length) % hits.length;
    const hit = hits[at], hadFocus = byId("hit-actions").contains(document.activeElement);
    dialog.className = hit.match ? "match" : "guess";
    byId("hit-name").textContent = titleOf(hit);
    fill(byId("hit-verdict"), html("b", {}, hit.match ? "Match" : "Guess"),
      ` · confidence ${hit.confidence.toFixed(2)} · ${at + 1} of ${hits.length}`);
    fill(byId("hit-actions"), hitActions(hit, searchOnward));
    fill(byId("facts"), facts(hit));
    drawEvidence();
    if (hadFocus) byId("hit-actions").querySelector("button").focus();
  }

  for (const [id, scores] of [["show-points", false], ["show-scores", true]]) {
    byId(id).onclick = () => {
      showsScores = scores;
      drawEvidence();
    };
  }
  byId("zoom").onchange = drawEvidence;
  byId("hit-before").onclick = () => step(-1);
  byId("hit-after").onclick = () => step(1);
  dialog.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight") step(key === "ArrowLeft" ? -1 : 1);
  };
  step(0);
  dialog.showModal();
}
