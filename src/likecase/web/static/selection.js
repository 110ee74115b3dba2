// The cases selected in the grid or on the map, and what can be done with them.

import { post } from "./api.js";
import { relabel } from "./changing.js";
import { $, button, counted, fill, make, toast } from "./dom.js";
import { restoreFocus } from "./focus.js";
import { load } from "./loading.js";
import { NO_QUERY } from "./searching.js";
import { collection, go, session, state, update, when } from "./state.js";

const MOST_EXAMPLES = 50;

/** The id from which a Shift-click selects a run. It lasts only while that case is selected. */
let anchor = null;

export function select(ids, wanted = true) {
  const selected = new Set(session.selected);
  for (const id of ids) selected[wanted ? "add" : "delete"](id);
  if (selected.size > collection.limits.selection) {
    throw new Error(`At most ${counted(collection.limits.selection, "case")} can be selected. Narrow the filter.`);
  }
  if (!selected.has(anchor)) anchor = null;
  update({ selected });
}

export const clearSelection = () => select(session.selected, false);

export function toggle(id) {
  anchor = id;
  select([id], !session.selected.has(id));
}

/** Select from the case that was ticked last to this one. */
export async function selectRunTo(id) {
  const from = anchor;
  const ids = from ? await post("ids", { where: state.where }) : [];
  const [first, last] = [ids.indexOf(from), ids.indexOf(id)].sort((a, b) => a - b);
  anchor = id;
  select(first < 0 ? [id] : ids.slice(first, last + 1));
}

/** A case that has been removed, or that a filter hides, does not stay selected unseen. */
async function dropHidden(signal) {
  const among = [...session.selected];
  const visible = new Set(await post("ids", { where: state.where, among }, signal));
  const hidden = among.filter((id) => !visible.has(id) && session.selected.has(id));
  if (!hidden.length) return;
  select(hidden, false);
  toast(`Deselected ${counted(hidden.length, "case")} no longer in this list.`);
}

async function selectAll() {
  const { where } = state;
  const ids = await post("ids", { where });
  if (`${where}` === `${state.where}`) select(ids);
}

async function labelSelection() {
  await dropHidden();
  if (session.selected.size) await relabel([...session.selected], "", clearSelection);
}

const findMore = () => go({ ...NO_QUERY, learned: false, like: [...session.selected].slice(0, MOST_EXAMPLES) });

const count = make("b");
const actions = [
  button("Set label…", labelSelection, { className: "primary", id: "label-selection" }),
  button("Find more like these", findMore, { title: `By up to ${MOST_EXAMPLES} of them` }),
  button("Clear", clearSelection),
];
fill($("#selection"), count, actions, button("Select all", selectAll, { id: "select-all", title: "All that meet the filters (A)" }));

when(() => session.selected.size, () => {
  const { size } = session.selected;
  fill(count, size && `${size.toLocaleString("en")} selected`);
  for (const action of actions) {
    if (!size) action.blur();
    action.hidden = !size;
  }
  restoreFocus();
});
load(() => (session.selected.size ? { where: state.where } : null), dropHidden);
