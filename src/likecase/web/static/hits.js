// The hits, the notices above them, and their export.

import { post } from "./api.js";
import { card, iconButton } from "./cards.js";
import { relabel } from "./changing.js";
import { $, button, counted, fill, ignoreSecondClicks, make, notice, percent, problem } from "./dom.js";
import { restoreFocus } from "./focus.js";
import { refresh } from "./following.js";
import { load } from "./loading.js";
import { canSearch, hasMoreHits, hitsOnShow, isSame, judge, openCase, PAGE, query, search, searchFor, shown } from "./searching.js";
import { collection, go, session, state, update } from "./state.js";

const list = $("#hits");
/** Where in the collection the cases on offer are taken from, as a share of it. */
const sampleStart = Math.random();

export const judging = (id, more) => [
  button("✓ Like", () => judge(id, "like", more), { className: "like", title: "More like this (L)" }),
  button("✕ Unlike", () => judge(id, "unlike", more), { className: "unlike", title: "Fewer like this (U)" }),
];

function hitCard(hit, place) {
  return card(
    hit,
    { place, open: () => openCase(hit) },
    make("span.badge", {}, `${hit.rank}`, state.study && hit.cases && ` · ${counted(hit.cases.length, "image")}`),
    !state.suggest && make("span.badge.right", { title: "Score: higher is more similar" }, hit.score.toFixed(3)),
    make("div.row", {}, judging(hit.id), iconButton("✎", "edit", "Edit the label", () => relabel([hit.id], hit.label))),
  );
}

function noCase(text) {
  if (!collection.cases) return notice("plain", "The collection is empty. Add cases with: likecase index");
  if (!state.where.length) return notice("plain", state.text ? "No case matches these words." : "No other case is left to show.");
  return notice("plain", text, button("Clear the filters", () => go({ where: [] })));
}

function hiddenNotice({ own_patient: own, per_patient: repeated } = {}) {
  const parts = [
    own && [`${counted(own, "hit")} of the query's own patient`, button("Show own patient", () => go({ same: true }))],
    repeated && [`${counted(repeated, "further hit")} of the patients below`, button("Show all of each", () => go({ every: true }))],
  ].filter(Boolean);
  const buttons = make("span.row", {}, parts.map(([, show]) => show));
  return parts.length && notice("plain", `Hidden: ${parts.map(([text]) => text).join(", and ")}.`, buttons);
}

function remarks({ hits, unfamiliar, routing, hidden }) {
  const route = routing?.steps.map((step) => `${step.label} (${percent(step.confidence)})`).join(" → ");
  return [
    unfamiliar && notice("warning", "Nothing in the collection is like this image. These are only the least different cases."),
    routing && notice("plain", route ? `Ranked within ${route}.` : "No group is a clear fit, so this is the plain ranking."),
    state.suggest && notice("plain", "These are not the best hits, but those whose marking would teach the most.", button("Show the best", () => go({ suggest: false }))),
    hiddenNotice(hidden),
    !hits.length && !hidden && noCase(`No other case meets these filters${state.text ? " and words" : ""}.`),
  ];
}

/** Show these cards. `found` is the search that gave them, if one did. */
function present(title, cards, notices = [], found = null) {
  update({ found });
  fill($("#results-title"), title, found && make("span.faint", {}, cards.length.toLocaleString("en")));
  fill($("#notices"), notices);
  fill(list, cards).ariaBusy = false;
  list.dataset.total = cards.length;
  $("#export-csv").disabled = $("#export-sheet").disabled = !hitsOnShow().length;
  $("#more").hidden = !hasMoreHits();
  restoreFocus();
}

function wait() {
  present("Searching…", Array.from({ length: PAGE }, (_, place) => make("div.card.waiting", { tabIndex: -1, "data-place": place })));
  list.ariaBusy = true;
}

async function offerCases(signal, where) {
  const { total } = await post("cases", { where, limit: 1 }, signal);
  const offset = Math.floor(sampleStart * Math.max(0, total - PAGE));
  const { cases } = await post("cases", { where, offset, limit: PAGE }, signal);
  const cards = cases.map((one, place) => card(one, { place, open: () => searchFor(one.id) }));
  present("Or pick a case", cards, [!total && noCase("No case meets these filters.")]);
}

/** Whether two requests differ in no other keys than these. */
function differOnlyIn(keys, one, other) {
  const ignored = Object.fromEntries(keys.map((key) => [key, null]));
  return Boolean(other) && isSame({ ...one, ...ignored }, { ...other, ...ignored });
}

async function find(signal, { request, where, isOpening }) {
  if (isOpening) return wait();
  list.ariaBusy = true;
  if (!request) return offerCases(signal, where);
  const [before, { epoch }, asked] = [session.found, collection, query()];
  const isMore = differOnlyIn(["k"], request, before?.request) && request.k > before.request.k && before.epoch === epoch;
  // The hits for another image must not stand beside this one.
  if (!before || before.query.case !== asked.case || before.query.upload !== asked.upload) wait();
  const answer = await post("answers", { ...request, after: isMore ? before.answer.answer : null }, signal);
  const title = shown() ? `Similar ${state.study ? "studies" : "cases"}` : request.text ? "Matching cases" : "Best examples";
  present(title, answer.hits.map(hitCard), remarks(answer), { request, query: asked, answer, epoch });
  if (!differOnlyIn(["k", "like", "unlike"], request, before?.request)) $("#hits-scroll").scrollTop = 0;
}

async function download(form, name) {
  let file;
  try {
    file = await post(`export/${form}`, { answer: session.found.answer.answer });
  } catch (error) {
    if (error.status !== 404) throw error;
    await refresh();
    throw new Error("These hits had been left for too long, so they were searched for again. Export them once more.");
  }
  const href = URL.createObjectURL(file);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

load(
  () => (state.view === "search" ? { request: canSearch() && search(), where: state.where, isOpening: Boolean(session.opening) } : null),
  find,
  (error) => present("No hits", [], [problem(error.message, button("Try again", refresh))]),
);

ignoreSecondClicks($("#results"));
$("#more").onclick = () => go({ pages: state.pages + 1 }, { replace: true });
$("#export-csv").onclick = () => download("csv", "hits.csv");
$("#export-sheet").onclick = () => download("sheet", "hits.png");
