// The query's picture, with its box drawn on it and as text.

import { BoxField } from "./box-field.js";
import { BoxFrame } from "./box-frame.js";
import { byId, isNarrow } from "./dom.js";
import { change, state, watch } from "./model.js";
import { search } from "./search.js";
import { Viewer } from "./viewer.js";

// How much larger the picture gets, at least, when it is enlarged.
const LEAST_GAIN = 2;

export function startBoxEditor() {
  const [editor, text, large] = ["editor", "box-text", "large"].map(byId);
  const viewer = new Viewer({ label: "Box around the object" }), { pane } = viewer;
  const field = new BoxField(text, setBox);
  const frame = (viewer.tool = new BoxFrame(viewer, setBox, (box) => field.show(state.picture, box)));

  function render() {
    const { picture, box } = state;
    if (!picture) return large.close();
    if (picture !== viewer.picture) {
      editor.style.setProperty("--ratio", picture.size[0] / picture.size[1]);
      viewer.show(picture);
    }
    frame.show(box);
    field.show(picture, box);
  }

  function setBox(box) {
    change({ box });
    // The model may be unchanged while the field holds text that is no box.
    render();
  }

  pane.id = "canvas";
  frame.element.id = "box";
  pane.setAttribute("aria-describedby", "keys");
  editor.append(viewer.element);
  text.parentElement.after(field.message);
  watch(["picture", "box"], render);
  render();
  pane.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    large.open ? large.close() : search();
  });
  byId("clear-box").onclick = () => {
    setBox(null);
    pane.focus();
  };
  byId("enlarge").onclick = () => {
    const { scale, zoomed } = viewer.view;
    large.append(editor);
    large.showModal();
    pane.focus();
    // A phone's screen is hardly wider than the panel, so there the picture has to overflow it.
    if (viewer.view.scale < LEAST_GAIN * scale && isNarrow()) viewer.centreOn(zoomed ? viewer.view.visible : state.box, LEAST_GAIN * scale);
  };
  large.onclose = () => {
    byId("editor-home").append(editor);
    if (state.picture) viewer.zoomTo(null);
  };
}
