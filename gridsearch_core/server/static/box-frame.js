// A box on a viewer, and the tool that draws, moves and resizes it. Boxes are in the picture's pixels.

import { place } from "./detail.js";
import { html } from "./dom.js";
import { distance, pointOf } from "./gestures.js";
import { clipped } from "./pictures.js";
import { ARROWS } from "./viewer.js";

// A drag shorter than this many screen pixels is a slip of the hand.
const LEAST_DRAW = 5;
const LEAST_MOVE = 2;
// Of the part of the picture that is in view.
const KEY_STEP = 1 / 50;

const hasArea = ([x0, y0, x1, y1]) => x1 > x0 && y1 > y0;

export class BoxFrame {
  element = html("div", { class: "frame" }, ["nw", "ne", "sw", "se"].map((edges) => html("i", { "data-edges": edges })));
  #viewer;
  #onChange;
  #onDrag;
  #box = null;

  /** `onChange(box)` hears of a finished change, and `onDrag(box)` of each step towards it. */
  constructor(viewer, onChange = null, onDrag = null) {
    [this.#viewer, this.#onChange, this.#onDrag] = [viewer, onChange, onDrag];
    viewer.plane.append(this.element);
  }

  show(box) {
    this.#box = box;
    this.#draw(box);
  }

  #draw(box) {
    this.element.hidden = !box;
    if (box) place(this.element, box, this.#viewer.picture);
  }

  #fitted(box) {
    return clipped(box.map(Math.round), this.#viewer.picture);
  }

  #between([ax, ay], [bx, by]) {
    return this.#fitted([Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)]);
  }

  /** Stops at the picture's edge, and keeps its size. */
  #moved(shift) {
    const box = this.#fitted(this.#box), { size } = this.#viewer.picture;
    const allowed = shift.map((by, n) => Math.min(Math.max(Math.round(by), -box[n]), size[n] - box[n + 2]));
    return box.map((edge, n) => edge + allowed[n % 2]);
  }

  /** What a drag on this element, from this point, makes of each later point. */
  #gesture(target, start) {
    if (!this.element.contains(target)) return (point) => this.#between(start, point);
    const shift = (point) => point.map((at, n) => at - start[n]), { edges } = target.dataset;
    if (!edges) return (point) => this.#moved(shift(point));
    // A small box has its handles beside it, so the corner follows the pointer's motion and not its place.
    const held = [edges.includes("w") ? 0 : 2, edges.includes("n") ? 1 : 3], box = this.#box;
    return (point) => this.#between(held.map((n) => box[(n + 2) % 4]), shift(point).map((by, n) => box[held[n]] + by));
  }

  grab(down) {
    // The event's own target is whatever a browser guesses that a finger meant.
    const start = pointOf(down), target = document.elementFromPoint(...start);
    const least = this.element.contains(target) ? LEAST_MOVE : LEAST_DRAW;
    const boxAt = this.#gesture(target, this.#viewer.view.toPicture(start));
    const preview = (box) => {
      this.#draw(box);
      this.#onDrag?.(box);
    };
    let dragged = null;
    return {
      move: (point) => {
        const next = boxAt(this.#viewer.view.toPicture(point));
        if ((dragged || distance(start, point) >= least) && hasArea(next)) preview((dragged = next));
      },
      finish: () => dragged && this.#onChange(dragged),
      cancel: () => dragged && preview(this.#box),
    };
  }

  key({ key, shiftKey }) {
    if (key === "Delete" || key === "Backspace") this.#onChange(null);
    else if (key in ARROWS) this.#nudge(ARROWS[key], shiftKey);
    else return false;
    return true;
  }

  #nudge(arrow, resizing) {
    const seen = this.#fitted(this.#viewer.view.visible), span = [seen[2] - seen[0], seen[3] - seen[1]], box = this.#box;
    const shift = arrow.map((sign, n) => sign * Math.ceil(KEY_STEP * span[n]));
    let next;
    if (!box) next = this.#fitted([0.25, 0.25, 0.75, 0.75].map((share, n) => seen[n % 2] + share * span[n % 2]));
    else if (resizing) next = this.#fitted([box[0], box[1], box[2] + shift[0], box[3] + shift[1]]);
    else next = this.#moved(shift);
    if (!hasArea(next)) return;
    this.#viewer.reveal(resizing ? next.slice(2) : [(next[0] + next[2]) / 2, (next[1] + next[3]) / 2]);
    this.#onChange(next);
  }
}
