// Showing the section that the state's `view` names.

import { press } from "./dom.js";
import { change, state, watch } from "./model.js";

export function startViews() {
  const buttons = [...document.querySelectorAll("nav .switch button")], viewOf = (button) => button.id.replace("to-", "");
  const sections = [...document.querySelectorAll("main > section")];
  for (const button of buttons) button.onclick = () => change({ view: viewOf(button) });
  function render() {
    const exists = sections.some(({ id }) => id === state.view) && (state.view !== "results" || (state.searched && state.picture));
    const view = !state.info.name ? "objects" : exists ? state.view : "collection";
    for (const section of sections) section.hidden = section.id !== view;
    for (const button of buttons) press(button, viewOf(button) === view);
  }
  watch(["view", "searched"], render);
  render();
}
