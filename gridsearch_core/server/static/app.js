// Starts the page's parts and joins them.

import { followAddress, keepAddress } from "./address.js";
import { get } from "./api.js";
import { startBoxEditor } from "./box-editor.js";
import { showFailure, startCollection } from "./collection.js";
import { byId } from "./dom.js";
import { startFilters } from "./filters.js";
import { startFollowing } from "./following.js";
import { startHitDialog } from "./hit-dialog.js";
import { startGroups } from "./groups.js";
import { change } from "./model.js";
import { startNaming } from "./naming.js";
import { startPages } from "./pages.js";
import { startPlayer } from "./player.js";
import { pick, startQueryPanel } from "./query-panel.js";
import { startResults } from "./results.js";
import { startReviewBar } from "./review-bar.js";
import { startSearch } from "./search.js";
import { startUploads } from "./uploads.js";
import { startViews } from "./views.js";
import { startWorkFile } from "./work-file.js";

function start(info) {
  document.title = [info.name, "gridsearch"].filter(Boolean).join(" · ");
  document.body.classList.toggle("no-index", !info.name);
  byId("index-name").textContent = info.name;
  change({ info, commit: info.commit });
  keepAddress();
  startQueryPanel();
  startBoxEditor();
  startUploads();
  startWorkFile();
  startSearch();
  startResults();
  startHitDialog();
  startPlayer();
  startReviewBar();
  startFilters();
  startGroups();
  startPages();
  startNaming();
  if (info.name) startCollection(pick);
  startFollowing();
  startViews();
  followAddress();
}

const connect = () => get("info").then(start, (error) => showFailure(error, connect));

connect();
