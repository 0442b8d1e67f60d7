// The work as JSON, and as the page's address and history.

import { report } from "./dom.js";
import { change, fields, isSame, state, watch } from "./model.js";

// Browsers refuse more than about ten changes of the address a second, but allow a few at once.
const PAUSE_MS = 120, AT_ONCE = 10;
// Firefox refuses a longer address, and Chromium silently drops one of twice the length.
const LONGEST_ADDRESS = 1e6;

let pause = null, restedAt = 0, isBehind = false, arrivals = 0;

/** Leaves out what has its initial value. */
export const packed = (work = state) =>
  Object.fromEntries([...fields]
    .filter(([name, { initial }]) => !isSame(work[name], initial))
    .map(([name, { pack }]) => [name, pack(work[name])]));

export const isWork = (json) => [...fields].every(([name, { isValid }]) => !(name in json) || isValid(json[name]));

/** What is as it is now stays the same object, so that nothing is drawn or searched again for it. */
export async function unpacked(json) {
  const now = packed(), work = {};
  for (const [name, { initial, unpack }] of fields) {
    work[name] = isSame(json[name], now[name]) ? state[name] : name in json ? await unpack(json[name]) : initial;
  }
  return work;
}

export function restore(work, how = {}) {
  const isSameSearch = work.picture === state.picture && work.searched === state.searched;
  change({ ...work, ...(!isSameSearch && { answer: null, failure: null }) }, { ...how, restoring: true });
}

const isText = (name) => typeof fields.get(name)?.initial === "string";

function addressOf(work) {
  const escaped = (text) => encodeURI(text.toWellFormed()).replace(/[&#+]/g, encodeURIComponent);
  const parts = Object.entries(packed(work)).map(([name, value]) => `${name}=${escaped(isText(name) ? value : JSON.stringify(value))}`);
  return `${location.pathname}${location.search}${parts.length ? "#" : ""}${parts.join("&")}`;
}

function readAddress() {
  try {
    const parts = [...new URLSearchParams((history.state?.whole ?? location.hash).replace(/^[^#]*#/, ""))];
    const json = Object.fromEntries(parts.map(([name, text]) => [name, isText(name) ? text : JSON.parse(text)]));
    if (isWork(json)) return json;
  } catch {
    // The message below says it.
  }
  throw new Error("This address is damaged or cut short, so its search cannot be shown.");
}

/** How many steps of this page lie behind the present one. */
export const depth = () => history.state?.depth ?? 0;

function write(method, work, at) {
  try {
    const whole = addressOf(work);
    if (whole.length <= LONGEST_ADDRESS) return history[method]({ depth: at }, "", whole);
    // The history's entry holds far more than its address, and also outlasts a reload.
    if (!history.state?.whole) report("The address cannot hold this many marks. Press Save work to pass them on.");
    history[method]({ depth: at, whole }, "", addressOf({ ...work, marks: [] }));
  } catch {
    report("The address cannot hold your work. Press Save work to keep it.", true);
  }
}

function catchUp() {
  if (isBehind) write("replaceState", state, depth());
  isBehind = false;
}

/** At once if that is allowed, since a reload does not wait. */
function catchUpSoon() {
  const now = performance.now(), wait = restedAt - now - AT_ONCE * PAUSE_MS;
  clearTimeout(pause);
  if (wait > 0) return (pause = setTimeout(catchUpSoon, wait));
  restedAt = Math.max(restedAt, now) + PAUSE_MS;
  catchUp();
}

function record(_, { step, leaving, before, arriving }) {
  if (arriving) return;
  isBehind = !step;
  if (step) {
    arrivals++;
    write("replaceState", { ...before, ...leaving }, depth());
    write("pushState", state, depth() + 1);
  } else catchUpSoon();
}

async function arrive() {
  const arrival = ++arrivals;
  let work, problem = "";
  isBehind = false;
  try {
    work = await unpacked(readAddress());
  } catch (error) {
    [work, problem] = [await unpacked({}), error.message];
  }
  if (arrival !== arrivals) return;
  restore(work, { arriving: true });
  report(problem, true);
}

export function goBack() {
  catchUp();
  history.back();
}

/** Comes before the parts start, so that they see the history as it is after a step. */
export function keepAddress() {
  watch([...fields.keys()], record);
  addEventListener("beforeunload", catchUp);
}

export function followAddress() {
  addEventListener("popstate", arrive);
  return arrive();
}
