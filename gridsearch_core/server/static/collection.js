// Browsing the index a page at a time, so that the document stays small however large the index is.

import { Latest, get } from "./api.js";
import { blank, byId, failure, fill, html } from "./dom.js";
import { isFiltered, where } from "./filters.js";
import { image, sourceOf } from "./pictures.js";
import { counted, nameOf, number, placeOf, titleOf } from "./wording.js";

const PAGE_SIZE = 48;
const TYPING_PAUSE_MS = 200;

const [listing, containing, pageInput] = ["listing", "containing", "page"].map(byId);
const loading = new Latest();
let page = 1, pages = 1, onPick;

const tile = (picture) =>
  html("li", {},
    html("button", { class: "tile", title: picture.id, "aria-label": titleOf(picture), onclick: () => onPick(picture) },
      html("span", { class: "view" },
        image(sourceOf(picture, 400)), placeOf(picture) && html("span", { class: "badge when" }, placeOf(picture))),
      html("bdi", { class: "clipped" }, nameOf(picture))));

function show({ total, pictures }) {
  pages = Math.max(Math.ceil(total / PAGE_SIZE), 1);
  // Pictures were removed meanwhile.
  if (page > pages) return browse(pages);
  const narrowed = containing.value || isFiltered(), first = (page - 1) * PAGE_SIZE;
  const range = pages > 1 ? `${number(first + 1)} to ${number(first + pictures.length)} of ` : "";
  const nothing = narrowed
    ? blank("No picture fits", html("p", {}, "Try another name, or remove a filter."))
    : blank("The index is empty", html("p", {}, "Add pictures with ", html("code", {}, "gridsearch index"), "."));
  settle(range + counted(total, "picture"), total ? html("ul", { class: "tiles" }, pictures.map(tile)) : nothing);
  if (!narrowed) byId("picture-count").textContent = number(total);
  byId("pager").hidden = pages === 1;
  byId("pages").textContent = `of ${number(pages)}`;
  byId("page-before").disabled = page === 1;
  byId("page-after").disabled = page === pages;
  pageInput.max = pages;
}

function settle(status, content) {
  byId("listed").textContent = status;
  fill(listing, content).ariaBusy = false;
}

export const showFailure = (error, retry) => settle("", failure(error, retry));

export function browse(wanted = 1) {
  pageInput.value = page = Math.min(Math.max(Math.round(wanted), 1), pages);
  listing.ariaBusy = true;
  const parameters = { start: (page - 1) * PAGE_SIZE, count: PAGE_SIZE, containing: containing.value, where: where() };
  return loading.run((signal) => get("pictures", parameters, signal), show, (error) => showFailure(error, () => browse(page)));
}

function turnTo(wanted) {
  browse(wanted);
  listing.focus({ preventScroll: true });
  byId("collection").scrollIntoView();
}

export function startCollection(pick) {
  let pause;
  onPick = pick;
  listing.tabIndex = -1;
  containing.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(browse, TYPING_PAUSE_MS);
  };
  byId("page-before").onclick = () => turnTo(page - 1);
  byId("page-after").onclick = () => turnTo(page + 1);
  pageInput.onchange = () => turnTo(Number(pageInput.value));
  browse();
}
