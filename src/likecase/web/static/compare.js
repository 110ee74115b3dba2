// The case view's pictures: one case, beside the query if it is a hit, with the parts that match.

import { post } from "./api.js";
import { $, fill, keyOf } from "./dom.js";
import { ViewerImage } from "./image.js";
import { load } from "./loading.js";
import { inPixels } from "./painting.js";
import { viewer as main } from "./query.js";
import { hasMoreHits, hitsOnShow, marked, openCase, PAGE, searchedMark, shown } from "./searching.js";
import { go, redraw, session, state, watch } from "./state.js";
import { Viewer } from "./viewer.js";

const dialog = $("#compare");
const ours = new Viewer($("#compare-query"), { title: "Query" });
const theirs = new Viewer($("#compare-hit"));
let parts = {};
/** The id of the last hit on show, while the next page is fetched to step on from it. */
let steppingFrom = null;

/** The place among the hits of the open case, or of its study. −1 if it is no hit. */
export function hitPlace() {
  const hits = state.view === "search" ? hitsOnShow() : [];
  const id = state.open?.id;
  const own = hits.findIndex((hit) => hit.id === id);
  return own >= 0 ? own : hits.findIndex((hit) => hit.cases?.some((one) => one.id === id));
}

const isBesideQuery = () => Boolean(state.open && state.view === "search" && shown() && state.open.id !== state.case);

function step(by) {
  const hit = hitsOnShow()[hitPlace() + by];
  if (hit) return openCase(hit, { replace: true });
  if (by < 0 || !hasMoreHits()) return;
  steppingFrom = state.open.id;
  go({ pages: Math.floor(hitsOnShow().length / PAGE) + 1 }, { replace: true });
}

function finishStep() {
  if (!steppingFrom || session.found?.request.k < PAGE * state.pages) return;
  const isStillThere = steppingFrom === state.open?.id;
  steppingFrom = null;
  if (isStillThere) step(1);
}

function showParts(found = parts) {
  parts = found;
  const { checked } = $("#show-parts");
  ours.overlay(checked && parts.query);
  theirs.overlay(checked && parts.hit);
  $("#show-parts").parentElement.hidden = !parts.hit;
  fill($("#parts-notice"), parts.notice);
}

/** Loaded once for all the hits, so that its zoom and its window stay while they are stepped through. */
async function loadQuery(signal, { source, mark }, isNew) {
  if (!isNew && ours.image) return;
  ours.say("");
  if (!source) return;
  const window = main.image && main.window;
  await ours.show(main.image ?? (await ViewerImage.of(source, signal)), { slice: mark.slice, window }, signal);
  ours.outline(mark);
  ours.closeIn();
  redraw();
}

async function loadCase(signal, { open, isReady }, isNew) {
  if (isNew) theirs.say("Opening the image…", true);
  if (!open || !isReady) return;
  const { id, slice, outline } = open;
  const image = await ViewerImage.of({ case: id, slice }, signal);
  if (image.equals(theirs.image)) return;
  await theirs.show(image, { slice, window: image.hounsfield && ours.image?.hounsfield ? ours.window : null }, signal);
  theirs.outline(outline ? { box: inPixels(outline, image), slice } : {});
  theirs.closeIn();
  showParts();
}

async function loadParts(signal, { asked }, isNew) {
  if (isNew) showParts(asked ? { notice: "Finding the parts that match…" } : {});
  if (asked) showParts(await post("parts", asked, signal));
}

function comparison() {
  if (!isBesideQuery() || !ours.image) return null;
  const [{ box, slice }, { open }] = [searchedMark(), state];
  return { ...marked(), box, slice, hit: open.id, hit_slice: open.slice, hit_outline: open.outline };
}

function showDialog() {
  if (!state.open) return dialog.close();
  ours.element.hidden = !isBesideQuery();
  const place = hitPlace();
  $("#previous-hit").hidden = $("#next-hit").hidden = place < 0;
  $("#previous-hit").ariaDisabled = place < 1;
  $("#next-hit").ariaDisabled = place + 1 >= hitsOnShow().length && !hasMoreHits();
  if (dialog.open) return;
  dialog.showModal();
  theirs.canvas.focus();
}

watch(showDialog);
watch(finishStep);
load(() => ({ source: isBesideQuery() && shown(), mark: searchedMark() }), loadQuery, (error) => {
  ours.say(error.message);
  redraw();
});
// A CT hit takes the query's window, and so waits until the query is on show or has failed.
const isQuerySettled = () => !isBesideQuery() || Boolean(ours.image || ours.status.textContent);
load(() => ({ open: state.open, isReady: isQuerySettled() }), loadCase, (error) => theirs.say(error.message));
load(() => ({ asked: comparison() }), loadParts, (error) => showParts({ notice: error.message }));

const KEYS = { ArrowLeft: "#previous-hit", ArrowRight: "#next-hit", m: "#show-parts", l: ".like", u: ".unlike", e: ".edit" };

// On the window, since the focus falls out of the dialog when its buttons are redrawn.
addEventListener("keydown", (event) => {
  const isTaken = event.target.matches("select, [type=range]") || event.altKey || event.ctrlKey || event.metaKey;
  const control = dialog.open && !$("#ask").open && !isTaken && KEYS[keyOf(event)];
  if (!control) return;
  event.preventDefault();
  dialog.querySelector(`${control}:not([hidden])`)?.click();
});
dialog.oncancel = $("#close-compare").onclick = () => go({ open: null });
dialog.onclose = () => state.open && !dialog.open && go({ open: null });
$("#previous-hit").onclick = () => step(-1);
$("#next-hit").onclick = () => step(1);
$("#show-parts").onchange = () => showParts();
