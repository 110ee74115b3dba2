// Starts the page, and shows the view that its address names.

import "./details.js";
import "./differential.js";
import "./dropping.js";
import "./filters.js";
import "./grid.js";
import "./keys.js";
import "./map.js";
import "./ranking.js";
import "./study.js";
import { $, $$, counted, fill, toast } from "./dom.js";
import { keepFollowing } from "./following.js";
import { openLinkedStudy } from "./opening.js";
import { collection, followAddress, go, state, watch } from "./state.js";

watch(() => {
  $("#search").hidden = state.view !== "search";
  $("#collection").hidden = !["browse", "map"].includes(state.view);
  $("#grid").hidden = state.view !== "browse";
  $("#map").hidden = state.view !== "map";
  $("#audit").hidden = state.view !== "audit";
  for (const tab of $$("[data-view]")) tab.ariaCurrent = tab.dataset.view === state.view;
  const patients = collection.patients - collection.without_patient_id;
  fill($("#counts"), counted(collection.cases, "case"), patients > 0 && ` · ${counted(patients, "patient")}`);
});

function arrive() {
  followAddress();
  openLinkedStudy();
}

for (const tab of $$("[data-view]")) tab.onclick = () => go({ view: tab.dataset.view, open: null });
addEventListener("unhandledrejection", (event) => toast(event.reason.message, { isError: true }));
addEventListener("popstate", arrive);
arrive();
keepFollowing();
