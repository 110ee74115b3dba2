// The query's pane: the welcome, the viewer in which boxes are drawn, and the words.

import { get } from "./api.js";
import { dots, fileName, labelText } from "./cards.js";
import { relabel } from "./changing.js";
import { $, counted, fill, make, notice, problem } from "./dom.js";
import { sliceCount, ViewerImage } from "./image.js";
import { load } from "./loading.js";
import { closeQuery } from "./opening.js";
import { isSame, openCase, searchedMark, shown } from "./searching.js";
import { collection, go, redraw, session, state, watch, when } from "./state.js";
import { Viewer } from "./viewer.js";

export const viewer = new Viewer($("#query-viewer"), { onBox: (box, slice) => go({ box, slice }) });

async function loadImage(signal, { source, opening }, isNew) {
  if (opening || !source) return viewer.say(opening ?? "", Boolean(opening));
  if (isNew) viewer.say("Opening the image…", true);
  else if (source.upload && viewer.image) return; // No change to the collection touches an upload.
  const image = await ViewerImage.of(source, signal);
  if (!image.equals(viewer.image)) await viewer.show(image, state, signal);
  redraw();
}

async function loadTitle(signal, { id }, isNew) {
  if (isNew) fill($("#query-title"), id ? "Query" : "Your image");
  if (!id) return;
  const one = await get("case", { case: id }, signal);
  fill($("#query-title"), dots(one.label), labelText(one.label), make("span.faint", {}, fileName(one) ?? one.id));
}

/** What the hits answer, in words. The viewer may have been turned to another slice since. */
function searched({ box, slice, isProposed }, image) {
  const isSeries = image.slices.length > 1;
  const on = (number) => (isSeries ? ` on slice ${number}` : "");
  const others = state.study ? `, with ${counted(state.images.length - 1, "other image")}` : "";
  if (box) return `${isProposed ? "the proposed box" : "your box"}${on(slice)}${others}`;
  if (slice !== null) return `slice ${slice} alone${others}`;
  if (image.box) return `its marked lesion${on(image.slices[image.place])}${others}`;
  return `${isSeries ? `all ${sliceCount(image)} slices` : "the whole image"}${others}`;
}

function showMark() {
  const [mark, { image }] = [searchedMark(), viewer];
  $("#clear-box").hidden = !state.box && state.slice === null;
  fill($("#clear-box"), state.box ? "Clear box" : "All slices");
  $("#this-slice").hidden = !(image?.slices.length > 1);
  fill($("#searched"), image ? `Searched for ${searched(mark, image)}` : "…");
  if (!image) return;
  viewer.outline(mark);
  viewer.turnToSlice(mark.slice);
}

function showPane() {
  const isReading = Boolean(shown() || session.opening);
  $("#reading").hidden = !isReading;
  $("#welcome").hidden = isReading || state.images.length > 0;
  $("#label-query").hidden = $("#view-query").hidden = !state.case;
  fill($("#privacy"), `Up to ${collection.limits.upload_megabytes} MB. It is not added to the collection, and not saved.`);
}

function leftOut() {
  const { images = [], sentences = [] } = session.skipped ?? {};
  return images.some((image) => isSame(image, shown() ?? state.images[0])) ? sentences : [];
}

function showLeftOut() {
  const sentences = leftOut();
  fill($("#skipped"), sentences.length && notice("warning", `Left out: ${sentences.join("; ")}.`));
}

load(() => ({ source: shown(), opening: session.opening?.text }), loadImage, (error) => {
  viewer.say(error.message);
  redraw();
});
load(() => ({ id: state.case }), loadTitle);
watch(showPane);
when(() => [searchedMark(), viewer.image, state.study], showMark);
when(leftOut, showLeftOut);
when(() => [session.refusal], () => fill($("#refusal"), session.refusal && problem(session.refusal)));
when(() => [state.text], () => ($("#words input").value = state.text ?? ""));

$("#words").onsubmit = (event) => {
  event.preventDefault();
  go({ view: "search", text: $("#words input").value.trim() || null });
};
$("#words input").oninput = ({ target }) => !target.value && state.text && go({ text: null });
$("#searched").onclick = () => viewer.image && viewer.turnToSlice(searchedMark().slice);
$("#clear-box").onclick = () => go({ box: null, slice: null });
$("#this-slice").onclick = () => go({ box: null, slice: viewer.slice });
$("#label-query").onclick = async () => relabel([state.case], (await get("case", { case: state.case })).label);
$("#view-query").onclick = () => openCase({ id: state.case });
$("#close-query").onclick = $("#close-choice").onclick = closeQuery;
