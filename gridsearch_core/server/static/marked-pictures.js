// Whether the index still has a picture as it was when it was marked.

import { get } from "./api.js";
import { state } from "./model.js";
import { versionOf } from "./upload-store.js";

const AT_ONCE = 50;

/** By id, the version that the index has at `commit`, or null if it has none. */
let versions = new Map(), commit;

function known() {
  if (commit !== state.commit) [versions, commit] = [new Map(), state.commit];
  return versions;
}

export function noteVersions(pictures) {
  for (const picture of pictures) known().set(picture.id, versionOf(picture));
}

/** As far as is known. */
export function isGone(picture) {
  const now = known().get(picture.id), then = versionOf(picture);
  return now === null || Boolean(now && then && now !== then);
}

export async function isInIndex(picture) {
  const { id } = picture, found = known();
  // A query string made by the browser would spoil an id that is not Unicode.
  if (!found.has(id) && id.isWellFormed()) {
    found.set(id, await get("picture", { id }).then(versionOf, (error) => (error.status === 404 ? null : Promise.reject(error))));
  }
  return !isGone(picture);
}

export async function checkPictures(pictures) {
  for (let at = 0; at < pictures.length; at += AT_ONCE) await Promise.all(pictures.slice(at, at + AT_ONCE).map(isInIndex));
}
