// One picture laid over another: a slider between the two, and their differences.

import { post } from "./api.js";
import { blank, failure, fill, html, svg } from "./dom.js";
import { around, extentOf, viewBoxOf } from "./pictures.js";
import { number, titleOf } from "./wording.js";

const MOST_OUTLINED = 20;

const stored = ({ id }, box = null) => JSON.stringify({ id, box });

const nameIn = (picture) => html("bdi", {}, picture.upload?.name ?? titleOf(picture));

function layers({ base, warped, differences, box, changes }, first, second) {
  const slide = ({ target }) => view.style.setProperty("--split", `${target.value}%`);
  const places = ["No place differs", "One place differs"][changes.length] ?? `${number(changes.length)} places differ`;
  const view = html("div", { class: "layered" },
    html("figure", {},
      html("div", { class: "layers" },
        html("img", { src: base, alt: "The second picture" }),
        html("img", { src: warped, alt: "The first picture, laid over the second" }),
        html("input", { type: "range", step: 0.5, "aria-label": "How much of the first picture is shown", oninput: slide }),
        html("div", { class: "divider" })),
      html("figcaption", {}, html("p", {}, "Drag the line. On its left is ", nameIn(first), ", fitted to ", nameIn(second), "."))),
    html("figure", {},
      html("div", { class: "layers" },
        html("img", { src: differences, alt: "The differences in red" }),
        svg("svg", { viewBox: viewBoxOf(box), preserveAspectRatio: "none", "aria-hidden": true },
          changes.slice(0, MOST_OUTLINED).map((change) => svg("rect", { class: "change", ...extentOf(change) })))),
      html("figcaption", {}, `${places} clearly, apart from size, sharpness and exposure.`)));
  view.style.setProperty("--aspect", extentOf(box).width / extentOf(box).height);
  return view;
}

/** Each side is {picture, box}. With no `transform` from the first to the second, the server looks for one near the second's box. */
export function overlayOf(first, second, transform = null, signal = null) {
  const view = html("div", { class: "overlay" }), { picture, box } = first;
  const fields = [
    ...(picture.upload ? [["a", picture.upload], ["box", box?.join(",") ?? ""]] : [["stored_a", stored(picture, box)]]),
    ...(transform
      ? [["stored_b", stored(second.picture)], ["transform", JSON.stringify(transform)]]
      : [["stored_b", stored(second.picture, around(second.box, second.picture))], ["mirror", true]]),
  ];

  async function load() {
    fill(view, blank("Laying one over the other…")).ariaBusy = true;
    try {
      const { overlay } = await (await post("overlay", fields, signal)).json();
      fill(view, overlay
        ? layers(overlay, picture, second.picture)
        : blank("These two cannot be lined up", html("p", {}, "They share too few points.")));
    } catch (error) {
      fill(view, failure(error, load));
    }
    view.ariaBusy = false;
  }

  load();
  return view;
}

/** A person who corrects a box disagrees with its transform. */
export const hitOverlay = (hit, example, signal) =>
  overlayOf(example, { picture: hit, box: hit.box }, !hit.mark?.corrected && hit.transform, signal);
