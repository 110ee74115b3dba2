// One hit beside the query, with the parts that match.

import { get, latest, post } from "./api.js";
import { dots, heading, labelText, relabel } from "./cards.js";
import { $, button, fill, make } from "./dom.js";
import { ViewerImage } from "./image.js";
import { hits, judging } from "./hits.js";
import { viewer as main } from "./query.js";
import { collection, go, marked, searchFor, shown, state, watch } from "./state.js";
import { Viewer } from "./viewer.js";

const dialog = $("#compare");
const ours = new Viewer($("#compare-query"), { title: "Query" });
const theirs = new Viewer($("#compare-hit"), { title: "Hit" });
let parts = {};

const place = () => hits.findIndex((hit) => hit.id === state.open?.id);

const rounded = (text) =>
  text.split("\\").map((part) => (/^-?\d+\.\d{5,}$/.test(part) ? `${+(+part).toPrecision(4)}` : part)).join(" × ");

function step(by) {
  const hit = hits[place() + by];
  if (hit) go({ open: { id: hit.id, slice: hit.slice } }, { replace: true });
}

function viewerLink(one) {
  let isWhole = Boolean(collection.viewer);
  const href = collection.viewer?.replace(/\{(study_uid|series_uid)\}/g, (_, name) => {
    isWhole &&= Boolean(one[name]);
    return encodeURIComponent(one[name]);
  });
  return isWhole && make("a.button", { href, target: "_blank", rel: "noreferrer" }, "Open in my viewer ↗");
}

const describe = latest(
  async (signal) => {
    const one = hits[place()] ?? (await get("case", { case: state.open.id }, signal));
    const rank = one.rank && make("span.faint", {}, `hit ${one.rank} · score ${one.score.toFixed(3)}`);
    fill($("#compare-title"), dots(one.label), labelText(one.label), rank);
    const regions = Object.entries(one.regions ?? {}).map(([way, all]) => [way, all.map((r) => `${r.region} ${r.measure}`).join(", ")]);
    const facts = [...Object.entries({ id: one.id, patient: one.patient, ...one.columns }), ...regions];
    fill($("#facts"), facts.filter(([name, value]) => value && name !== "sop_uid").map(([name, value]) =>
      make("div", {}, make("dt", {}, heading(name)), make("dd", {}, name in (one.columns ?? {}) ? rounded(value) : value)),
    ));
    fill(
      $("#compare-actions"),
      one.id !== state.case && judging(one.id, { open: null }),
      button("Edit label", () => relabel([one.id], one.label), { className: "edit" }),
      viewerLink(one),
      button("Search from this case", () => searchFor(one.id), { className: "primary" }),
    );
  },
  (error) => fill($("#compare-title"), error.message),
);

function showParts() {
  const { checked } = $("#show-parts");
  ours.overlay(checked && parts.query);
  theirs.overlay(checked && parts.hit);
  $("#show-parts").parentElement.hidden = !parts.hit;
  fill($("#parts-notice"), parts.notice);
}

const load = latest(
  async (signal) => {
    if (!state.open) return;
    const { id, slice } = state.open;
    parts = {};
    showParts();
    theirs.say("Opening the image…", true);
    ours.element.hidden = !shown();
    if (shown()) {
      await ours.show(main.image ?? (await ViewerImage.of(shown(), signal)), { slice: state.slice, window: main.image && main.window }, signal);
      ours.outline(state.box, state.slice);
      ours.closeIn();
    }
    const image = await ViewerImage.of({ case: id }, signal);
    const window = shown() && image.hounsfield && ours.image.hounsfield ? ours.window : null;
    await theirs.show(image, { slice, window }, signal);
    const found = hits[place()]?.outline?.map((share, n) => share * (n % 2 ? image.height : image.width));
    theirs.outline(found, found && slice);
    theirs.closeIn();
    if (!shown()) return;
    fill($("#parts-notice"), "Finding the parts that match…");
    parts = await post("parts", { ...marked(), hit: id, hit_slice: slice }, signal);
    showParts();
  },
  (error) => (theirs.image ? fill($("#parts-notice"), error.message) : theirs.say(error.message)),
);

function update() {
  load([state.open, marked()]);
  if (!state.open) return dialog.close();
  if (!dialog.open) {
    dialog.showModal();
    theirs.canvas.focus();
  }
  describe([state.open, hits[place()], collection.version]);
  $("#previous-hit").disabled = place() < 1;
  $("#next-hit").disabled = place() + 1 >= hits.length;
}

dialog.onclose = () => state.open && !dialog.open && go({ open: null });
dialog.onkeydown = (event) => {
  if (event.target.matches("select, [type=range]") || event.altKey || event.ctrlKey || event.metaKey) return;
  const control = { ArrowLeft: "#previous-hit", ArrowRight: "#next-hit", m: "#show-parts", l: ".like", u: ".unlike", e: ".edit" }[event.key];
  if (!control) return;
  event.preventDefault();
  dialog.querySelector(control)?.click();
};
$("#close-compare").onclick = () => dialog.close();
$("#previous-hit").onclick = () => step(-1);
$("#next-hit").onclick = () => step(1);
$("#show-parts").onchange = showParts;
addEventListener("hits", update);
watch(update);
