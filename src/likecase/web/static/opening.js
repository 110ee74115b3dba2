// Sends files to the server, or has it fetch from its PACS, and makes the images the query.

import { erase, post } from "./api.js";
import { counted } from "./dom.js";
import { NO_QUERY, shown } from "./searching.js";
import { collection, go, session, state, update } from "./state.js";

/** `fetchImages(signal)` gives the server's `images` and what it `skipped`. */
async function open(text, fetchImages, { replace = false } = {}) {
  session.opening?.controller.abort();
  const controller = new AbortController();
  // Words that were typed ahead of the image go with it.
  const start = { ...NO_QUERY, text: shown() ? null : state.text };
  update({ opening: { text, controller }, refusal: null });
  go(start, { replace });
  try {
    const { images, skipped } = await fetchImages(controller.signal);
    const names = images.map(({ upload }) => ({ upload }));
    const isSeveral = images.length > 1;
    const needsChoice = isSeveral && images.some(({ film }) => film.slices.length > 1);
    const chosen = needsChoice ? {} : { ...names[0], study: isSeveral };
    go({ ...start, text: state.text, ...chosen, images: isSeveral ? names : [] }, { replace: true });
    update({ opening: null, skipped: { images: names, sentences: skipped } });
  } catch (error) {
    if (!controller.signal.aborted) update({ opening: null, refusal: error.message });
  }
}

async function send(files, signal) {
  const { upload_megabytes: megabytes, upload_files: most } = collection.limits;
  if (files.length > most || files.reduce((sum, file) => sum + file.size, 0) > megabytes * 2 ** 20) {
    throw new Error(`That is more than the limit of ${megabytes} MB in ${counted(most, "file")}. Choose one series.`);
  }
  // A file's name may be its patient's, so the server gets a number and the ending.
  const form = new FormData();
  files.forEach((file, n) => form.append("file", file, `file-${n}${file.name.match(/(\.nii)?\.[a-z]\w*$/i)?.[0] ?? ""}`));
  const withNames = (text) => text.replace(/\bfile-(\d+)(\.\w+)*/gi, (sent, n) => files[n]?.name ?? sent);
  try {
    const { images, skipped } = await post("uploads/each", form, signal);
    return { images, skipped: skipped.map(withNames) };
  } catch (error) {
    throw new Error(withNames(error.message));
  }
}

export function openFiles(files) {
  const chosen = files.filter((file) => !file.name.startsWith("."));
  if (chosen.length) open(`Reading ${counted(chosen.length, "file")}…`, (signal) => send(chosen, signal));
}

/** A viewer links here with #study_uid=… or #series_uid=…. */
export function openLinkedStudy() {
  const given = new URLSearchParams(location.hash.slice(1));
  const uids = { study_uid: given.get("study_uid"), series_uid: given.get("series_uid") };
  if (!uids.study_uid && !uids.series_uid) return;
  open("Fetching it from the PACS…", (signal) => post("uploads/pacs", uids, signal), { replace: true });
}

export function closeQuery() {
  session.opening?.controller.abort();
  const uploads = new Set([state, ...state.images].map(({ upload }) => upload).filter(Boolean));
  go({ ...NO_QUERY, learned: false });
  update({ opening: null });
  for (const upload of uploads) erase(`uploads/${encodeURIComponent(upload)}`);
}
