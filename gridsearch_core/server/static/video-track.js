// A video's indexed frames, and where the object is in them.

import { getQuery, post } from "./api.js";
import { state } from "./model.js";
import { exampleFields } from "./search.js";

const FRAMES_AT_ONCE = 24;
// Times are rounded to this in ids.
export const TICK = 0.001;

/** Taken from the preview's URL, since only the server can encode every name. */
export const encodedVideo = ({ preview }) => preview.match(/id=([^&]*)%23/)[1];

let last = {};

/** In order of time, each with its `time` and `until`. Those of the last video are remembered. */
export async function framesOf(hit, signal) {
  const key = `${state.info.commit} ${hit.video}`, frames = [];
  if (last.key === key) return last.frames;
  for (let total = 1; frames.length < total; ) {
    const query = `video=${encodedVideo(hit)}&start=${frames.length}&count=${state.info.limits.listed}`;
    const listing = await getQuery("pictures", query, signal);
    frames.push(...listing.pictures);
    total = listing.total;
  }
  if (!frames.length) throw new Error("This video is no longer in the index.");
  last = { key, frames };
  return frames;
}

const touch = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];

/** A hit has the box of its best frame only. Those of the other frames are searched for just before they are shown. */
export class Track {
  #boxes = new Map();
  #asked = new Set();
  #step;
  #search;

  /** `hits` are the video's appearances, each with its `box`. `onchange` is called when more boxes are known. */
  constructor(frames, hits, example, signal, onchange) {
    this.frames = frames;
    this.#step = frames.reduce((least, { time, until }) => Math.min(least, until - time), Infinity);
    for (const { id, box } of hits) if (!this.#boxes.has(id)) this.#boxes.set(id, box);
    this.#search = async (some) => {
      const appears = ({ time }) => hits.some(({ start, end }) => start <= time && time < end);
      const ids = some.filter((frame) => appears(frame) && !this.#boxes.has(frame.id)).map(({ id }) => id);
      if (!ids.length || !example) return;
      const answer = await (await post("search", [...fieldsOf(example), ["ids", JSON.stringify(ids)]], signal)).json();
      for (const { id, match, box } of answer.hits) if (match && !this.#boxes.has(id)) this.#boxes.set(id, box);
      onchange();
    };
  }

  /** The number of the last frame that starts by this time. */
  frameAt(time) {
    return Math.max(this.frames.findLastIndex((frame) => frame.time <= time + TICK), 0);
  }

  /** Null where the object was not found. A box that moves glides to its place in the next frame. */
  boxAt(time) {
    const at = this.frameAt(time), frame = this.frames[at], box = this.#boxes.get(frame.id);
    for (const ahead of [0, FRAMES_AT_ONCE / 2]) this.#fetch(Math.floor((at + ahead) / FRAMES_AT_ONCE));
    if (!box || time + TICK < frame.time || time > frame.until) return null;
    // A frame that stands for a long time was seen to be still until one step before its end.
    const next = this.#boxes.get(this.frames[at + 1]?.id), share = Math.max(1 - (frame.until - time) / this.#step, 0);
    return next && touch(box, next) ? box.map((edge, n) => edge + share * (next[n] - edge)) : box;
  }

  #fetch(block) {
    if (this.#asked.has(block)) return;
    this.#asked.add(block);
    // Without these boxes the video still plays, and the best frame still has its own.
    this.#search(this.frames.slice(block * FRAMES_AT_ONCE, (block + 1) * FRAMES_AT_ONCE)).catch(() => {});
  }
}

function fieldsOf(example) {
  const { mirror, config } = state.searched.options;
  const options = Object.entries({ mirror, config, min_confidence: state.threshold }).filter(([, value]) => value || value === 0);
  return [...options, ...exampleFields(example)];
}
