// The query's pane: the welcome, the upload's progress, and the viewer in which boxes are drawn.

import { get, latest, post, request } from "./api.js";
import { dots, labelText, relabel } from "./cards.js";
import { $, counted, fill, make, notice } from "./dom.js";
import { ViewerImage } from "./image.js";
import { collection, follow, go, NO_QUERY, shown, state, uploading, watch } from "./state.js";
import { Viewer } from "./viewer.js";

export const viewer = new Viewer($("#query-viewer"), { onBox: (box, slice) => go({ box, slice }) });

let current = null;

const load = latest(
  async (signal, source) => {
    if (!source) return viewer.say("");
    viewer.say("Opening the image…", true);
    await viewer.show(await ViewerImage.of(source, signal), state, signal);
    update();
  },
  (error) => viewer.say(error.message),
);

const name = latest(
  async (signal) => {
    current = null;
    fill($("#query-title"), "Your image");
    if (!state.case) return;
    fill($("#query-title"), "Query");
    current = await get("case", { case: state.case }, signal);
    fill($("#query-title"), dots(current.label), labelText(current.label), make("span.faint", {}, current.id));
  },
  () => {},
);

function update() {
  const source = shown();
  $("#welcome").hidden = Boolean(source || uploading.controller);
  $("#reading").hidden = !$("#welcome").hidden;
  if ($("#welcome").hidden) $("#welcome .notice")?.remove();
  fill($("#privacy"), `Up to ${collection.limits.upload_megabytes} MB. It is not added to the collection, and not saved.`);
  if (!uploading.controller) load([source], source);
  name([source, collection.version]);
  if (viewer.image) viewer.outline(state.box, state.slice);
  $("#clear-box").hidden = !state.box && state.slice === null;
  fill($("#clear-box"), state.box ? "Clear box" : "All slices");
  $("#this-slice").hidden = !(viewer.image?.slices.length > 1);
  $("#label-query").hidden = !state.case;
}

export async function upload(files) {
  const chosen = files.filter((file) => !file.name.startsWith("."));
  if (!chosen.length) return;
  uploading.controller?.abort();
  const { signal } = (uploading.controller = new AbortController());
  go(NO_QUERY);
  await load([null], null);
  viewer.say(`Reading ${counted(chosen.length, "file")}…`, true);
  try {
    const { upload_megabytes: megabytes, upload_files: most } = collection.limits;
    if (chosen.length > most || chosen.reduce((sum, file) => sum + file.size, 0) > megabytes * 2 ** 20) {
      throw new Error(`That is more than the limit of ${megabytes} MB in ${counted(most, "file")}. Choose one series.`);
    }
    const form = new FormData();
    // A file's name may be its patient's, and only its ending is needed.
    for (const file of chosen) form.append("file", file, `image${file.name.match(/(\.nii)?\.\w+$/i)?.[0] ?? ""}`);
    const { upload } = await post("uploads", form, signal);
    uploading.controller = null;
    go({ ...NO_QUERY, upload }, { replace: true });
  } catch (error) {
    if (signal.aborted) return;
    uploading.controller = null;
    $("#welcome").append(Object.assign(notice("error", error.message), { role: "alert" }));
    follow();
  }
}

$("#clear-box").onclick = () => go({ box: null, slice: null });
$("#this-slice").onclick = () => go({ box: null, slice: viewer.slice });
$("#label-query").onclick = () => relabel([state.case], current?.label);
$("#close-query").onclick = () => {
  uploading.controller?.abort();
  uploading.controller = null;
  if (state.upload) request(`/api/uploads/${encodeURIComponent(state.upload)}`, { method: "DELETE" });
  go({ ...NO_QUERY, topic: null, learned: false });
};
watch(update);
