// Running a search with the current query, options and filter, and exporting its hits.

import { Latest, post } from "./api.js";
import { byId, html, isNarrow, press } from "./dom.js";
import { isFiltered, where } from "./filters.js";
import { clipped } from "./pictures.js";
import { query } from "./query.js";
import { showHits, showSearchError, showSearching } from "./results.js";

const EXPORT_NAMES = { csv: "hits.csv", coco: "hits.coco.json" };

const form = byId("option-form"), { top, config } = form.elements;
const searching = new Latest();
/** The fields of the search whose hits are shown, which an export repeats. Null until the query is searched. */
let searched = null;

function showView(name) {
  for (const view of ["collection", "results"]) {
    byId(view).hidden = view !== name;
    press(byId(`to-${view}`), view === name);
  }
}

function run(whenShown = () => {}) {
  if (!form.checkValidity()) {
    byId("options").open = true;
    return form.reportValidity();
  }
  const options = [...new FormData(form)].filter(([, value]) => value !== "");
  const fields = (searched = [...query.fields, ...options, ["where", where()]]);
  const context = { examples: query.examples, filtered: isFiltered(), searchOnward }, wanted = top.valueAsNumber;
  byId("to-results").disabled = false;
  showSearching();
  searching.run(
    async (signal) => (await post("search", [...fields, ["details", true]], signal)).json(),
    (answer) => {
      showHits(answer, { ...context, showMore: wanted < top.max && showMore });
      whenShown();
    },
    (error) => showSearchError(error, search));
  return true;
}

/** Searches, and takes the user to the results. */
export function search() {
  if (!run()) return;
  showView("results");
  byId("verdict").focus({ preventScroll: true });
  (isNarrow() ? document.querySelector("main") : document.body).scrollIntoView();
}

/** Brings the results up to date, if there are any, and leaves the focus alone. */
export function refresh() {
  if (searched) run();
}

/** Makes this the query, and drops the results of the one before. */
export function begin(picture, box, marks) {
  searching.cancel();
  searched = null;
  byId("hit").close();
  byId("to-results").disabled = true;
  showView("collection");
  query.start(picture, box, marks);
}

function searchOnward(hit) {
  begin(hit, clipped(hit.box, hit));
  search();
}

function showMore() {
  const seen = top.valueAsNumber;
  top.value = Math.min(2 * seen, top.max);
  run(() => (byId("hits").querySelectorAll(".view")[seen] ?? byId("verdict")).focus());
}

async function save(format) {
  byId("export-error").textContent = "";
  try {
    const href = URL.createObjectURL(await (await post("search", [...searched, ["format", format]])).blob());
    html("a", { href, download: EXPORT_NAMES[format] }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    byId("export-error").textContent = error.message;
  }
}

export function startSearch({ presets, limits }) {
  config.append(...presets.map((name) => new Option(name, name)));
  top.max = limits.top;
  top.value = Math.min(top.valueAsNumber, limits.top);
  form.onchange = refresh;
  byId("options").open = !isNarrow();
  byId("search").onclick = search;
  byId("back").onclick = () => {
    const { picture, box, marks } = query.previous;
    begin(picture, box, marks);
    search();
  };
  for (const view of ["collection", "results"]) byId(`to-${view}`).onclick = () => showView(view);
  for (const button of byId("exports").children) button.onclick = () => save(button.value);
}
