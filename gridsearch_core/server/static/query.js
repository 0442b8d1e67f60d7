import { change, state, watch } from "./model.js";

export const query = {
  get picture() { return state.picture; },
  get box() { return state.box; },
  setBox: (box) => change({ box }),
  watch: (watcher) => watch(["picture", "box"], () => state.picture && watcher()),
};
