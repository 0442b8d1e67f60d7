// What repeats in the collection: starting the server's job, following it, and listing its groups or motifs.

import { Latest, post } from "./api.js";
import { blank, byId, failure, fill, html, icon, nameLabel, press, save } from "./dom.js";
import { change, declare, isNumbers, isSame, state, watch } from "./model.js";
import { overlayOf } from "./overlay.js";
import { boxed, clipped } from "./pictures.js";
import { searchOnward } from "./search.js";
import { CHANGED, counted, distinctNames, number, placeOf, titleOf } from "./wording.js";

const PAUSE_MS = 700;
const GROUPS_AT_ONCE = 20, MEMBERS_AT_ONCE = 12;
const KINDS = {
  groups: { noun: "group", title: "Group", none: "No two pictures show the same thing" },
  motifs: { noun: "motif", title: "Motif", none: "No motif recurs" },
};

/** Which of KINDS is asked for. */
declare("grouping", null, { isValid: (kind) => Object.hasOwn(KINDS, kind) });
/** The open overlay: the index of a group, and of two of its members. */
declare("pair", null, { isValid: (pair) => isNumbers(pair, 3) });

const list = byId("group-list"), dialog = byId("pair"), sides = ["pair-first", "pair-second"].map(byId);
const job = new Latest();
/** The fields of the job on the screen, and its groups once it is done. */
let asked = null, groups = null;

function show(title, summary, ...content) {
  byId("groups-title").textContent = title;
  byId("groups-summary").textContent = summary;
  byId("groups-error").textContent = "";
  byId("groups-export").hidden = !groups?.length;
  byId("groups-stale").hidden = true;
  fill(list, ...content).ariaBusy = false;
  showPair();
}

function showChoice() {
  show("Find what repeats", "This needs no query. It compares the pictures that pass the filter, which can take minutes.",
    blank("Groups or motifs",
      html("p", {}, "A group is the pictures that show the same thing: copies, crops and other views."),
      html("p", {}, "A motif is a part that recurs in otherwise different pictures, such as a logo.")));
}

/** Asks until the server has the answer. It gives up a job that nobody asks for. */
async function follow(signal) {
  const status = html("p"), bar = html("progress", { "aria-label": "Progress" });
  show(`Finding ${state.grouping}…`, "You can search meanwhile.",
    html("div", { class: "blank" }, status, bar, html("button", { onclick: () => change({ grouping: null }) }, "Stop")));
  list.ariaBusy = true;
  for (const fields = [...asked, ["details", true]]; !signal.aborted; await new Promise((wake) => setTimeout(wake, PAUSE_MS))) {
    try {
      const response = await post("groups", fields, signal), answer = await response.json();
      if (response.status === 200) return answer;
      status.textContent = answer.total ? `${answer.stage}: ${number(answer.done)} of ${number(answer.total)}` : answer.stage;
      bar.value = answer.done / (answer.total || 1);
    } catch (error) {
      if (error.status !== 503) throw error;
      status.textContent = `Waiting. ${error.message.replace(": try again shortly", "")}`;
    }
  }
}

/** The elements for some of the items, and a button that adds the next ones. */
function inPortions(container, items, atOnce, elementOf) {
  function extend() {
    const first = container.children.length, added = items.slice(first, first + atOnce).map((item, n) => elementOf(item, first + n));
    container.append(...added);
    const left = items.length - container.children.length;
    fill(further, `Show more (${number(left)} left)`).hidden = !left;
    return added[0];
  }
  const further = html("button", { class: "further", onclick: () => extend().querySelector("button").focus() });
  extend();
  return [container, further];
}

