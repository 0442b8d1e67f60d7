// Pictures as members of the work. An upload is kept in the browser, since the server keeps nothing.

import { post } from "./api.js";
import { isNumbers, isObject, state } from "./model.js";

const MOST_KEPT = 100;
const STORE = "uploads";
// What names a picture, and what an export needs of a hit.
const TEXTS = ["id", "video", "file", "member", "version"];
const NUMBERS = ["time", "start", "end", "page", "score", "confidence"];
const FLAGS = ["match", "changed"];

/** By key, those that this page has shown. */
const pictures = new Map();

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

async function openStore(mode) {
  const opening = indexedDB.open("gridsearch");
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
  const database = await settled(opening), store = database.transaction(STORE, mode).objectStore(STORE);
  database.close();
  return store;
}

async function keep(key, record) {
  const store = await openStore("readwrite");
  store.put(record, key);
  // Keys begin with the time, so the oldest come first.
  for (const old of (await settled(store.getAllKeys())).slice(0, -MOST_KEPT)) store.delete(old);
  await settled(store.transaction);
}

function remember(key, { jpeg, ...picture }) {
  return pictures.set(key, { ...picture, key, url: URL.createObjectURL(jpeg) }).get(key);
}

/** The server turns it upright, so the box is drawn on the pixels that are searched, whatever the browser can decode. */
export async function readUpload(chosen, signal = null) {
  const mostBytes = state.info.limits.upload_bytes;
  if (chosen.size > mostBytes) {
    throw new Error(`${chosen.name} is larger than the ${mostBytes / 1e6} MB that this server takes.`);
  }
  // A copy, since a browser refuses to send a file that has changed on disk since it was chosen.
  const upload = new File([await chosen.arrayBuffer()], chosen.name);
  const response = await post("upright", [["image", upload]], signal);
  const size = ["Width", "Height"].map((side) => Number(response.headers.get(`X-Picture-${side}`)));
  const record = { upload, size, jpeg: await response.blob() };
  const key = `${Date.now().toString(36)}-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  const isKept = await keep(key, record).then(() => true, () => false);
  return remember(key, { ...record, isKept });
}

async function findUpload({ upload: key, name }) {
  if (pictures.has(key)) return pictures.get(key);
  const record = await openStore("readonly").then((store) => settled(store.get(key))).catch(() => null);
  if (record) return remember(key, { ...record, isKept: true });
  throw new Error(`This address is for the upload ${name}, which this browser does not have. ` +
    "Where it was uploaded, press Save work, and open that file here.");
}

/** Differs once the index has another picture under the same id. */
export const versionOf = ({ preview }) => new URLSearchParams(preview).get("v") ?? undefined;

/** A lone surrogate stands for a byte of a file's name, and encodeURIComponent refuses it. */
function quoted(id) {
  const bytesOf = (unit) => [0xed, 0x80 | ((unit >> 6) & 63), 0x80 | (unit & 63)].map((byte) => `%${byte.toString(16)}`).join("");
  return [...id].map((each) => (each.isWellFormed() ? encodeURIComponent(each) : bytesOf(each.charCodeAt(0)))).join("");
}

const only = (picture, names) => Object.fromEntries(names.filter((name) => picture[name]).map((name) => [name, picture[name]]));

const areAll = (picture, names, type) => names.every((name) => picture[name] === undefined || typeof picture[name] === type);

/** A picture of the index, or a hit without its evidence. */
export const STORED = {
  isValid: (picture) =>
    isObject(picture) && Boolean(picture.id) && isNumbers(picture.size, 2) &&
    areAll(picture, TEXTS, "string") && areAll(picture, NUMBERS, "number") && areAll(picture, FLAGS, "boolean"),
  pack: (picture) => only({ ...picture, version: versionOf(picture) }, ["size", ...TEXTS, ...NUMBERS, ...FLAGS]),
  unpack: ({ version, ...picture }) => ({
    score: 0, confidence: 0, match: false, metadata: {},
    ...(picture.video && { time: 0, ...(picture.end && { start: 0 }) }),
    ...only(picture, ["size", ...TEXTS, ...NUMBERS, ...FLAGS]),
    preview: `api/preview?id=${quoted(picture.id)}${version ? `&v=${quoted(version)}` : ""}`,
  }),
};

/** For `declare`: a picture of the index, or an upload. */
export const PICTURE = {
  isValid: (picture) => typeof picture?.upload === "string" || STORED.isValid(picture),
  pack: (picture) => (picture.upload ? { upload: picture.key, name: picture.upload.name } : STORED.pack(picture)),
  unpack: (picture) => (picture.upload ? findUpload(picture) : STORED.unpack(picture)),
};
