// Browsing the index a page at a time, so that the document stays small however large the index is.

import { Latest, get } from "./api.js";
import { blank, byId, failure, fill, html, nameLabel } from "./dom.js";
import { change, isSame, state, watch } from "./model.js";
import { image, sourceOf } from "./pictures.js";
import { counted, distinctNames, number, placeOf, titleOf } from "./wording.js";

const PAGE_SIZE = 48;
const LAST_START = 2 ** 31 - 1;
const TYPING_PAUSE_MS = 200;

const [listing, containing, pageInput] = ["listing", "containing", "page"].map(byId);
const loading = new Latest();
let pages = 1, shown = null, onPick;

const tile = (picture, name) =>
  html("li", {},
    html("button", { class: "tile", title: picture.id, "aria-label": titleOf(picture), onclick: () => onPick(picture) },
      html("span", { class: "view" },
        image(sourceOf(picture, 400)), placeOf(picture) && html("span", { class: "badge when" }, placeOf(picture))),
      nameLabel(name)));

function show({ total, pictures }) {
  const { page } = state;
  pages = Math.max(Math.ceil(total / PAGE_SIZE), 1);
  // Pictures were removed meanwhile.
  if (page > pages) return change({ page: pages });
  const narrowed = state.name.trim() || Object.keys(state.where).length, first = (page - 1) * PAGE_SIZE;
  const range = pages > 1 ? `${number(first + 1)} to ${number(first + pictures.length)} of ` : "";
  const names = distinctNames(pictures), tiles = () => pictures.map((picture) => tile(picture, names.get(picture)));
  const nothing = narrowed
    ? blank("No picture fits", html("p", {}, "Try another name, or remove a filter."))
    : blank("The index is empty", html("p", {}, "Add pictures with ", html("code", {}, "gridsearch index"), "."));
  // While the index grows, most renewals bring the same tiles, which must not vanish from under the pointer.
  const isKept = total && isSame(pictures, shown), focused = listing.querySelector(".tile:focus")?.title;
  settle(range + counted(total, "picture"), !isKept && (total ? html("ul", { class: "tiles" }, tiles()) : nothing));
  shown = pictures;
  if (focused) ([...listing.querySelectorAll(".tile")].find(({ title }) => title === focused) ?? listing).focus({ preventScroll: true });
  byId("pager").hidden = pages === 1;
  byId("pages").textContent = `of ${number(pages)}`;
  byId("page-before").disabled = page === 1;
  byId("page-after").disabled = page === pages;
  pageInput.max = pages;
}

function settle(status, content) {
  byId("listed").textContent = status;
  if (content) fill(listing, content);
  listing.ariaBusy = false;
}

export function showFailure(error, retry) {
  shown = null;
  settle("", failure(error, retry));
}

export function browse() {
  const { name, page, where } = state;
  pageInput.value = page;
  listing.ariaBusy = true;
  const start = Math.min((page - 1) * PAGE_SIZE, LAST_START);
  const parameters = { start, count: PAGE_SIZE, name, where: JSON.stringify(where) };
  return loading.run((signal) => get("pictures", parameters, signal), show, (error) => showFailure(error, browse));
}

function turnTo(wanted) {
  pageInput.value = Math.min(Math.max(Math.round(wanted), 1), pages);
  change({ page: pageInput.valueAsNumber });
  listing.focus({ preventScroll: true });
  byId("collection").scrollIntoView();
}

const showCount = () => (byId("picture-count").textContent = number(state.info.pictures));

export function startCollection(pick) {
  let pause;
  onPick = pick;
  listing.tabIndex = -1;
  containing.oninput = () => {
    clearTimeout(pause);
    pause = setTimeout(() => change({ name: containing.value, page: 1 }), TYPING_PAUSE_MS);
  };
  // The field can be typed in while the page still waits for its server.
  if (containing.value) containing.oninput();
  byId("page-before").onclick = () => turnTo(state.page - 1);
  byId("page-after").onclick = () => turnTo(state.page + 1);
  pageInput.onchange = () => turnTo(Number(pageInput.value));
  watch(["name"], () => containing.value === state.name || (containing.value = state.name));
  watch(["name", "page", "where", "commit"], browse);
  watch(["info"], showCount);
  showCount();
  browse();
}
