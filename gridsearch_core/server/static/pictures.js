// Showing pictures. A picture has a `size`, and either an `id` and a `preview` or an `upload` and its `url`.

import { recovery } from "./api.js";
import { html, svg } from "./dom.js";

export const LARGE = 1600;

export const wholeOf = ({ size }) => [0, 0, ...size];

export const extentOf = ([x0, y0, x1, y1]) => ({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 });

export const viewBoxOf = (box) => Object.values(extentOf(box)).join(" ");

export const sourceOf = (picture, longest) => picture.url ?? `${picture.preview}&size=${longest}`;

/** The part of a box that lies in the picture. */
export const clipped = (box, { size }) => box.map((edge, n) => Math.min(Math.max(edge, 0), size[n % 2]));

/** The box with some of its surroundings. */
export function around(box, picture) {
  const { width, height } = extentOf(box), margin = 0.25 * Math.max(width, height);
  return clipped(box.map((edge, n) => edge + (n < 2 ? -margin : margin)), picture);
}

export function image(src) {
  const missing = html("span", { class: "missing" }, html("span", {}, "No preview"));
  const recover = recovery(() => missing.replaceWith(image(src)));
  const onerror = ({ target }) => {
    target.replaceWith(missing);
    recover();
  };
  return html("img", { loading: "lazy", alt: "", draggable: false, onerror, src });
}

/** The picture in its own coordinates, for an SVG. A placeholder lies under it, and shows if it does not load. */
function backdrop(picture) {
  const [width, height] = picture.size;
  const note = svg("text", { class: "absent", x: width / 2, y: height / 2, "font-size": width / 24 });
  const recover = recovery(() => group.replaceWith(backdrop(picture)));
  const onerror = ({ target }) => {
    target.remove();
    note.textContent = "No preview";
    recover();
  };
  const group = svg("g", { class: "backdrop" }, svg("rect", { width, height }), note,
    svg("image", { width, height, preserveAspectRatio: "none", onerror, href: sourceOf(picture, LARGE) }));
  return group;
}

export const outline = (box) => svg("rect", { class: "outline", ...extentOf(box) });

/** The picture with its box, and the rest dimmed. The image and the overlay are centred and fitted alike. */
export function boxed(picture, box) {
  const path = ([x0, y0, x1, y1]) => `M${x0} ${y0}H${x1}V${y1}H${x0}Z`;
  const shade = svg("path", { class: "shade", d: path(wholeOf(picture)) + path(box) });
  const overlay = svg("svg", { viewBox: viewBoxOf(wholeOf(picture)), "aria-hidden": true }, shade, outline(box));
  return [image(sourceOf(picture, 640)), overlay];
}

export function closeUp(picture, box) {
  const region = box ?? wholeOf(picture);
  const content = picture.upload
    ? svg("svg", { viewBox: viewBoxOf(region), preserveAspectRatio: "xMidYMid slice" }, backdrop(picture))
    : image(`${sourceOf(picture, 160)}&box=${region}`);
  return html("span", { class: "close-up", "aria-hidden": true }, content);
}
