// Noticing that the index has changed, as when files are added or removed by command.

import { get, quietly } from "./api.js";
import { change, isSame, state, watch } from "./model.js";
import { versionOf } from "./upload-store.js";

const PAUSE_MS = 2000;

async function look() {
  try {
    if ((await quietly("commit")).commit === state.info.commit) return;
    const info = await quietly("info");
    if (info.commit !== state.info.commit) change({ info, commit: info.commit });
  } catch {
    // Whatever the user does next reports the cause.
  }
}

/** A query that the index has replaced shows its new content. Its box may no longer fit. */
async function renewQuery(changed) {
  const { picture, box } = state;
  if (!picture?.id?.isWellFormed()) return;
  const now = await (changed.has("picture") ? get : quietly)("picture", { id: picture.id }).catch(() => picture);
  if (picture !== state.picture || versionOf(now) === versionOf(picture)) return;
  change({ picture: now, ...(box && !isSame(now.size, picture.size) && { box: null }) });
}

export async function startFollowing() {
  watch(["picture", "commit"], renewQuery);
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (!document.hidden) await look();
  }
}
