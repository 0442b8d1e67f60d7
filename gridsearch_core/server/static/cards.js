// A hit's card. It is made once and then updated, so that a mark among a thousand cards costs little.

import { fill, html, nameLabel } from "./dom.js";
import { hitActions, updateActions } from "./hit-actions.js";
import { change } from "./model.js";
import { boxed, closeUp } from "./pictures.js";
import { rows } from "./review.js";
import { CHANGED, OWN_PICTURE, placeOf, titleOf } from "./wording.js";

const cards = new WeakMap(), sources = new WeakMap();

/** Where `rows` has the hit of this card. */
export const placeOfCard = (card) => rows().findIndex(({ source }) => source === sources.get(card));

function create(row, name) {
  const badge = html("span", { class: "badge" }), small = html("span"), actions = hitActions(row);
  const view = html("button", { class: "view", onclick: ({ detail }) => detail > 1 || change({ hit: placeOfCard(element) }) });
  const own = html("p", { class: "own soft" }, OWN_PICTURE), corrected = html("p", { class: "corrected soft" }, "Box corrected");
  const label = nameLabel(name), notes = html("div");
  label.classList.add("name");
  label.title = row.id;
  const element = html("li", { "aria-label": titleOf(row) }, view,
    html("div", { class: "row" }, small,
      html("div", { class: "grows" }, label, notes,
        html("p", { class: "confidence" },
          "Confidence ", html("b", {}, row.confidence.toFixed(2)), html("progress", { value: row.confidence, "aria-hidden": true })))),
    row.changed && html("p", { class: "row changed soft" }, CHANGED),
    actions);
  const drawn = {}, differs = (part, ...values) => drawn[part] !== (drawn[part] = String(values));
  sources.set(element, row.source);

  return (now) => {
    if (differs("picture", now.preview, now.box)) {
      fill(view, boxed(now, now.box), badge, placeOf(now) && html("span", { class: "badge when" }, placeOf(now)));
      fill(small, closeUp(now, now.box));
    }
    if (differs("rank", now.rank)) {
      badge.textContent = now.rank ?? "Left out";
      view.ariaLabel = `Open ${now.rank ? `hit ${now.rank}` : "the wrong hit"}, ${titleOf(now)}`;
    }
    if (differs("verdict", now.match, now.mark?.right, now.mark?.corrected, now.isOwn)) {
      element.className = `card ${now.match ? "match" : "guess"}`;
      element.dataset.verdict = now.mark ? (now.mark.right ? "right" : "wrong") : "";
      fill(notes, now.isOwn && own, now.mark?.corrected && corrected);
    }
    updateActions(actions, now);
    return element;
  };
}

export function cardOf(row, name) {
  if (!cards.has(row.source)) cards.set(row.source, create(row, name));
  return cards.get(row.source)(row);
}
