// What is searched for: a picture, its box, and the hits that were marked right or wrong.

import { clipped, extentOf } from "./pictures.js";

// A new search moves a hit's box a little. Boxes that overlap by this share of their union are the same place.
const SAME_PLACE = 0.3;

function overlap(a, b) {
  const area = (box) => Math.max(extentOf(box).width, 0) * Math.max(extentOf(box).height, 0);
  const shared = area(a.map((edge, n) => (n < 2 ? Math.max : Math.min)(edge, b[n])));
  return shared / (area(a) + area(b) - shared);
}

export const isMarkOf = (mark, hit) => mark.picture.id === hit.id && overlap(mark.box, clipped(hit.box, hit)) > SAME_PLACE;

class Query {
  picture = null;
  box = null;
  /** Each is {picture, box, right}. */
  marks = [];
  previous = null;
  #watchers = [];

  watch(watcher) {
    this.#watchers.push(watcher);
  }

  #change(changes) {
    Object.assign(this, changes);
    for (const watcher of this.#watchers) watcher();
  }

  /** Begins anew. The query so far becomes `previous`. */
  start(picture, box = null, marks = []) {
    const forgotten = this.previous?.picture;
    if (forgotten?.url && forgotten !== picture) URL.revokeObjectURL(forgotten.url);
    const previous = this.picture && { picture: this.picture, box: this.box, marks: this.marks };
    this.#change({ picture, box, marks, previous });
  }

  setBox(box) {
    this.#change({ box });
  }

  markOf(hit) {
    return this.marks.find((mark) => isMarkOf(mark, hit));
  }

  /** Marks a hit, or undoes the mark if it has that one already. */
  toggle(hit, right) {
    const old = this.markOf(hit), others = this.marks.filter((mark) => mark !== old);
    this.#change({ marks: old?.right === right ? others : [...others, { picture: hit, box: clipped(hit.box, hit), right }] });
  }

  unmark(...marks) {
    this.#change({ marks: this.marks.filter((mark) => !marks.includes(mark)) });
  }

  /** Only the first can be an upload, so the positive ones are in the order that a hit's `example` counts them. */
  get examples() {
    return [{ picture: this.picture, box: this.box, right: true }, ...this.marks];
  }

  /** The examples as the fields of a search. */
  get fields() {
    return this.examples.flatMap(({ picture: { id, upload }, box, right }) =>
      upload
        ? [["image", upload], ["box", box?.join(",") ?? ""]]
        : [[right ? "stored" : "stored_negative", JSON.stringify({ id, box })]]);
  }
}

export const query = new Query();
