// All that the page knows, in three objects. Views read them, and are redrawn when any changes.

import { addressOf, stateIn, USUAL } from "./address.js";

/** What the address says, so that the back button, reloading and bookmarks work. Change it by `go`. */
export const state = { ...USUAL };

/** The server's `info`. `epoch` rises whenever what has been loaded may be stale. */
export const collection = { epoch: 0 };

/** What lasts only while the page is open. Change it by `update`. */
export const session = {
  /** The ids of the ticked cases. */
  selected: new Set(),
  /** The search whose hits are on show: its `request`, its `answer`, and the `epoch` that it was made in. */
  found: null,
  /** While images are on their way: a `text` that says so, and the `controller` that aborts them. */
  opening: null,
  /** Why the last images could not be opened. */
  refusal: null,
  /** Which files were left out of the `images` that were opened last: `sentences`. */
  skipped: null,
  isSaving: false,
};

const listeners = [];
let [isDrawing, isStale] = [false, false];

export function redraw() {
  isStale = true;
  // A key may be pressed before the page has learnt what the collection holds.
  if (isDrawing || !collection.epoch) return;
  isDrawing = true;
  try {
    while (isStale) {
      isStale = false;
      for (const listener of listeners) listener();
    }
  } finally {
    isDrawing = false;
  }
}

/** Call `listener` after every change. */
export const watch = (listener) => listeners.push(listener);

/** Call `draw` only when what `keyOf` gives has changed, so that open menus and the focus are left alone. */
export function when(keyOf, draw) {
  let known;
  watch(() => {
    const key = JSON.stringify(keyOf());
    if (key === known) return;
    known = key;
    draw();
  });
}

export function update(changes) {
  Object.assign(session, changes);
  redraw();
}

export function go(changes, { replace = false } = {}) {
  const keepsPages = Object.keys(changes).every((name) => ["open", "view", "like", "unlike"].includes(name));
  const address = addressOf({ ...state, ...(keepsPages ? {} : { pages: 1 }), ...changes });
  history[replace || address === `/${location.hash || "#"}` ? "replaceState" : "pushState"](null, "", address);
  followAddress();
}

export function followAddress() {
  Object.assign(state, stateIn(location.hash));
  redraw();
}
