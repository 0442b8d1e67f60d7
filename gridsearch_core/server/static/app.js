// Starts the page's parts and joins them.

import { get } from "./api.js";
import { startBoxEditor } from "./box-editor.js";
import { browse, showFailure, startCollection } from "./collection.js";
import { byId } from "./dom.js";
import { startFilters } from "./filters.js";
import { focusEditor, startQueryPanel } from "./query-panel.js";
import { begin, refresh, search, startSearch } from "./search.js";
import { startUploads } from "./uploads.js";

function pick(picture) {
  begin(picture);
  focusEditor();
}

function start(info) {
  document.title = `${info.name} · gridsearch`;
  byId("index-name").textContent = info.name;
  startQueryPanel();
  startBoxEditor(search);
  startUploads(info.limits.upload_bytes, pick);
  startSearch(info);
  startFilters(info.metadata_keys, () => {
    browse();
    refresh();
  });
  startCollection(pick);
}

const connect = () => get("info").then(start, (error) => showFailure(error, connect));

connect();
