// The answer to a search: the verdict, the matches and the guesses.

import { blank, byId, failure, fill, html, icon } from "./dom.js";
import { hitActions } from "./hit-actions.js";
import { openHit } from "./hit-dialog.js";
import { boxed, clipped, closeUp } from "./pictures.js";
import { isMarkOf } from "./query.js";
import { CHANGED, GUESSES, OWN_PICTURE, counted, nameOf, placeOf, titleOf, turnAdvice, verdict } from "./wording.js";

function show(title, summary, ...content) {
  byId("verdict").textContent = title;
  byId("summary").textContent = summary;
  byId("export-error").textContent = "";
  byId("exports").hidden = true;
  fill(byId("hits"), ...content).ariaBusy = false;
}

export function showSearching() {
  show("Searching…", "", html("ul", { class: "cards" }, Array.from({ length: 6 }, () => html("li", { class: "skeleton" }))));
  byId("hits").ariaBusy = true;
}

export const showSearchError = (error, retry) => show("The search failed", "", failure(error, retry));

function card(hit, rank, isOwn, open, searchOnward) {
  const box = clipped(hit.box, hit);
  return html("li", { class: `card ${hit.match ? "match" : "guess"}`, "aria-label": titleOf(hit) },
    html("button", { class: "view", "aria-label": `Open hit ${rank}, ${titleOf(hit)}`, onclick: open },
      boxed(hit, box), html("span", { class: "badge" }, String(rank)),
      placeOf(hit) && html("span", { class: "badge when" }, placeOf(hit))),
    html("div", { class: "row" },
      closeUp(hit, box),
      html("div", { class: "grows clipped" },
        html("bdi", { class: "name clipped", title: hit.id }, nameOf(hit)),
        isOwn && html("p", { class: "own soft" }, OWN_PICTURE),
        html("p", { class: "confidence" },
          "Confidence ", html("b", {}, hit.confidence.toFixed(2)),
          html("progress", { value: hit.confidence, "aria-hidden": true })))),
    hit.changed && html("p", { class: "row changed soft" }, CHANGED),
    hitActions(hit, searchOnward));
}

/** `examples` are those that this answer was searched with. `showMore` is there if more hits can be asked for. */
export function showHits({ hits, timings, missing, complete }, { examples, filtered, searchOnward, showMore }) {
  const matches = hits.filter((hit) => hit.match), guesses = hits.filter((hit) => !hit.match);
  const positives = examples.filter((example) => example.right);
  // A hit that was marked right has become an example, but the user still found it.
  const isOwn = (hit) => hit.is_query && !positives.slice(1).some((mark) => isMarkOf(mark, hit));
  const found = matches.filter((hit) => !isOwn(hit));
  const cardOf = (hit) => {
    const at = hits.indexOf(hit);
    return card(hit, at + 1, isOwn(hit), () => openHit(hits, at, positives, searchOnward), searchOnward);
  };
  const cards = (some) => html("ul", { class: "cards" }, some.map(cardOf));
  const seconds = Object.values(timings).reduce((sum, part) => sum + part, 0);
  const notes = hits.find((hit) => hit.notes?.turn !== undefined)?.notes;
  const counts = `${complete ? "" : "At least "}${counted(found.length, "match", "matches")} and ${counted(guesses.length, "guess", "guesses")}`;
  show(verdict(found, complete), `${counts} in ${seconds.toFixed(2)} s${hits.length ? ". Open a hit to see why." : "."}`,
    missing?.length && html("p", { id: "partial", class: "notice", role: "alert" },
      html("b", {}, "These results are partial."), ` No answer came from ${missing.join(", ")}.`),
    notes && html("p", { id: "turn", class: "notice" }, icon("turn"), turnAdvice(notes)),
    matches.length
      ? html("section", { id: "matches", "aria-label": "Matches" }, cards(matches))
      : blank("Nothing matched", html("p", {},
          `Try a tighter box, a sharper picture or another preset${filtered ? ", or remove a filter" : ""}.`)),
    guesses.length && html("section", { id: "guesses" }, html("h3", {}, "Guesses"), html("p", { class: "soft" }, GUESSES), cards(guesses)),
    !complete && (showMore
      ? html("button", { id: "more", onclick: showMore }, "Look for more matches")
      : html("p", { id: "cut", class: "notice" },
          "There are more matches than this server shows at once. Add a filter, or run gridsearch search with a larger --top.")));
  byId("exports").hidden = !hits.length || missing?.length > 0;
}
