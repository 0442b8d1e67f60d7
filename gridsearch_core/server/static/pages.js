// Stepping through the pages of a document. Each is a picture of the index, whose id ends in its number.

import { get } from "./api.js";
import { byId, fill, html, icon } from "./dom.js";
import { state, watch } from "./model.js";
import { outline } from "./pictures.js";
import { begin } from "./search.js";
import { Viewer } from "./viewer.js";
import { number } from "./wording.js";

const AT_ONCE = 500;

/** Those that are in the index, in order. */
async function pagesOf({ id }) {
  const prefix = id.replace(/\d+$/, ""), pages = [];
  // A URL's parameter cannot carry the bytes of a name that is not UTF-8.
  const containing = prefix.split(/\p{Surrogate}/u).at(-1);
  for (let start = 0, total = 1; start < total; start += AT_ONCE) {
    const listing = await get("pictures", { containing, start, count: AT_ONCE });
    pages.push(...listing.pictures.filter((each) => each.id === prefix + each.page));
    total = listing.total;
  }
  return pages;
}

/** Calls `onPage` with each page that the user turns to. `element.turnTo(page)` moves it without that call. */
function pageStepper(picture, onPage) {
  let pages = [picture], at = 0;
  const step = (name, label, by) =>
    html("button", { class: "square", "aria-label": `${label} page of the document`, onclick: () => turn(at + by) }, icon(name));
  const before = step("before", "Previous", -1), after = step("after", "Next", 1), count = html("span", { class: "soft" });
  const choice = html("select", { "aria-label": "Page of the document", onchange: () => turn(choice.selectedIndex) });

  function turnTo(page) {
    const focused = document.activeElement;
    picture = page;
    choice.selectedIndex = at = Math.max(pages.findIndex(({ id }) => id === page.id), 0);
    before.disabled = at === 0;
    after.disabled = at === pages.length - 1;
    if ([before, after].includes(focused) && focused.disabled) choice.focus();
  }

  function turn(to) {
    turnTo(pages[to]);
    onPage(pages[to]);
  }

  function offer(found) {
    if (found.length) pages = found;
    fill(choice, pages.map(({ page }) => new Option(`Page ${page}`)));
    turnTo(picture);
  }

  offer(pages);
  pagesOf(picture).then((found) => {
    offer(found);
    count.textContent = `of ${number(pages.at(-1).page)}`;
  }, (error) => fill(count, html("span", { class: "error", role: "alert" }, error.message)));
  const holds = (page) => pages.some(({ id }) => id === page.id);
  return Object.assign(html("div", { class: "row page-stepper" }, before, choice, count, after), { turnTo, holds });
}

/** The document of a hit, open at its page. */
export function documentView(hit) {
  const viewer = new Viewer({ label: "A page of the document" });
  function show(page) {
    viewer.show(page);
    fill(viewer.overlay, page.id === hit.id && outline(hit.box));
  }
  show(hit);
  return [html("div", { class: "document" }, viewer.element, pageStepper(hit, show))];
}

/** In the query's panel, turning a page makes it the query. */
function followQuery() {
  const home = byId("query-pages"), { picture } = state, stepper = home.firstChild;
  if (!picture?.page) fill(home);
  else if (stepper?.holds(picture)) stepper.turnTo(picture);
  else fill(home, pageStepper(picture, (page) => begin(page)));
}

export function startPages() {
  watch(["picture"], followQuery);
  watch(["commit"], () => {
    fill(byId("query-pages"));
    followQuery();
  });
}
