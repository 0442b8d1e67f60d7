// Naming the server's known objects in one photo.

import { Latest, get, post } from "./api.js";
import { blank, byId, failure, fill, html, icon, nameLabel, save } from "./dom.js";
import { change, declare, state, watch } from "./model.js";
import { LARGE, clipped, closeUp, image, sourceOf } from "./pictures.js";
import { begin, search } from "./search.js";
import { PICTURE } from "./upload-store.js";
import { divertUploads } from "./uploads.js";
import { GUESSES, boxText, counted, titleOf } from "./wording.js";

const EXPORT_NAMES = { csv: "objects.csv", coco: "objects.coco.json" };

declare("photo", null, PICTURE);

const naming = new Latest();
/** The list of the known objects. */
const known = html("details");

const fieldOf = ({ id, upload }) => (upload ? ["image", upload] : ["stored", JSON.stringify({ id })]);

const nameIn = (photo) => photo.upload?.name ?? titleOf(photo);

function look(photo) {
  change({ photo, view: "objects" }, { step: true });
  byId("objects").scrollIntoView({ block: "nearest" });
}

function show(title, summary, ...content) {
  byId("objects-title").textContent = title;
  byId("objects-summary").textContent = summary;
  byId("objects-error").textContent = "";
  byId("objects-exports").hidden = true;
  fill(byId("named"), ...content, known).ariaBusy = false;
}

function label({ name, box, match }, photo) {
  const [left, top, right, bottom] = clipped(box, photo).map((edge, n) => (100 * edge) / photo.size[n % 2]);
  // At the picture's top or right edge, the name would stand outside it.
  const place = html("div", { class: `${match ? "match" : "guess"} ${top < 8 ? "high" : ""} ${left > 60 ? "late" : ""}` },
    html("bdi", { class: "clipped" }, match ? name : `${name}?`));
  place.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  return place;
}

function card(hit, photo) {
  const box = clipped(hit.box, photo).map(Math.round);
  const onclick = () => {
    begin(photo, box);
    search();
  };
  return html("li", { class: `card ${hit.match ? "match" : "guess"}`, "aria-label": hit.name },
    html("div", { class: "row", title: `Box ${boxText(box)}` },
      closeUp(photo, box),
      html("div", { class: "grows clipped" },
        html("div", { class: "name" }, nameLabel(hit.name)),
        html("p", { class: "confidence" }, "Confidence ", html("b", {}, hit.confidence.toFixed(2))))),
    state.info.name && html("div", { class: "actions" },
      html("button", { class: "onward", title: "Search the collection for what is in this box", onclick }, icon("search"), "Search this")));
}

function showNamed({ found, guesses }) {
  const { photo } = state, cards = (hits) => html("ul", { class: "cards" }, hits.map((hit) => card(hit, photo)));
  const picture = html("div", { class: "labelled" }, image(sourceOf(photo, LARGE)), [...guesses, ...found].map((hit) => label(hit, photo)));
  picture.style.setProperty("--aspect", photo.size[0] / photo.size[1]);
  show(found.length ? `Found ${counted(found.length, "object")}` : "No known object found", `In ${nameIn(photo)}`, picture,
    found.length && html("section", { id: "named-found", "aria-label": "Objects found" }, cards(found)),
    guesses.length && html("details", { id: "named-guesses" },
      html("summary", {}, counted(guesses.length, "guess", "guesses")), html("p", { class: "soft" }, GUESSES), cards(guesses)));
  byId("objects-exports").hidden = !found.length;
}

function run() {
  const { photo } = state;
  naming.cancel();
  if (!photo) {
    return show("Name known objects", "",
      blank("Which of them are in your photo?",
        html("p", {}, `Drop or paste it here${state.info.name ? ", or pick one from the collection and press “Name objects”" : ""}.`)));
  }
  show("Looking…", `In ${nameIn(photo)}`);
  byId("named").ariaBusy = true;
  naming.run(
    async (signal) => (await post("detect", [fieldOf(photo)], signal)).json(),
    showNamed,
    (error) => show("That did not work", "", failure(error, run)));
}

async function saveAs(format) {
  byId("objects-error").textContent = "";
  try {
    save(await (await post("detect", [fieldOf(state.photo), ["format", format]])).blob(), EXPORT_NAMES[format]);
  } catch (error) {
    byId("objects-error").textContent = error.message;
  }
}

function listKnown() {
  const content = html("ul", { class: "cards" });
  const item = (object) =>
    html("li", { class: "row" }, html("span", { class: "close-up" }, image(object.icon)), nameLabel(object.name));
  fill(known, html("summary", {}, `This server knows ${counted(state.info.objects, "object")}`), content);
  known.ontoggle = () => known.open && get("objects").then(
    ({ objects }) => fill(content, objects.map(item)),
    (error) => fill(content, html("li", { class: "error" }, error.message)));
}

export function startNaming() {
  if (!state.info.objects) return;
  byId("to-objects").hidden = byId("name-objects").hidden = false;
  byId("name-objects").onclick = () => look(state.picture);
  for (const button of byId("objects-exports").children) button.onclick = () => saveAs(button.value);
  divertUploads("objects", look);
  // With no index, no other view is ever shown.
  if (!state.info.name) divertUploads("collection", look);
  // The query's own buttons still choose a query.
  for (const button of document.querySelectorAll("aside .choose")) {
    button.addEventListener("click", () => state.view === "objects" && change({ view: "collection" }));
  }
  const cover = byId("drop"), usual = cover.textContent;
  addEventListener("dragenter", () => (cover.textContent = byId("objects").hidden ? usual : "Drop the photo to name its objects"));
  listKnown();
  watch(["photo"], run);
  run();
}
