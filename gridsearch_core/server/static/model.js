// The page's one state. The screen, the URL, saved work and the exports all read it.

/** Read it anywhere, and write it only through `change`. Values are replaced, never altered. */
export const state = {
  /** The answer of /api/info. */
  info: null,
  /** Differs whenever the index has changed. */
  commit: null,
  /** What the server said to `searched`, or the `failure` in its place. */
  answer: null,
  failure: null,
  /** While a slow search runs behind the answer on the screen, its {done, total}. */
  looking: null,
};

/** The members of the state that are the user's work, by name. Each is {initial, isValid, pack, unpack}. */
export const fields = new Map();
const watchers = [];

/** Adds a member to the work. `pack` makes JSON of it, `isValid` checks such JSON, and `unpack` may be async. */
export function declare(name, initial, { isValid = (value) => typeof value === typeof initial, pack, unpack } = {}) {
  const same = (value) => value;
  fields.set(name, { initial, isValid, pack: pack ?? same, unpack: unpack ?? same });
  state[name] = initial;
}

/** Calls `watcher(changed, how)` after any of these members has changed. `changed` is the set of their names. */
export function watch(names, watcher) {
  watchers.push({ names, watcher });
}

/** `how.step` makes it a step that Back undoes. Back then finds the state as it was, but for `how.leaving`. */
export function change(changes, how = {}) {
  const changed = new Set(Object.keys(changes).filter((name) => changes[name] !== state[name]));
  const before = { ...state };
  Object.assign(state, changes);
  for (const { names, watcher } of watchers) {
    if (names.some((name) => changed.has(name))) watcher(changed, { ...how, before });
  }
}

export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export const isObject = (value) => value?.constructor === Object;

export const isNumbers = (value, count) => Array.isArray(value) && value.length === count && value.every(Number.isFinite);

export const isBox = (value) => isNumbers(value, 4);

export const isOptions = (value) => isObject(value) && Object.values(value).every((each) => typeof each === "string");

declare("view", "collection");
declare("name", "");
declare("page", 1, { isValid: (page) => Number.isInteger(page) && page > 0 });
declare("where", {}, { isValid: isObject });
declare("box", null, { isValid: isBox });
declare("options", {}, { isValid: isOptions });
declare("threshold", null, { isValid: (level) => Number.isFinite(level) && level >= 0 && level <= 1 });
declare("hit", null, { isValid: (at) => Number.isInteger(at) && at >= 0 });
