// Changes to the collection: labels, removals and undo.

import { post, put } from "./api.js";
import { ask } from "./asking.js";
import { dots } from "./cards.js";
import { $, button, counted, make, toast } from "./dom.js";
import { refresh } from "./following.js";
import { collection, update } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const [MOST_PICTURES, MOST_CHIPS, MOST_CHOICES] = [8, 12, 500];

/** Make a change, and redraw. `work` gives the sentence that tells of it. */
export async function change(work, { canUndo = true } = {}) {
  update({ isSaving: true });
  try {
    const sentence = await work();
    await refresh();
    toast(sentence, { action: canUndo && button("Undo", undo) });
  } finally {
    update({ isSaving: false });
  }
}

export function undo() {
  return change(async () => {
    const { cases, topics } = await post("undo");
    const parts = [cases && `the labels of ${counted(cases, "case")}`, topics.length && `the topic ${topics.join(", ")}`];
    return `Undid the last change to ${parts.filter(Boolean).join(" and ")}.`;
  }, { canUndo: false });
}

/** Give cases a label, or with null clear theirs. The `mode` is set, add or drop. */
export function setLabel(ids, label, mode = "set") {
  return change(async () => {
    const cases = await post("ids", { among: ids });
    if (!cases.length) throw new Error("Nothing was labelled: those cases have been removed.");
    const count = counted((await put("labels", { cases, label, mode })).labelled, "case");
    if (!label) return `Cleared the labels of ${count}.`;
    return { set: `Labelled ${count} “${label}”.`, add: `Added “${label}” to ${count}.`, drop: `Took “${label}” off ${count}.` }[mode];
  });
}

const pictures = (ids) => make("p.row.pictures", {}, ids.slice(0, MOST_PICTURES).map((id) => thumbnail({ id })));

/** A button that puts a label into the dialog's box, or takes it out. */
function labelChip(label) {
  const toggle = () => {
    const input = $("#ask-text");
    const typed = input.value.split("|").map((one) => one.trim()).filter(Boolean);
    input.value = (typed.includes(label) ? typed.filter((one) => one !== label) : [...typed, label]).join("|");
    input.focus();
  };
  return button([...dots(label), label], toggle, { className: "chip", tabIndex: -1 });
}

const modeChoice = () =>
  make(
    "select",
    { name: "mode", "aria-label": "What becomes of their other labels" },
    new Option("Replace their labels", "set"),
    new Option("Add to their labels", "add"),
    new Option("Take off their labels", "drop"),
  );

/** Ask for labels and give them to these cases. `agreed` is called just before that is done. */
export async function relabel(ids, value, agreed = () => {}) {
  const labels = Object.keys(collection.labels);
  const cases = ids.length === 1 ? "this case" : counted(ids.length, "case");
  const answer = await ask({
    title: `Label ${cases}`,
    about: "Put | between several labels.",
    value: value ?? "",
    choices: labels.slice(0, MOST_CHOICES),
    extras: [make("p.row", {}, labels.slice(0, MOST_CHIPS).map(labelChip)), ids.length > 1 && modeChoice(), pictures(ids)],
    actions: { save: "Save", clear: "Clear labels…" },
  });
  if (!answer) return;
  const isClearing = answer.action === "clear";
  if (isClearing && !(await ask({ title: `Clear the labels of ${cases}?`, actions: { clear: "Clear" }, isGrave: true }))) return;
  agreed();
  await (isClearing ? setLabel(ids, null) : setLabel(ids, answer.text, answer.mode));
}

/** Ask, and then erase cases. True if it was done. */
export async function remove(ids) {
  const answer = await ask({
    title: `Remove ${counted(ids.length, "case")} from the collection?`,
    about: "This cannot be undone. The files are not touched.",
    extras: [pictures(ids)],
    actions: { remove: "Remove" },
    isGrave: true,
  });
  if (!answer) return false;
  await change(async () => `Removed ${counted((await post("remove", { cases: ids })).removed, "case")}.`, { canUndo: false });
  return true;
}

$("#undo").onclick = undo;
