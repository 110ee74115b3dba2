// The hits, the notices above them, and their export.

import { latest, post, request } from "./api.js";
import { card, relabel } from "./cards.js";
import { advise } from "./differential.js";
import { $, button, counted, fill, make, notice } from "./dom.js";
import { canSearch, collection, go, judge, marked, PAGE, refresh, search, searchFor, shown, state, uploading, watch } from "./state.js";

const list = $("#hits");
let query;

/** The hits on show, best first. */
export let hits = [];

export const judging = (id, more) => [
  button("✓ Like", () => judge(id, "like", more), { className: "like", title: "More like this (L)" }),
  button("✕ Unlike", () => judge(id, "unlike", more), { className: "unlike", title: "Fewer like this (U)" }),
];

function hitCard(hit) {
  return card(
    hit,
    () => go({ open: { id: hit.id, slice: hit.slice } }),
    make("span.badge", {}, `${hit.rank}`),
    make("span.badge.right", { title: "Score: higher is more similar" }, hit.score.toFixed(3)),
    make("div.row", {}, judging(hit.id), button("✎", () => relabel([hit.id], hit.label), {
      className: "edit", title: "Edit the label (E)", "aria-label": "Edit the label",
    })),
  );
}

function remarks({ unfamiliar, routing, hidden }) {
  const route = routing?.steps.map((step) => `${step.label} (${Math.round(100 * step.confidence)}%)`).join(" → ");
  const filtered = Object.keys(state.where).length;
  return [
    unfamiliar && notice("warning", "Nothing in the collection is like this image. These are only the least different cases."),
    routing && notice("plain", route ? `Ranked within ${route}.` : "No group is a clear fit, so this is the plain ranking."),
    state.suggest && notice("plain", "These are not the best hits, but those whose marking would teach the most.", button("Show the best", () => go({ suggest: false }))),
    hidden?.own_patient > 0 && notice("plain", `Hidden: ${counted(hidden.own_patient, "hit")} of the query's own patient.`, button("Show", () => go({ same: true }))),
    !hits.length && !hidden && (filtered
      ? notice("plain", "No case meets these filters.", button("Clear the filters", () => go({ where: {} })))
      : notice("plain", "No other case is left to show.")),
  ];
}

function wait() {
  hits = [];
  present("Searching…", "", Array.from({ length: PAGE }, () => make("div.card.waiting", { tabIndex: -1 })));
  list.ariaBusy = true;
}

function present(title, detail, cards, notices = []) {
  // The keyboard's place stays where it was.
  const focused = [...list.children].findIndex((one) => one.contains(document.activeElement));
  fill($("#results-title"), title, make("span.faint", {}, detail));
  fill($("#notices"), notices);
  fill(list, cards).ariaBusy = false;
  list.children[Math.min(focused, cards.length - 1)]?.focus({ preventScroll: true });
  $("#export-csv").disabled = $("#export-sheet").disabled = !hits.length;
  $("#more").hidden = hits.length < PAGE * state.pages || hits.length >= collection.limits.hits;
  dispatchEvent(new Event("hits"));
}

const find = latest(
  async (signal) => {
    list.ariaBusy = true;
    // What was said of the query before must not stand beside this one.
    if (query !== (query = JSON.stringify(marked()))) advise(false);
    if (uploading.controller) return wait();
    if (!canSearch()) {
      const { total } = await post("cases", { where: state.where, limit: 1 }, signal);
      const offset = Math.floor(Math.random() * Math.max(0, total - PAGE));
      const { cases } = await post("cases", { where: state.where, offset, limit: PAGE }, signal);
      hits = [];
      const none = collection.cases ? "No case meets these filters." : "The collection is empty. Add cases with: likecase index";
      const cards = cases.map((one) => card(one, () => searchFor(one.id)));
      return present("Or pick a case", "", cards, [!total && notice("plain", none)]);
    }
    if (!hits.length) wait();
    const answer = await post("search", search(), signal);
    hits = answer.hits;
    present(shown() ? "Similar cases" : "Best examples", hits.length.toLocaleString("en"), hits.map(hitCard), remarks(answer));
    if (state.pages === 1) $("#hits-scroll").scrollTop = 0;
    advise();
  },
  (error) => {
    hits = [];
    const problem = notice("error", error.message, button("Try again", () => refresh()));
    present("No hits", "", [], [Object.assign(problem, { role: "alert" })]);
    advise(false);
  },
);

async function download(form, name) {
  const reply = await request(`/api/export/${form}`, { method: "POST", body: search() });
  const href = URL.createObjectURL(await reply.blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

$("#more").onclick = () => go({ pages: state.pages + 1 }, { replace: true });
$("#export-csv").onclick = () => download("csv", "hits.csv");
$("#export-sheet").onclick = () => download("sheet", "hits.png");
watch(() => state.view === "search" && find([search(), collection.version, Boolean(uploading.controller)]));
