// Starts the page, and shows the view that its address names.

import "./compare.js";
import "./dropping.js";
import "./filters.js";
import "./grid.js";
import "./keys.js";
import "./map.js";
import "./ranking.js";
import { $, $$, button, counted, fill, notice, toast } from "./dom.js";
import { collection, follow, go, refresh, state, watch } from "./state.js";

watch(() => {
  $("#search").hidden = state.view !== "search";
  $("#collection").hidden = state.view === "search";
  $("#grid").hidden = state.view !== "browse";
  $("#map").hidden = state.view !== "map";
  for (const tab of $$("[data-view]")) tab.ariaCurrent = tab.dataset.view === state.view;
  const patients = collection.patients - collection.without_patient_id;
  fill($("#counts"), counted(collection.cases, "case"), patients > 0 && ` · ${counted(patients, "patient")}`);
});

for (const tab of $$("[data-view]")) {
  tab.onclick = () => {
    go({ view: tab.dataset.view, open: null });
    refresh(false);
  };
}
addEventListener("unhandledrejection", (event) => toast(event.reason.message, true));
addEventListener("popstate", follow);
// Cases may have been indexed in the meantime.
addEventListener("focus", () => refresh(false).catch(() => {}));

refresh().catch((error) => $("header").after(notice("error", error.message, button("Try again", () => location.reload()))));
