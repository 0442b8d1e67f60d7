// Drawing, moving and resizing the query's box, by pointer, by keys or as text. Boxes are in the picture's pixels.

import { byId, fill } from "./dom.js";
import { LARGE, clipped, image, sourceOf, wholeOf } from "./pictures.js";
import { query } from "./query.js";
import { boxText } from "./wording.js";

// A drag shorter than this many screen pixels is a slip of the hand.
const LEAST_DRAG = 5;
const KEY_STEP = 1 / 50;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const [canvas, frame, text] = ["canvas", "box", "box-text"].map(byId);
let shown = null;

function draw(box) {
  frame.hidden = byId("clear-box").disabled = !box;
  text.value = box ? boxText(box) : "";
  text.setCustomValidity("");
  const [left, top, right, bottom] = (box ?? wholeOf(query.picture)).map((edge, n) => (100 * edge) / query.picture.size[n % 2]);
  canvas.style.setProperty("--inset", `${top}% ${100 - right}% ${100 - bottom}% ${left}%`);
}

const hasArea = ([x0, y0, x1, y1]) => x1 > x0 && y1 > y0;

const fitted = (box) => clipped(box.map(Math.round), query.picture);

const between = ([ax, ay], [bx, by]) => fitted([Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)]);

/** Stops at the picture's edge, and keeps its size. */
function moved(box, shift) {
  const allowed = shift.map((by, n) => Math.min(Math.max(by, -box[n]), query.picture.size[n] - box[n + 2]));
  return fitted(box.map((edge, n) => edge + allowed[n % 2]));
}

function pointOf({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [((clientX - left) / width) * query.picture.size[0], ((clientY - top) / height) * query.picture.size[1]];
}

/** What a drag that starts with this event makes of each later point. */
function gesture(down) {
  const { box } = query, start = pointOf(down), edges = down.target.dataset.edges;
  if (down.target === frame) return ([x, y]) => moved(box, [x - start[0], y - start[1]]);
  const anchor = edges ? [box[edges.includes("w") ? 2 : 0], box[edges.includes("n") ? 3 : 1]] : start;
  return (point) => between(anchor, point);
}

function drag(down) {
  if (down.button !== 0 || !down.isPrimary) return;
  const boxAt = gesture(down);
  let box = query.box;
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = (event) => {
    if (!event.isPrimary) return;
    const far = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) >= LEAST_DRAG;
    const next = boxAt(pointOf(event));
    if ((far || box !== query.box) && hasArea(next)) draw((box = next));
  };
  canvas.onlostpointercapture = () => {
    canvas.onpointermove = null;
    query.setBox(box);
  };
}

function nudge(arrow, resizing) {
  const { box, picture: { size } } = query;
  if (!box) return query.setBox(fitted([0.25, 0.25, 0.75, 0.75].map((share, n) => share * size[n % 2])));
  const shift = arrow.map((sign, n) => sign * Math.ceil(KEY_STEP * size[n]));
  const next = resizing ? fitted([box[0], box[1], box[2] + shift[0], box[3] + shift[1]]) : moved(box, shift);
  if (hasArea(next)) query.setBox(next);
}

function readText() {
  if (!text.value.trim()) return query.setBox(null);
  const edges = text.value.trim().split(/[\s,]+/).map(Number);
  if (edges.length === 4 && hasArea(fitted(edges))) return query.setBox(fitted(edges));
  text.setCustomValidity(`A box is x0,y0,x1,y1 within ${query.picture.size.join(" × ")} pixels.`);
  text.reportValidity();
}

function render() {
  if (query.picture !== shown) {
    shown = query.picture;
    canvas.style.setProperty("--ratio", shown.size[0] / shown.size[1]);
    fill(byId("canvas-picture"), image(sourceOf(shown, LARGE)));
  }
  draw(query.box);
}

export function startBoxEditor(search) {
  const large = byId("large");
  query.watch(render);
  canvas.onpointerdown = drag;
  // Despite touch-action, Chromium takes a quick drag for a fling, and swallows the next tap to stop it.
  canvas.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
  canvas.onkeydown = (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) nudge(ARROWS[event.key], event.shiftKey);
    else if (event.key === "Delete" || event.key === "Backspace") query.setBox(null);
    else if (event.key === "Enter") large.open ? large.close() : search();
    else return;
    event.preventDefault();
  };
  text.onchange = readText;
  byId("clear-box").onclick = () => {
    query.setBox(null);
    canvas.focus();
  };
  byId("enlarge").onclick = () => {
    large.append(byId("editor"));
    large.showModal();
    canvas.focus();
  };
  large.onclose = () => byId("editor-home").append(byId("editor"));
}
