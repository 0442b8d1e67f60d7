// Saving the work to a file, with its uploads inside, and opening it again.

import { isWork, packed, restore, unpacked } from "./address.js";
import { byId, report, save } from "./dom.js";
import { isInIndex } from "./marked-pictures.js";
import { fields, isObject, state, watch } from "./model.js";
import { PICTURE, readUpload } from "./upload-store.js";
import { nameOf } from "./wording.js";

const FORMAT = "gridsearch work", VERSION = 1;
// Beside the uploads, which Base64 makes a third larger.
const MOST_OTHER_BYTES = 100e6;

const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.slice(reader.result.indexOf(",") + 1));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

async function saveWork() {
  const now = { ...state }, work = packed(now), uploads = {};
  for (const name of fields.keys()) {
    if (now[name]?.upload instanceof File) uploads[name] = await base64Of(now[name].upload);
  }
  save(new Blob([JSON.stringify({ format: FORMAT, version: VERSION, work, uploads })]), "work.gridsearch.json");
}

async function parsed(file) {
  const mostBytes = 2 * state.info.limits.upload_bytes + MOST_OTHER_BYTES;
  const text = file.size > mostBytes ? "" : await file.text();
  if (!text.slice(0, 200).includes(FORMAT)) throw new Error("It is not a file that Save work wrote.");
  let saved;
  try {
    saved = JSON.parse(text);
    if (saved.version === VERSION) {
      const files = Object.entries(saved.uploads).map(([name, base64]) =>
        [name, new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], saved.work[name].name)]);
      const isInside = ([name, value]) => !value?.upload || name in saved.uploads;
      if (isObject(saved.work) && isWork(saved.work) && Object.entries(saved.work).every(isInside)) return [saved.work, files];
    }
  } catch {
    // The message below says it.
  }
  throw new Error(saved?.version > VERSION ? "A newer gridsearch saved it." : "It is damaged or cut short.");
}

/** Changes nothing unless all of the file can be used, and Back then returns to the work before. */
export async function openWork(file) {
  report(`Reading ${file.name}…`);
  try {
    const [json, files] = await parsed(file);
    for (const [name, upload] of files) json[name] = PICTURE.pack(await readUpload(upload));
    const work = await unpacked(json);
    if (work.picture?.id && !work.marks.length && !(await isInIndex(work.picture))) {
      throw new Error(`Its query, ${nameOf(work.picture)}, is not in this index.`);
    }
    if (work.marks.length && !(await isAnyInIndex(work.marks))) throw new Error("None of its marked pictures is in this index.");
    restore(work, { step: true });
    report("");
  } catch (error) {
    report(`${file.name} was not opened. ${error.message}`, true);
  }
}

async function isAnyInIndex(marks) {
  for (const { picture } of marks) if (await isInIndex(picture)) return true;
  return false;
}

export function startWorkFile() {
  const input = byId("work-file");
  watch(["picture"], () => (byId("save-work").disabled = !state.picture));
  byId("save-work").onclick = () => saveWork().catch((error) => report(`The work was not saved. ${error.message}`, true));
  byId("open-work").onclick = () => input.click();
  input.onchange = () => {
    if (input.files.length) openWork(input.files[0]);
    input.value = "";
  };
}
