// The cases selected in the grid or on the map, and what can be done with them.

import { relabel } from "./cards.js";
import { $, button, fill, make } from "./dom.js";
import { go, NO_QUERY } from "./state.js";

const MOST_EXAMPLES = 50;

export const selected = new Set();

export function select(ids, wanted = true) {
  for (const id of ids) selected[wanted ? "add" : "delete"](id);
  const clear = () => select([...selected], false);
  fill($("#selection"), selected.size && [
    make("b", {}, `${selected.size.toLocaleString("en")} selected`),
    button("Set label…", async () => (await relabel([...selected])) && clear(), { className: "primary" }),
    button("Find more like these", () => go({ ...NO_QUERY, learned: false, like: [...selected].slice(0, MOST_EXAMPLES) })),
    button("Clear", clear),
  ]);
  dispatchEvent(new Event("selection"));
}
