// The user's verdicts, and the hits as the screen and the exports show them.

import { isGone } from "./marked-pictures.js";
import { change, declare, isBox, isObject, state, watch } from "./model.js";
import { clipped, extentOf, wholeOf } from "./pictures.js";
import { STORED } from "./upload-store.js";

// A new search moves a hit's box a little. Boxes that overlap by this share of their union are the same place.
const SAME_PLACE = 0.3;

/** What `rows` depends on. */
export const ROWS = ["answer", "marks", "threshold"];

// A mark is {picture, box, right}. It may have a `corrected` box, be one of a `bulk` that was accepted at once, and be
// `crowded`: in a video that shows the object elsewhere at the same time.
export const MARKS = {
  isValid: (marks) => Array.isArray(marks) && marks.every((mark) =>
    isObject(mark) && STORED.isValid(mark.picture) && isBox(mark.box) && typeof mark.right === "boolean" &&
    (mark.corrected === undefined || isBox(mark.corrected))),
  pack: (marks) => marks.map((mark) => ({ ...mark, picture: STORED.pack(mark.picture) })),
  unpack: (marks) => marks.map((mark) => ({ ...mark, picture: STORED.unpack(mark.picture) })),
};

declare("marks", [], MARKS);

function overlap(a, b) {
  const area = (box) => Math.max(extentOf(box).width, 0) * Math.max(extentOf(box).height, 0);
  const shared = area(a.map((edge, n) => (n < 2 ? Math.max : Math.min)(edge, b[n])));
  return shared && shared / (area(a) + area(b) - shared);
}

const sourceKey = (picture) => picture.video ?? picture.id;

const spans = ({ time, start = time, end = time }, moment) => start <= moment && moment <= end;

const areAtOnce = (a, b) => spans(a, b.time) || spans(b, a.time);

/** Above 0 if the mark is of this hit of its picture or video. An appearance stays the same when its best frame changes. */
function fit({ picture, box, corrected = box, crowded }, hit) {
  const found = clipped(hit.box, hit), shared = Math.max(overlap(box, found), overlap(corrected, found));
  if (picture.id === hit.id) return shared > SAME_PLACE || String(box) === String(found) ? 2 + shared : 0;
  return areAtOnce(picture, hit) && (shared || !crowded) ? 1 + shared : 0;
}

/** From each hit to its mark. Neither is used twice, and the closest pairs go first. */
export function paired(marks, hits) {
  const near = Map.groupBy(hits, sourceKey), markOf = new Map(), used = new Set();
  const pairs = marks.flatMap((mark) => (near.get(sourceKey(mark.picture)) ?? []).map((hit) => [fit(mark, hit), mark, hit]));
  for (const [, mark, hit] of pairs.filter(([closeness]) => closeness).sort((a, b) => b[0] - a[0])) {
    if (markOf.has(hit) || used.has(mark)) continue;
    markOf.set(hit, mark);
    used.add(mark);
  }
  return markOf;
}

function rowOf(hit, mark, threshold, kept = false) {
  const found = clipped(kept ? mark.box : hit.box, hit);
  const match = threshold === null ? hit.match : hit.confidence >= threshold;
  const row = { ...hit, source: hit, mark, match, found, box: mark?.corrected ?? found, kept };
  if (kept) return { ...row, pairs: null, score_map: null, example: undefined, is_query: false };
  if (!mark?.corrected || mark.picture.id === hit.id) return row;
  // A corrected box belongs to the frame on which it was drawn.
  const { id, time, preview } = mark.picture;
  return { ...row, id, time, preview, found: mark.box, pairs: null, score_map: null };
}

/** The hits that only show an example again. One that was marked right has become an example, but the user still found it. */
function ownHits({ hits, positives: [{ picture, box }, ...marked] }) {
  const taught = paired(marked, hits), itself = paired([{ picture, box: box ?? wholeOf(picture) }], hits);
  return new Set(hits.filter((hit) => hit.is_query && (itself.has(hit) || !taught.has(hit))));
}

function arrange(answer, everyMark, threshold) {
  if (!answer) return [];
  const { hits } = answer, marks = everyMark.filter((mark) => !isGone(mark.picture));
  const markOf = paired(marks, hits), placed = new Set(markOf.values());
  const found = hits.map((hit) => rowOf(hit, markOf.get(hit), threshold));
  const kept = marks.filter((mark) => !placed.has(mark)).map((mark) => rowOf(mark.picture, mark, threshold, true));
  const all = [...found.filter((row) => row.match), ...kept, ...found.filter((row) => !row.match)];
  const own = ownHits(answer);
  let rank = 0;
  for (const row of all) Object.assign(row, { rank: row.mark?.right === false ? null : ++rank, isOwn: own.has(row.source) });
  return all;
}

let arranged = { from: [], rows: [] };

/** The matches, the marked hits that this search did not return, and the guesses. A wrong one has no `rank`,
 * and one that `isOwn` is the query's own picture, which no count includes. */
export function rows(work = state) {
  const from = ROWS.map((name) => work[name]);
  if (from.some((value, n) => value !== arranged.from[n])) arranged = { from, rows: arrange(...from) };
  return arranged.rows;
}

/** The verdict that counts: the person's, or else the engine's. */
export const isAccepted = (row) => row.mark?.right ?? row.match;

/** Earlier values of `marks`. */
let past = [];

watch(["picture", "marks"], (changed, { restoring }) => {
  if (restoring || changed.has("picture")) past = [];
});

export const canUndo = () => past.length > 0;

function setMarks(marks) {
  past.push(state.marks);
  change({ marks });
}

/** Returns a mark that this brought back, changed or took away. */
export function undo() {
  if (!canUndo()) return;
  const [now, before] = [state.marks, past.pop()].map((marks) => new Set(marks));
  change({ marks: [...before] });
  return [...now].find((mark) => !before.has(mark)) ?? [...before].find((mark) => !now.has(mark));
}

function markFor(row, verdict) {
  const { source, mark, found, pairs, score_map, ...picture } = row;
  if (row.kept) return { picture: source, box: found, ...(mark.crowded && { crowded: true }), ...verdict };
  const crowded = row.video && state.answer.hits.some((hit) => hit !== source && hit.video === row.video && areAtOnce(hit, row));
  return { picture: { ...picture, match: source.match }, box: found, ...(crowded && { crowded }), ...verdict };
}

/** The row as it is now, since a button may have been made before its mark. */
const current = (row) => rows().find(({ source }) => source === row.source) ?? row;

function put(row, verdict) {
  const mark = markFor(row, verdict);
  setMarks(row.mark ? state.marks.map((each) => (each === row.mark ? mark : each)) : [...state.marks, mark]);
}

export function unmark(marks) {
  const dropped = new Set(marks);
  setMarks(state.marks.filter((mark) => !dropped.has(mark)));
}

export function decide(row, right) {
  if (current(row).mark?.right !== right) put(current(row), { right });
}

/** Marks a hit, or takes the mark away if it has that one already. */
export function toggle(row, right) {
  const { mark } = current(row);
  if (mark?.right === right) unmark([mark]);
  else decide(row, right);
}

/** Who corrects a box says that the object is there. Null brings back the engine's box. */
export const correct = (row, box) => put(current(row), { right: true, ...(box && { corrected: box }) });

/** Marks as right those that have no verdict yet. */
export function accept(some) {
  const marks = some.filter((row) => !row.mark).map((row) => markFor(row, { right: true, bulk: true }));
  if (marks.length) setMarks([...state.marks, ...marks]);
}
