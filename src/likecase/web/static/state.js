// What the page shows lives in its address, so the back button, reloading and bookmarks work.

import { get } from "./api.js";

const USUAL = {
  view: "search", case: null, upload: null, box: null, slice: null,
  method: null, topic: null, learned: false, like: [], unlike: [], where: {},
  every: false, same: false, suggest: false, pages: 1, open: null,
};

export const NO_QUERY = {
  view: "search", case: null, upload: null, box: null, slice: null,
  like: [], unlike: [], suggest: false, open: null,
};
export const PAGE = 20;

export const state = { ...USUAL };

/** The server's `info`, and a count that rises whenever what is shown may be stale. */
export const collection = { version: 0 };

/** While files are on their way, what aborts them. */
export const uploading = { controller: null };

const listeners = [];
export const watch = (listener) => listeners.push(listener);

export function go(changes, { replace = false } = {}) {
  const keepsPages = Object.keys(changes).every((name) => ["open", "view", "like", "unlike"].includes(name));
  const next = { ...state, ...(keepsPages ? {} : { pages: 1 }), ...changes };
  const unusual = Object.entries(next)
    .map(([name, value]) => [name, JSON.stringify(value)])
    .filter(([name, text]) => text !== JSON.stringify(USUAL[name]));
  history[replace ? "replaceState" : "pushState"](null, "", `/#${new URLSearchParams(unusual)}`);
  follow();
}

export function follow() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, usual] of Object.entries(USUAL)) {
    try {
      state[name] = JSON.parse(given.get(name)) ?? usual;
    } catch {
      state[name] = usual;
    }
  }
  // A key may be pressed before the page has learnt what the collection holds.
  if (!collection.version) return;
  for (const listener of listeners) listener();
}

/** Ask again what the collection holds. Unless `changed`, the page is redrawn only if it differs. */
export async function refresh(changed = true) {
  const info = await get("info");
  if (!changed && Object.keys(info).every((key) => JSON.stringify(info[key]) === JSON.stringify(collection[key]))) return;
  Object.assign(collection, info, { version: collection.version + 1 });
  follow();
}

/** What the collection counts as independent: patients, or cases if none has a patient id. */
export const unit = () => (collection.without_patient_id < collection.cases ? "patient" : "case");
export const searchFor = (id) => go({ ...NO_QUERY, case: id });
export const shown = () => (state.case ? { case: state.case } : state.upload && { upload: state.upload });
export const marked = () => ({ ...shown(), box: state.box, slice: state.slice, method: state.method });
export const canSearch = () => Boolean(shown() || state.like.length || (state.topic && state.topic !== "auto"));

export const search = () => ({
  ...marked(),
  k: Math.min(PAGE * state.pages, collection.limits.hits),
  topic: state.topic === "auto" && !shown() ? null : state.topic,
  learned: state.learned && Boolean(shown()),
  like: state.like,
  unlike: state.unlike,
  where: state.where,
  suggest: state.suggest,
  per_patient: state.every ? 0 : 1,
  include_same_patient: state.same,
});

/** Mark a case as "like" or "unlike"; with neither, take its mark away. */
export function judge(id, verdict, more = {}) {
  const marks = { like: state.like.filter((one) => one !== id), unlike: state.unlike.filter((one) => one !== id) };
  marks[verdict]?.push(id);
  go({ ...marks, ...more });
}
