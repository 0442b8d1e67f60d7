// The two figures that explain a hit: its matched points, and its grid's scores.

import { BoxFrame } from "./box-frame.js";
import { fill, html, svg } from "./dom.js";
import { around, clipped, extentOf } from "./pictures.js";
import { Viewer } from "./viewer.js";
import { counted, titleOf } from "./wording.js";

// More lines than this hide the pictures.
const MOST_LINES = 48;
// A cell narrower than this many screen pixels is too small for its number.
const LEAST_LABELLED = 22;

function framed(label, picture, box, closeUp) {
  const viewer = new Viewer({ label }), frame = new BoxFrame(viewer);
  viewer.show(picture, closeUp && box ? around(box, picture) : null);
  frame.show(box);
  return [viewer, frame];
}

/** A viewer of the hit, whose box follows corrections. */
function hitViewer(hit, { closeUp, follow }) {
  const [viewer, frame] = framed("The hit's picture", hit, hit.box, closeUp);
  follow(({ box }) => frame.show(box));
  return viewer;
}

/** Draws the pairs across two viewers, in screen pixels, wherever their ends are in view. */
function joinsBetween(viewers, pairs) {
  const joins = svg("svg", { class: "joins", role: "img", "aria-label": "Matched points" });
  // Coloured from top to bottom, so that each line can be followed.
  const coloured = pairs.toSorted((a, b) => a[1] - b[1])
    .map((pair, n) => ({ ends: [pair.slice(0, 2), pair.slice(2)], color: `hsl(${160 + (250 * n) / pairs.length} 100% 68%)` }));

  function draw() {
    const { left, top } = joins.getBoundingClientRect(), views = viewers.map((viewer) => viewer.view);
    const placed = (point, side) => {
      const { visible, toScreen } = views[side], [x, y] = toScreen(point);
      return point.every((at, n) => at >= visible[n] && at <= visible[n + 2]) && { cx: x - left, cy: y - top, r: 3 };
    };
    const seen = coloured.map(({ ends, color }) => ({ ends: ends.map(placed), color }));
    const whole = seen.filter(({ ends }) => ends.every(Boolean)), every = Math.ceil(whole.length / MOST_LINES);
    const joined = new Set(whole.filter((_, n) => n % every === 0));
    fill(joins, seen.map((pair) => {
      const [from, to] = pair.ends;
      return svg("g", { class: "pair", color: pair.color },
        joined.has(pair) && svg("line", { x1: from.cx, y1: from.cy, x2: to.cx, y2: to.cy }),
        pair.ends.map((end) => end && svg("circle", end)));
    }));
  }

  for (const viewer of viewers) viewer.onchange = draw;
  return joins;
}

export function matchedPoints(hit, context) {
  const { picture, box } = context.example, pairs = hit.pairs ?? [];
  const viewers = [framed("The example's picture", picture, box, true)[0], hitViewer(hit, context)];
  const source = picture.upload?.name ?? titleOf(picture);
  const caption = pairs.length
    ? `${counted(pairs.length, "point")} of ${source} matched here${pairs.length > MOST_LINES ? ". Lines join a sample of them" : ""}.`
    : "The search kept no matched points for this hit.";
  return [
    html("div", { class: "evidence paired" }, viewers.map((viewer) => viewer.element), joinsBetween(viewers, pairs)),
    html("figcaption", {}, caption),
  ];
}

export function scoreMap(hit, context) {
  const { cell, values } = hit.score_map ?? { values: [] }, viewer = hitViewer(hit, context);
  const [lowest, highest] = [Math.min, Math.max].map((pick) => values.flat().reduce((a, b) => pick(a, b), 0));
  const short = (value) => value.toFixed(highest - lowest < 1 ? 2 : Math.abs(value) < 10 ? 1 : 0).replace("-", "−");
  fill(viewer.overlay, values.flatMap((line, row) => line.flatMap((value, column) => {
    if (!value) return [];
    const place = extentOf(clipped([column, row, column + 1, row + 1].map((edge) => edge * cell), hit));
    // Each sign has its own scale, as the scores against are far smaller. The square root keeps weak cells visible.
    const strength = value > 0 ? 0.9 * Math.sqrt(value / highest) : 0.4 * Math.sqrt(value / lowest);
    const middle = { x: place.x + place.width / 2, y: place.y + place.height / 2, "font-size": 0.3 * Math.min(cell, ...hit.size) };
    return [
      svg("rect", { class: `cell ${value > 0 ? "for" : "against"}`, ...place, "fill-opacity": strength },
        svg("title", {}, value.toPrecision(3))),
      /[1-9]/.test(short(value)) && svg("text", { class: "value", ...middle }, short(value)),
    ];
  })));
  const figure = html("div", { class: "evidence scores" }, viewer.element);
  viewer.onchange = () => figure.classList.toggle("numbered", cell * viewer.view.scale >= LEAST_LABELLED);
  const caption = hit.score_map
    ? [html("span", { class: "legend" }, `Against ${short(lowest)}`, html("i"), `${short(highest)} For`),
       "Each cell of the grid speaks for or against the object."]
    : "This search has no score map for the picture.";
  return [figure, html("figcaption", {}, caption)];
}
