// Taking a picture that is chosen, dropped or pasted.

import { Latest, post } from "./api.js";
import { byId } from "./dom.js";
import { query } from "./query.js";

const reading = new Latest();

function report(message, failed = false) {
  const status = byId("query-status");
  status.textContent = message;
  status.className = failed ? "error" : "soft";
  if (message) status.scrollIntoView({ block: "nearest" });
}

/** The server turns it upright, so the box is drawn on the pixels that are searched, whatever the browser can decode. */
async function upright(chosen, mostBytes, signal) {
  if (chosen.size > mostBytes) {
    throw new Error(`${chosen.name} is larger than the ${mostBytes / 1e6} MB that this server takes.`);
  }
  // A copy, since a browser refuses to send a file that has changed on disk since it was chosen.
  const file = new File([await chosen.arrayBuffer()], chosen.name);
  const response = await post("upright", [["image", file]], signal);
  const size = ["Width", "Height"].map((side) => Number(response.headers.get(`X-Picture-${side}`)));
  return { upload: file, size, jpeg: await response.blob() };
}

export function startUploads(mostBytes, pick) {
  const input = byId("file"), cover = byId("drop");

  function take([file]) {
    if (!file) return;
    report(`Reading ${file.name}…`);
    reading.run(
      (signal) => upright(file, mostBytes, signal),
      ({ jpeg, ...picture }) => pick({ ...picture, url: URL.createObjectURL(jpeg) }),
      (error) => report(error.message, true));
  }

  let current = null;
  query.watch(() => {
    if (query.picture === current) return;
    current = query.picture;
    reading.cancel();
    report("");
  });
  for (const button of document.querySelectorAll(".choose")) button.onclick = () => input.click();
  input.onchange = () => {
    take(input.files);
    input.value = "";
  };
  addEventListener("paste", (event) => take(event.clipboardData.files));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  addEventListener("dragleave", (event) => (cover.hidden ||= !event.relatedTarget));
  addEventListener("drop", (event) => {
    cover.hidden = true;
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    take(event.dataTransfer.files);
  });
}