function card(member, name, pair) {
  const box = clipped(member.box, member), isGone = !member.preview;
  return html("li", { class: "card", "aria-label": titleOf(member) },
    html("div", { class: "view" },
      isGone ? html("span", { class: "missing" }, "No longer in the index") : boxed(member, box),
      placeOf(member) && html("span", { class: "badge when" }, placeOf(member))),
    html("div", { class: "row" },
      html("div", { class: "grows clipped", title: member.id },
        html("div", { class: "name" }, nameLabel(name)), html("p", { class: "soft small" }, member.size.join(" × ")))),
    member.changed && html("p", { class: "row changed soft" }, CHANGED),
    !isGone && html("div", { class: "actions" },
      html("button", { onclick: () => change({ pair }) }, "Overlay"),
      html("button", { class: "onward", title: "Search for what is in this box", onclick: () => searchOnward({ ...member, box }) },
        icon("search"), "Search this")));
}

function showGroups(answer) {
  const { noun, title, none } = KINDS[state.grouping];
  function section({ members }, at) {
    const names = distinctNames(members);
    return html("section", { "aria-label": `${title} ${at + 1}` },
      html("h3", {}, `${title} ${at + 1} `, html("span", { class: "soft" }, counted(members.length, "picture"))),
      inPortions(html("ul", { class: "cards" }), members, MEMBERS_AT_ONCE, (member, n) => card(member, names.get(member), [at, 0, n || 1])));
  }
  groups = answer.groups;
  const pictures = new Set(groups.flatMap(({ members }) => members.map(({ id }) => id))).size;
  if (groups.length) {
    show(`Found ${counted(groups.length, noun)} in ${counted(pictures, "picture")}`, "A box marks what a picture shares with the others.",
      inPortions(html("div"), groups, GROUPS_AT_ONCE, section));
  } else show(none, "");
  byId("groups-stale").hidden = answer.current;
}

function run() {
  groups = null;
  job.run(follow, showGroups, (error) => show("That did not work", "", failure(error, run)));
}

function render() {
  const wanted = state.grouping && [["motifs", state.grouping === "motifs"], ["where", JSON.stringify(state.where)]];
  for (const kind in KINDS) press(byId(`find-${kind}`), kind === state.grouping);
  if (isSame(wanted, asked)) return;
  job.cancel();
  groups = null;
  // A filter that is changed in another view starts no job.
  asked = state.view === "groups" ? wanted : null;
  if (asked) run();
  else showChoice();
}

function showPair() {
  const [at, ...chosen] = state.pair ?? [], members = (state.view === "groups" && groups?.[at]?.members) || [];
  if (!state.pair || !chosen.every((n) => members[n])) return dialog.close();
  const names = distinctNames(members), option = (member) => new Option([names.get(member), placeOf(member)].filter(Boolean).join(", "));
  sides.forEach((side, n) => (fill(side, members.map(option)).selectedIndex = chosen[n]));
  fill(byId("pair-overlay"), overlayOf(...chosen.map((n) => ({ picture: members[n], box: members[n].box }))));
  if (!dialog.open) dialog.showModal();
}

async function saveTable() {
  byId("groups-error").textContent = "";
  try {
    if (!byId("groups-stale").hidden) throw new Error("Find them again first, so that the table is what you see.");
    const response = await post("groups", [...asked, ["format", "csv"]]);
    // The server has forgotten them, and has begun again.
    if (response.status === 202) return run();
    save(await response.blob(), `${state.grouping}.csv`);
  } catch (error) {
    byId("groups-error").textContent = error.message;
  }
}

export function startGroups() {
  for (const grouping in KINDS) byId(`find-${grouping}`).onclick = () => change({ grouping, pair: null }, { step: true });
  for (const side of sides) side.onchange = () => change({ pair: [state.pair[0], ...sides.map((each) => each.selectedIndex)] });
  // It also closes while the groups are not there yet, and must then open again.
  dialog.onclose = () => groups && !dialog.open && change({ pair: null });
  byId("groups-export").onclick = saveTable;
  byId("groups-again").onclick = run;
  watch(["grouping", "where", "view"], render);
  watch(["pair"], showPair);
  watch(["commit"], () => (byId("groups-stale").hidden = !groups));
  showChoice();
}
