// The other images that came with the query: a choice among them, and a search for all as one study.

import { get } from "./api.js";
import { $, button, counted, fill, make } from "./dom.js";
import { sliceCount } from "./image.js";
import { load } from "./loading.js";
import { isSame, NO_QUERY, shown } from "./searching.js";
import { collection, go, state, watch } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const pictureOf = (image) => thumbnail({ id: image.case, upload: image.upload });

/** Make one of the images the query. In a study, the search stays and only the viewer turns to it. */
function turnTo(image, images) {
  const start = state.study ? { box: null, slice: null } : { ...NO_QUERY, text: state.text };
  go({ ...start, case: null, upload: null, ...image, images: image.upload || state.study ? images : [] });
}

const searchAsStudy = (images) => go({ ...(shown() ?? images[0]), images, study: true, topic: null, suggest: false });

async function offerChoice(signal, { images }) {
  const films = await Promise.all(images.map((image) => get("film", image, signal)));
  const choices = films.map(({ modality, slices, width, height }, n) => {
    const title = [modality, slices.length > 1 ? counted(sliceCount({ slices }), "slice") : "1 image"].filter(Boolean).join(" · ");
    const parts = [pictureOf(images[n]), make("b", {}, title), make("span.faint", {}, `${width} × ${height}`)];
    return button(parts, () => turnTo(images[n], images));
  });
  fill($("#choices"), choices);
}

async function imagesWithQuery(signal) {
  if (state.images.length || !state.case) return state.images;
  const { cases } = await get("study", { case: state.case }, signal);
  return cases.map(({ id }) => ({ case: id }));
}

async function showStrip(signal, { source }, isNew) {
  if (isNew && !state.images.length) $("#strip").hidden = true;
  const all = source ? await imagesWithQuery(signal) : [];
  const most = collection.limits.study_images;
  const images = all.slice(0, most);
  const onchange = ({ target }) => (target.checked ? searchAsStudy(images) : go({ study: false }));
  const whole = make("input", { type: "checkbox", checked: state.study, onchange });
  const buttons = images.map((image, n) =>
    button(pictureOf(image), () => turnTo(image, images), { ariaPressed: isSame(image, source), "aria-label": `Image ${n + 1}` }),
  );
  const offer = all.length > most ? make("span.faint", {}, `${most} of ${all.length}`) : make("label", {}, whole, " As one study");
  fill($("#strip"), make("span.row.pictures", {}, buttons), offer).hidden = all.length < 2;
}

const isChoosing = () => state.images.length > 0 && !shown();

load(() => (isChoosing() ? { images: state.images } : null), offerChoice, (error) => fill($("#choices"), error.message));
load(() => ({ source: shown(), images: state.images, study: state.study }), showStrip);
watch(() => ($("#choice").hidden = !isChoosing()));
$("#choose-all").onclick = () => searchAsStudy(state.images);
