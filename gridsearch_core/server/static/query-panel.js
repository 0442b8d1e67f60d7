// The panel around the box editor: the picture's name, the marks and the search button.

import { depth, goBack } from "./address.js";
import { byId, fill, html, icon, nameLabel, report } from "./dom.js";
import { fields, state, watch } from "./model.js";
import { closeUp } from "./pictures.js";
import { unmark } from "./review.js";
import { begin, examples } from "./search.js";
import { counted, number, titleOf } from "./wording.js";

const MOST_LISTED = 12;

const items = new WeakMap();

function markItem(mark) {
  const word = mark.right ? "right" : "wrong", label = `Undo: ${titleOf(mark.picture)} is ${word}`;
  if (!items.has(mark)) {
    items.set(mark, html("li", {},
      html("button", { class: `mark ${word}`, "aria-label": label, title: label, onclick: () => takeAway([mark]) },
        closeUp(mark.picture, mark.corrected ?? mark.box), icon(mark.right ? "right" : "cross"))));
  }
  return items.get(mark);
}

function takeAway(marks) {
  unmark(marks);
  (byId("mark-list").querySelector("button") ?? byId("search")).focus();
}

function showQuery() {
  const { picture, box } = state;
  byId("welcome").hidden = Boolean(picture);
  byId("query").hidden = byId("to-query").hidden = byId("search").disabled = !picture;
  if (!picture) return;
  fill(byId("query-name"), nameLabel(picture.upload?.name ?? titleOf(picture)));
  fill(byId("to-query"), closeUp(picture, box));
}

function showMarks() {
  const { marks } = state, right = marks.filter((mark) => mark.right).length, used = examples().length;
  byId("marks").hidden = !marks.length;
  byId("mark-count").textContent = `${number(right)} right, ${number(marks.length - right)} wrong.` +
    (used < marks.length ? ` A search learns from ${used} of them.` : "");
  byId("search-label").textContent = used ? `Search again with ${counted(used, "mark")}` : "Search";
  fill(byId("mark-list"), marks.slice(-MOST_LISTED).map(markItem));
}

function focusEditor() {
  byId("canvas").focus({ preventScroll: true });
  byId("query").scrollIntoView({ block: "nearest" });
}

export function pick(picture) {
  begin(picture);
  focusEditor();
  if (picture.isKept === false) report("This browser cannot keep the upload for a reload. Press Save work to keep it.", true);
}

export function startQueryPanel() {
  watch(["picture", "box"], showQuery);
  watch(["marks", "answer"], showMarks);
  watch(["picture", "box", "searched"], () => report(""));
  watch([...fields.keys()], () => (byId("back").hidden = !depth()));
  byId("back").onclick = goBack;
  byId("to-query").onclick = focusEditor;
  byId("clear-marks").onclick = () => takeAway(state.marks);
}
