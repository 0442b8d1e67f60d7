// The panel around the box editor: the picture's name, the marks and the search button.

import { byId, fill, html, icon } from "./dom.js";
import { closeUp } from "./pictures.js";
import { query } from "./query.js";
import { counted, titleOf } from "./wording.js";

function markItem(mark) {
  const word = mark.right ? "right" : "wrong", label = `Undo: ${titleOf(mark.picture)} is ${word}`;
  return html("li", {},
    html("button", { class: `mark ${word}`, "aria-label": label, title: label, onclick: () => undo(mark) },
      closeUp(mark.picture, mark.box), icon(mark.right ? "right" : "cross")));
}

function undo(...marks) {
  query.unmark(...marks);
  (byId("mark-list").querySelector("button") ?? byId("search")).focus();
}

function render() {
  const { picture, box, marks, previous } = query;
  byId("welcome").hidden = true;
  byId("query").hidden = byId("to-query").hidden = byId("search").disabled = false;
  byId("query-name").textContent = picture.upload?.name ?? titleOf(picture);
  byId("back").hidden = !previous;
  byId("marks").hidden = !marks.length;
  byId("search-label").textContent = marks.length ? `Search again with ${counted(marks.length, "mark")}` : "Search";
  fill(byId("mark-list"), marks.map(markItem));
  fill(byId("to-query"), closeUp(picture, box));
}

export function focusEditor() {
  byId("canvas").focus({ preventScroll: true });
  byId("query").scrollIntoView({ block: "nearest" });
}

export function startQueryPanel() {
  query.watch(render);
  byId("to-query").onclick = focusEditor;
  byId("clear-marks").onclick = () => undo(...query.marks);
}
