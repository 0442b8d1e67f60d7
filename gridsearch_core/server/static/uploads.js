// Taking a file that is chosen, dropped or pasted.

import { Latest } from "./api.js";
import { byId, report } from "./dom.js";
import { state, watch } from "./model.js";
import { pick } from "./query-panel.js";
import { readUpload } from "./upload-store.js";
import { openWork } from "./work-file.js";

const reading = new Latest();
const takers = new Map();

/** While this view is shown, uploads go to `taker` and do not become the query. */
export const divertUploads = (view, taker) => takers.set(view, taker);

function takeFiles([file]) {
  if (!file) return;
  if (/\.json$/i.test(file.name)) return openWork(file);
  const taker = takers.get(state.view) ?? pick;
  report(`Reading ${file.name}…`);
  reading.run(
    (signal) => readUpload(file, signal),
    (picture) => {
      report("");
      taker(picture);
    },
    (error) => report(error.message.includes(file.name) ? error.message : `${file.name}: ${error.message}`, true));
}

export function startUploads() {
  const input = byId("file"), cover = byId("drop");
  watch(["picture"], () => reading.cancel());
  for (const button of document.querySelectorAll(".choose")) button.onclick = () => input.click();
  input.onchange = () => {
    takeFiles(input.files);
    input.value = "";
  };
  addEventListener("paste", (event) => takeFiles(event.clipboardData.files));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  addEventListener("dragleave", (event) => (cover.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    cover.hidden = true;
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    takeFiles(event.dataTransfer.files);
  });
}
