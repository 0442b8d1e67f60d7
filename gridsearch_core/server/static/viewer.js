// A picture that zooms and pans. What is drawn on it lies on one plane with it, and so cannot drift.

import { Detail } from "./detail.js";
import { fill, html, press, svg } from "./dom.js";
import { pointOf, watchGestures } from "./gestures.js";
import { LARGE, image, sourceOf, viewBoxOf, wholeOf } from "./pictures.js";

// In screen pixels for each of the picture's.
const MOST_SCALE = 24;
const BLOCKY_SCALE = 4;
const STEP = 2;
const PAN_SHARE = 1 / 5;
const GLYPHS = {
  out: "M5 12h14",
  in: "M5 12h14M12 5v14",
  whole: "M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5",
  pan: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
};

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

const regionAbout = (middle, room, scale) => [-1, 1].flatMap((side) => middle.map((at, n) => at + (side * room[n]) / (2 * scale)));

const toolButton = (glyph, label, onclick) =>
  html("button", { type: "button", class: "square", "aria-label": label, title: label, onclick },
    svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: GLYPHS[glyph] })));

export class Viewer {
  picture = null;
  /** Its coordinates are the picture's pixels. */
  overlay = svg("svg", { preserveAspectRatio: "none" });
  /** Called when the view has changed. */
  onchange = () => {};

