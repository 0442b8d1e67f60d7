// The visible part of a zoomed picture, fetched as sharp as the screen can show it and laid over the preview.

import { Latest, post } from "./api.js";
import { fill, html } from "./dom.js";
import { LARGE, clipped, extentOf, sourceOf } from "./pictures.js";

const REST_MS = 120;
// The server's default limit for a preview.
const LONGEST = 4096;

/** Puts an element over a box of the picture that its parent covers. */
export function place(element, box, { size }) {
  const [left, top, width, height] = Object.values(extentOf(box)).map((length, n) => `${(100 * length) / size[n % 2]}%`);
  Object.assign(element.style, { left, top, width, height });
}

async function load(picture, box, size, signal) {
  const image = html("img", { alt: "", draggable: false });
  if (picture.upload) {
    const response = await post("upright", [["image", picture.upload], ["box", box.join(",")], ["size", size]], signal);
    image.src = URL.createObjectURL(await response.blob());
  } else {
    image.src = `${sourceOf(picture, size)}&box=${box}`;
  }
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  return image;
}

export class Detail {
  element = html("div", { class: "detail" });
  #loading = new Latest();
  #report;
  #rest;
  /** {box, sharpness} of the part that is shown. */
  #shown = null;

  /** `report(failed)` hears how each request went. */
  constructor(report) {
    this.#report = report;
  }

  #stop() {
    clearTimeout(this.#rest);
    this.#loading.cancel();
    this.#report(false);
  }

  clear() {
    this.#stop();
    this.#shown = null;
    fill(this.element);
  }

  /** `scale` is in screen pixels for each of the picture's. */
  cover(picture, region, scale) {
    const sharpness = Math.min(scale * devicePixelRatio, 1);
    if (sharpness <= LARGE / Math.max(...picture.size)) return this.clear();
    this.#stop();
    // Whole pixels, because the server cuts no others.
    const box = clipped(region.map((edge, n) => (n < 2 ? Math.floor : Math.ceil)(edge)), picture), shown = this.#shown;
    if (shown?.sharpness >= sharpness && box.every((edge, n) => (n < 2 ? edge >= shown.box[n] : edge <= shown.box[n]))) return;
    const { width, height } = extentOf(box), size = Math.min(Math.ceil(sharpness * Math.max(width, height)), LONGEST);
    const show = (image) => {
      this.#shown = { box, sharpness };
      place(fill(this.element, image), box, picture);
    };
    const ask = () => this.#loading.run((signal) => load(picture, box, size, signal), show, () => this.#report(true));
    this.#rest = setTimeout(() => this.element.isConnected && ask(), REST_MS);
  }
}
