// Noticing that the index has changed, as when files are added or removed by command.

import { get, quietly } from "./api.js";
import { change, state, watch } from "./model.js";

const PAUSE_MS = 2000;

async function look(ask) {
  try {
    if ((await ask("commit")).commit === state.info.commit) return;
    const info = await ask("info");
    if (info.commit !== state.info.commit) change({ info, commit: info.commit });
  } catch {
    // Whatever the user does next reports the cause.
  }
}

export async function startFollowing() {
  watch(["picture"], () => look(get));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    if (!document.hidden) await look(quietly);
  }
}
