// Keeps the page in step with the collection, whoever changes it.

import { get, post, retryNow } from "./api.js";
import { $, counted, fill, toast } from "./dom.js";
import { load } from "./loading.js";
import { NO_QUERY } from "./searching.js";
import { collection, go, redraw, state } from "./state.js";

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 30_000;
let [asked, answered] = [0, 0];

/** Ask what the collection holds, and have every view load again. */
export async function refresh() {
  const turn = ++asked;
  const info = await get("info");
  if (turn < answered) return;
  answered = turn;
  Object.assign(collection, info, { epoch: collection.epoch + 1 });
  redraw();
}

async function poll() {
  try {
    const { revision } = await get("revision", {}, AbortSignal.timeout(PATIENCE_MILLISECONDS));
    if (revision !== collection.revision) await refresh();
    $("#outage").hidden = true;
    retryNow();
  } catch (error) {
    fill($("#outage"), error.name === "TimeoutError" ? "The server is slow to answer." : error.message).hidden = false;
  }
}

export async function keepFollowing() {
  for (;;) {
    if (!document.hidden || !collection.epoch) await poll();
    await new Promise((done) => setTimeout(done, POLL_MILLISECONDS));
  }
}

const namedCases = () =>
  [state.case, state.open?.id, ...state.like, ...state.unlike, ...state.images.map((image) => image.case)].filter(Boolean);

/** The address may name cases, a topic or a method that have been removed since. */
async function forgetWhatIsGone(signal, { ids }) {
  const present = new Set(ids.length ? await post("ids", { among: ids }, signal) : []);
  const isHere = (id) => !id || present.has(id);
  const gone = new Set(ids.filter((id) => !isHere(id)));
  const changes = {};
  if (gone.size) {
    const [like, unlike] = [state.like.filter(isHere), state.unlike.filter(isHere)];
    const images = state.images.filter((image) => isHere(image.case));
    Object.assign(changes, { like, unlike, images, open: isHere(state.open?.id) ? state.open : null });
    if (!isHere(state.case)) Object.assign(changes, NO_QUERY, { view: state.view, like, unlike });
    toast(`${counted(gone.size, "case")} on this page ${gone.size > 1 ? "were" : "was"} removed from the collection.`);
  }
  if (state.topic && !["auto", ...collection.topics].includes(state.topic)) {
    changes.topic = null;
    toast(`There is no topic “${state.topic}” any more.`);
  }
  if (state.method && !collection.methods.includes(state.method)) changes.method = null;
  if (Object.keys(changes).length) go(changes, { replace: true });
}

load(() => ({ ids: namedCases(), topic: state.topic, method: state.method }), forgetWhatIsGone);
document.addEventListener("visibilitychange", () => document.hidden || poll());
