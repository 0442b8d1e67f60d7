// What the page says. It follows the terminal and the report.

export const GUESSES = "The closest of the rest, with too little evidence to call a match.";
export const CHANGED = "Shown as it was: its file has changed since it was indexed";
export const OWN_PICTURE = "The query's own picture";

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

export const boxText = (box) => box.map(Math.round).join(",");

const lastPart = (path) => path.split(/[/\\]/).at(-1) || path;

/** For a picture, a frame or a hit: the last part of its path, and its member if that is an archive. */
export const nameOf = ({ id, video, file, member }) => [lastPart(file ?? video ?? id), member].filter(Boolean).join(", ");

/** From each item to its name. Files that share a name get as many of their folders as tell them apart. */
export function distinctNames(items) {
  const pathOf = ({ id, video, file }) => file ?? video ?? id, names = new Map();
  for (const [name, alike] of Map.groupBy(items, nameOf)) {
    const paths = [...new Set(alike.map(pathOf))];
    const foldersOf = (path, count) => path.split(/[/\\]/).slice(-1 - count, -1).map((folder) => `${folder}/`).join("");
    const deepest = paths.reduce((most, path) => Math.max(most, path.split(/[/\\]/).length), 0);
    let count = 0;
    while (count < deepest && new Set(paths.map((path) => foldersOf(path, count))).size < paths.length) count++;
    for (const item of alike) names.set(item, foldersOf(pathOf(item), count) + name);
  }
  return names;
}

export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const padded = (part) => String(part).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(rest)}`;
}

/** "0:12 to 0:19" for an appearance, "0:12" for a frame, and nothing for a picture. */
const whenOf = ({ video, time, start = time, end = time }) =>
  video ? [...new Set([clock(start), clock(end)])].join(" to ") : "";

/** The time in a video, or the page in a document. */
export const placeOf = (item) => (item.page ? `page ${item.page}` : whenOf(item));

export const titleOf = (item) => [nameOf(item), placeOf(item)].filter(Boolean).join(", ");

/** `found` are the matches that count. */
export function verdict(found, complete) {
  if (!found.length) return complete ? "Not found" : "More matched than the query's own picture";
  const least = complete ? "" : "at least ";
  const pictures = new Set(found.filter((hit) => !hit.video).map((hit) => hit.id)).size;
  const videos = new Set(found.filter((hit) => hit.video).map((hit) => hit.video)).size;
  const times = found.length > pictures + videos ? ` ${least}${number(found.length)} times` : "";
  const places = [pictures && counted(pictures, "picture"), videos && counted(videos, "video")];
  return `Found${times} in ${least}${places.filter(Boolean).join(" and ")}`;
}

export function turnAdvice({ angle, turn }) {
  const degrees = (value) => `${Math.round(value)}°`.replace("-", "−");
  const next = degrees((angle + turn + 360) % 360);
  return `For a more distinctive view, turn by ${turn > 0 ? "+" : ""}${degrees(turn)}: from about ${degrees(angle)} to ${next}.`;
}
