// A box as text. Text that is no box stays in its field with a message, and is never replaced by a guess.

import { html } from "./dom.js";
import { clipped } from "./pictures.js";
import { boxText } from "./wording.js";

// As in the engine: annotation tools round outwards, or count pixels from one.
const OVERSHOOT = 2;
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

function numbersIn(text) {
  const bare = text.normalize("NFKC").replaceAll("−", "-").replace(/[()[\]{}"'“”‘’\p{Cf}]/gu, " ").replace(/^\s+|[\s,;]+$/g, "");
  const readings = [
    bare.split(/\s*[,;]\s*|\s+/),
    // With decimal commas, semicolons or spaces part the numbers.
    bare.split(/\s*;\s*|\s+/).map((part) => part.replace(/(?<=\d),(?=\d)/, ".")),
  ];
  return readings.find((parts) => parts.length === 4 && parts.every((part) => NUMBER.test(part)))?.map(Number);
}

/** The box, or null for no text. Throws an error that names what is wrong. */
function parseBox(text, picture) {
  if (!text.trim()) return null;
  const edges = numbersIn(text);
  if (!edges) throw new Error("A box is four numbers, left, top, right and bottom, such as 40,60,200,140.");
  for (const [n, first, second] of [[0, "left", "right"], [1, "top", "bottom"]]) {
    if (edges[n + 2] > edges[n]) continue;
    throw new Error(`The box's ${second} edge, ${edges[n + 2]}, must be greater than its ${first} edge, ${edges[n]}. Give left, top, right and bottom.`);
  }
  const inside = clipped(edges, picture), box = inside.map(Math.round);
  if (edges.some((edge, n) => Math.abs(edge - inside[n]) > OVERSHOOT)) {
    throw new Error(`The box reaches outside the picture, which is ${picture.size.join(" × ")} pixels.`);
  }
  if (edges.every((edge) => edge <= 1) || box[2] === box[0] || box[3] === box[1]) {
    throw new Error("The box is too small. Its numbers are pixels of the picture.");
  }
  return box;
}

export class BoxField {
  message = html("p", { class: "error small", role: "alert" });
  #input;
  #picture;

  /** The input is invalid for as long as its text is no box, so that nothing can act on an older box unawares. */
  constructor(input, onChange) {
    this.#input = input;
    this.message.id = `${input.id}-error`;
    input.setAttribute("aria-describedby", this.message.id);
    input.oninput = () => {
      this.#read();
      this.#report("");
    };
    input.onblur = () => this.#report(input.validationMessage);
    // The browser's own bubble would cover the message.
    input.oninvalid = (event) => {
      event.preventDefault();
      this.#report(input.validationMessage);
      input.focus();
      input.scrollIntoView({ block: "center" });
    };
    input.onchange = () => {
      const box = this.#read();
      if (box === undefined) return this.#report(input.validationMessage);
      this.show(this.#picture, box);
      onChange(box);
    };
  }

  show(picture, box) {
    this.#picture = picture;
    this.#input.value = box ? boxText(box) : "";
    this.#input.setCustomValidity("");
    this.#report("");
  }

  #read() {
    try {
      this.#input.setCustomValidity("");
      return parseBox(this.#input.value, this.#picture);
    } catch (error) {
      this.#input.setCustomValidity(error.message);
    }
  }

  #report(problem) {
    this.message.textContent = problem;
    this.#input.ariaInvalid = Boolean(problem);
  }
}
