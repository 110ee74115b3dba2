// The search that the page's state stands for, and the steps from one search to another.

import { collection, go, session, state } from "./state.js";

export const PAGE = 20;

/** Undoes all that belongs to one query. Filters and the method stay. */
export const NO_QUERY = {
  view: "search", case: null, upload: null, images: [], study: false, box: null, slice: null, text: null,
  topic: null, like: [], unlike: [], suggest: false, same: false, open: null,
};

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** What the collection counts as independent: patients, or cases if none has a patient id. */
export const unit = () => (collection.without_patient_id < collection.cases ? "patient" : "case");

/** The name of the image in the query's viewer, if there is one. */
export const shown = () => (state.case ? { case: state.case } : state.upload && { upload: state.upload });

/** That image with its mark. */
export const marked = () => ({ ...shown(), box: state.box, slice: state.slice, method: state.method });

/** That image with its mark, and the rest of its study if that is searched for. */
export function query() {
  if (!state.study) return marked();
  return { ...marked(), as_study: true, images: state.images.filter((image) => !isSame(image, shown())) };
}

export const savedTopic = () => (state.topic === "auto" ? null : state.topic);
export const canSearch = () => Boolean(shown() || state.text || state.like.length || savedTopic());

export const search = () => ({
  ...query(),
  text: state.text,
  k: Math.min(PAGE * state.pages, collection.limits.hits),
  topic: state.study ? null : shown() ? state.topic : savedTopic(),
  learned: state.learned && Boolean(shown()),
  like: state.like,
  unlike: state.unlike,
  where: state.where,
  suggest: state.suggest && !state.study,
  per_patient: state.every ? 0 : 1,
  include_same_patient: state.same,
});

/** The answer on show, if it is to the image and the mark that the viewer has. */
export function answerToQuery() {
  const { found } = session;
  return found && isSame(found.query, query()) ? found.answer : null;
}

/** The box that was searched for and its slice: the user's, or else the one that likecase proposed. */
export function searchedMark() {
  const answer = !state.box && answerToQuery();
  if (answer?.proposed_box) return { box: answer.proposed_box, slice: answer.query_slice ?? state.slice, isProposed: true };
  return { box: state.box, slice: state.slice };
}

export const hitsOnShow = () => session.found?.answer.hits ?? [];

export function hasMoreHits() {
  const k = session.found?.request.k;
  return hitsOnShow().length >= k && k < collection.limits.hits;
}

export const searchFor = (id) => go({ ...NO_QUERY, case: id });
export const openCase = ({ id, slice, outline }, options) => go({ open: { id, slice, outline } }, options);

/** Mark a case as "like" or "unlike"; with neither, take its mark away. */
export function judge(id, verdict, more = {}) {
  const marks = { like: state.like.filter((one) => one !== id), unlike: state.unlike.filter((one) => one !== id) };
  marks[verdict]?.push(id);
  go({ ...marks, ...more });
}
