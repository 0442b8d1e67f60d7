// Correcting a hit's box, with the tools of the query's editor.

import { BoxField } from "./box-field.js";
import { BoxFrame } from "./box-frame.js";
import { html } from "./dom.js";
import { around } from "./pictures.js";
import { correct } from "./review.js";
import { Viewer } from "./viewer.js";

export function correction(hit, { closeUp, follow }) {
  const setBox = (box) => {
    if (box || hit.mark?.corrected) correct(hit, box);
    else render(hit);
  };
  const viewer = new Viewer({ label: "The hit's box" });
  const text = html("input", { id: "hit-box", "aria-label": "The hit's box as x0,y0,x1,y1", autocomplete: "off" });
  const field = new BoxField(text, setBox);
  const frame = (viewer.tool = new BoxFrame(viewer, setBox, (box) => field.show(hit, box)));
  const restore = html("button", { onclick: () => (viewer.pane.focus(), setBox(null)) }, "Restore the box");

  function render(row) {
    hit = row;
    frame.show(hit.box);
    field.show(hit, hit.box);
    restore.disabled = !hit.mark?.corrected;
  }

  viewer.show(hit, closeUp ? around(hit.box, hit) : null);
  render(hit);
  follow(render);
  return [
    html("div", { class: "evidence" }, viewer.element),
    html("figcaption", { class: "row" }, text, restore, "Move the box, resize it or draw another. That marks the hit Right.", field.message),
  ];
}