  #preview = html("div", { class: "preview" });
  #level = html("span", { class: "level grows clipped" });
  #blurred = html("span", { class: "clipped", hidden: "" }, "No sharper view");
  #detail = new Detail((failed) => (this.#blurred.hidden = !failed));
  #buttons = {
    pan: toolButton("pan", "Drag the picture instead of the box", () => this.#setPanning(!this.#panning)),
    out: toolButton("out", "Zoom out", () => this.#zoomBy(1 / STEP)),
    in: toolButton("in", "Zoom in", () => this.#zoomBy(STEP)),
    whole: toolButton("whole", "Show the whole picture", () => this.zoomTo(null)),
  };
  #tool = null;
  #panning = false;
  /** The part of the picture that is fitted into the pane, so that a resized pane shows the same. */
  #region = null;

  constructor({ label }) {
    this.plane = html("div", { class: "plane" }, this.#preview, this.#detail.element, this.overlay);
    this.pane = html("div", { class: "pane", tabindex: 0, role: "application", "aria-label": label }, this.plane);
    const port = html("div", { class: "port" }, this.pane);
    this.element = html("div", { class: "viewer" }, port,
      html("div", { class: "row tools" }, this.#level, this.#blurred, Object.values(this.#buttons)));
    this.tool = null;
    watchGestures(port, (event) => this.#grab(event), (...motion) => this.#carry(...motion));
    port.addEventListener("dblclick", (event) => this.#activeTool || this.#carry(pointOf(event), pointOf(event), STEP));
    this.pane.addEventListener("keydown", (event) => this.#key(event) && event.preventDefault());
    this.pane.addEventListener("keyup", ({ key }) => key === " " && this.#setPanning(false));
    new ResizeObserver(() => this.#draw()).observe(this.pane);
  }

  /** {grab(event), key(event)}, which gets drags and keys before the viewer does, or null. */
  set tool(tool) {
    this.#tool = tool;
    this.#buttons.pan.hidden = !tool;
    this.#setPanning(false);
  }

  get #activeTool() {
    return this.#panning ? null : this.#tool;
  }

  #setPanning(panning) {
    press(this.#buttons.pan, (this.#panning = panning));
    this.element.classList.toggle("editing", Boolean(this.#activeTool));
  }

  show(picture, region = null) {
    this.picture = picture;
    this.overlay.setAttribute("viewBox", viewBoxOf(wholeOf(picture)));
    fill(this.#preview, image(sourceOf(picture, LARGE)));
    this.#detail.clear();
    this.#setPanning(false);
    this.zoomTo(region);
  }

  /** Null is the whole picture. */
  zoomTo(region) {
    this.#region = region ?? wholeOf(this.picture);
    this.#draw();
  }

  /** Puts the middle of a box, or of the picture, in the middle of the pane. */
  centreOn(box, scale) {
    const { room } = this.view, [x0, y0, x1, y1] = box ?? wholeOf(this.picture);
    this.zoomTo(regionAbout([(x0 + x1) / 2, (y0 + y1) / 2], room, scale));
  }

  /** The pane on the screen, and in it the picture's scale and top left corner. A picture never leaves the pane. */
  get view() {
    const { left, top, width, height } = this.pane.getBoundingClientRect(), room = [width, height];
    const { size } = this.picture, region = this.#region;
    const fitting = (box) => Math.min(...room.map((length, n) => length / (box[n + 2] - box[n])));
    const least = fitting(wholeOf(this.picture)), most = Math.max(MOST_SCALE, least);
    const scale = clamp(fitting(region), least, most);
    const corner = room.map((length, n) => {
      const spare = length - scale * size[n];
      return spare > 0 ? spare / 2 : clamp((length - scale * (region[n] + region[n + 2])) / 2, spare, 0);
    });
    const origin = [left, top];
    return {
      room, scale, least, most, corner,
      zoomed: scale > least * 1.001,
      centre: origin.map((edge, n) => edge + room[n] / 2),
      visible: [0, 0, ...room].map((edge, n) => (edge - corner[n % 2]) / scale),
      toPicture: (point) => point.map((at, n) => (at - origin[n] - corner[n]) / scale),
      toScreen: (point) => point.map((at, n) => origin[n] + corner[n] + at * scale),
    };
  }

  /** Pans no further than it takes to bring this point of the picture into view. */
  reveal(point) {
    const { visible, toScreen } = this.view;
    this.#carry(toScreen(point), toScreen(point.map((at, n) => clamp(at, visible[n], visible[n + 2]))), 1);
  }

  #carry(from, to, factor) {
    const { room, scale, least, most, centre, zoomed, toPicture } = this.view;
    if (!zoomed && factor <= 1) return false;
    const next = clamp(scale * factor, least, most);
    const middle = toPicture(from).map((at, n) => at + (centre[n] - to[n]) / next);
    this.zoomTo(next > least ? regionAbout(middle, room, next) : null);
    return true;
  }

  #zoomBy(factor) {
    const { centre } = this.view;
    this.#carry(centre, centre, factor);
  }

  #grab(event) {
    this.pane.focus({ preventScroll: true, focusVisible: false });
    return this.#activeTool?.grab(event);
  }

  /** Returns whether the key was used. */
  #key(event) {
    const { key } = event, { room, centre, zoomed } = this.view;
    if (event.altKey || event.ctrlKey || event.metaKey) return false;
    if (this.#activeTool?.key(event)) return true;
    if (key === "+" || key === "=") this.#zoomBy(STEP);
    else if (key === "-") this.#zoomBy(1 / STEP);
    else if (key === "0") this.zoomTo(null);
    else if (key === " " && this.#tool) this.#setPanning(true);
    else if (key in ARROWS && zoomed) this.#carry(centre, centre.map((at, n) => at - ARROWS[key][n] * PAN_SHARE * room[n]), 1);
    else return false;
    return true;
  }

  #draw() {
    if (!this.picture || !this.pane.clientWidth || !this.pane.clientHeight) return;
    const { scale, most, corner, zoomed, visible } = this.view, { size } = this.picture;
    const [left, top, width, height] = [...corner, ...size.map((length) => length * scale)].map((length) => `${length}px`);
    Object.assign(this.plane.style, { left, top, width, height });
    const blocky = scale >= BLOCKY_SCALE && zoomed;
    this.#detail.element.classList.toggle("blocky", blocky);
    this.#preview.classList.toggle("blocky", blocky && Math.max(...size) <= LARGE);
    this.#level.textContent = `${Math.max(Math.round(100 * scale), 1)}%`;
    // Unlike `disabled`, this does not drop the focus.
    this.#buttons.in.ariaDisabled = scale > most * 0.999;
    this.#buttons.out.ariaDisabled = this.#buttons.whole.ariaDisabled = !zoomed;
    // The picture also shows in the margin round the pane.
    const margin = this.pane.offsetLeft / scale;
    this.#detail.cover(this.picture, visible.map((edge, n) => edge + (n < 2 ? -margin : margin)), scale);
    this.onchange();
  }
}
