// The two figures that explain a hit: its matched points, and its grid's scores.

import { html, isNarrow, svg } from "./dom.js";
import { backdrop, clipped, extentOf, outline, viewBoxOf, wholeOf } from "./pictures.js";
import { counted, titleOf } from "./wording.js";

// More lines than this hide the pictures.
const MOST_LINES = 48;
// With more columns than this in view, a cell is too small for its number.
const MOST_LABELLED_COLUMNS = 24;

/** The box with some of its surroundings. */
function around(box, picture) {
  const { width, height } = extentOf(box), margin = 0.25 * Math.max(width, height);
  return clipped(box.map((edge, n) => edge + (n < 2 ? -margin : margin)), picture);
}

/** Fits a region of a picture into a slot of the figure. `place` maps the picture's points to the figure's. */
function panel(picture, box, region, slot, overlay = []) {
  const from = extentOf(region), to = extentOf(slot), zoom = Math.min(to.width / from.width, to.height / from.height);
  const width = from.width * zoom, height = from.height * zoom;
  const x = to.x + (to.width - width) / 2, y = to.y + (to.height - height) / 2;
  return {
    element: svg("svg", { x, y, width, height, viewBox: viewBoxOf(region) }, backdrop(picture), overlay, box && outline(box)),
    place: (px, py) => [x + (px - from.x) * zoom, y + (py - from.y) * zoom],
  };
}

const regionOf = (hit, zoomed) => (zoomed ? around(hit.box, hit) : wholeOf(hit));

export function matchedPoints(hit, { picture, box }, zoomed) {
  const [whole, first, second] = isNarrow()
    ? [[0, 0, 500, 660], [10, 10, 490, 240], [10, 270, 490, 650]]
    : [[0, 0, 1100, 520], [20, 60, 360, 460], [400, 16, 1084, 504]];
  const left = panel(picture, box, box ? around(box, picture) : wholeOf(picture), first);
  const right = panel(hit, hit.box, regionOf(hit, zoomed), second);
  // Coloured from top to bottom, so that each line can be followed.
  const pairs = (hit.pairs ?? []).toSorted((a, b) => a[1] - b[1]), every = Math.ceil(pairs.length / MOST_LINES);
  const joins = pairs.map(([qx, qy, x, y], n) => {
    const [x1, y1] = left.place(qx, qy), [x2, y2] = right.place(x, y);
    return svg("g", { class: "pair", color: `hsl(${160 + (250 * n) / pairs.length} 100% 68%)` },
      n % every === 0 && svg("line", { x1, y1, x2, y2 }),
      svg("circle", { cx: x1, cy: y1, r: 3 }), svg("circle", { cx: x2, cy: y2, r: 3 }));
  });
  const source = picture.upload?.name ?? titleOf(picture);
  const caption = pairs.length
    ? `${counted(pairs.length, "point")} of ${source} matched here${every > 1 ? ". Lines join a sample of them" : ""}.`
    : "The search kept no matched points for this hit.";
  return [
    svg("svg", { viewBox: viewBoxOf(whole), role: "img", "aria-label": "Matched points" }, left.element, right.element, joins),
    html("figcaption", {}, caption),
  ];
}

export function scoreMap(hit, zoomed) {
  const { cell, values } = hit.score_map ?? { values: [] }, region = regionOf(hit, zoomed);
  const [lowest, highest] = [Math.min, Math.max].map((pick) => values.flat().reduce((a, b) => pick(a, b), 0));
  const labelled = Math.max(extentOf(region).width, extentOf(region).height) / cell <= MOST_LABELLED_COLUMNS;
  const short = (value) => value.toFixed(highest - lowest < 1 ? 2 : Math.abs(value) < 10 ? 1 : 0).replace("-", "−");
  const cells = values.flatMap((line, row) => line.flatMap((value, column) => {
    if (!value) return [];
    const place = extentOf(clipped([column, row, column + 1, row + 1].map((edge) => edge * cell), hit));
    // Each sign has its own scale, as the scores against are far smaller. The square root keeps weak cells visible.
    const strength = value > 0 ? 0.9 * Math.sqrt(value / highest) : 0.4 * Math.sqrt(value / lowest);
    const middle = { x: place.x + place.width / 2, y: place.y + place.height / 2, "font-size": 0.3 * Math.min(cell, ...hit.size) };
    return [
      svg("rect", { class: `cell ${value > 0 ? "for" : "against"}`, ...place, "fill-opacity": strength },
        svg("title", {}, value.toPrecision(3))),
      labelled && /[1-9]/.test(short(value)) && svg("text", { class: "value", ...middle }, short(value)),
    ];
  }));
  const caption = hit.score_map
    ? [html("span", { class: "legend" }, `Against ${short(lowest)}`, html("i"), `${short(highest)} For`),
       "Each cell of the grid speaks for or against the object."]
    : "This search has no score map for the picture.";
  const [width, height] = isNarrow() ? [500, 500] : [1100, 520];
  const { element } = panel(hit, hit.box, region, [16, 16, width - 16, height - 16], cells);
  return [
    svg("svg", { class: "scores", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Score map" }, element),
    html("figcaption", {}, caption),
  ];
}
