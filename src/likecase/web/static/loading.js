// The one way in which a view gets data, so that each follows the collection and outlasts an outage.

import { retryLater } from "./api.js";
import { collection, watch } from "./state.js";

/**
 * Run `work(signal, key, isNew)` for what `keyOf` gives. A new key abandons the run before.
 * The same key is run again, with `isNew` false, after the collection has changed or an outage has ended.
 * While the key is null, as for a view that is hidden, nothing is started.
 */
export function load(keyOf, work, failed = () => {}) {
  let known, epoch, running;

  function retry() {
    epoch = null;
    check();
  }

  async function check() {
    const key = keyOf();
    const isNew = JSON.stringify(key) !== known;
    // A run is left to finish, or none ever would while a long job keeps changing the collection.
    if (!key || (!isNew && (running || epoch === collection.epoch))) return;
    running?.abort();
    [known, epoch, running] = [JSON.stringify(key), collection.epoch, new AbortController()];
    const { signal } = running;
    try {
      await work(signal, key, isNew);
    } catch (error) {
      if (signal.aborted) return;
      retryLater(error, retry);
      failed(error);
    }
    if (signal.aborted) return;
    running = null;
    check();
  }

  watch(check);
}
