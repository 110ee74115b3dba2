// A case as a picture with its label and columns.

import { address, put, request } from "./api.js";
import { ask, counted, make, toast } from "./dom.js";
import { collection, refresh } from "./state.js";

const PALETTE = ["#56b4e9", "#f0a030", "#3ecf9e", "#e08ac0", "#f0e442", "#ff8066", "#a99bff", "#b5d66b"];
const TECHNICAL = new Set(["sop_uid", "pixel_spacing", "slice_thickness", "burned_in", "slices"]);
const colours = new Map();

/** A label keeps its colour for as long as the page is open. The commonest get the clearest. */
export function colour(label) {
  if (!label) return "#66717f";
  if (!colours.has(label)) {
    for (const name of [...Object.keys(collection.labels), label]) {
      const n = colours.size;
      if (!colours.has(name)) colours.set(name, PALETTE[n] ?? `hsl(${(n * 137.5) % 360} ${55 + (n % 2) * 25}% ${52 + (n % 3) * 11}%)`);
    }
  }
  return colours.get(label);
}

/** The labels in a text such as "Effusion|Mass". A case with none gives one null. */
const labelsIn = (text) => text?.split("|") ?? [null];

export const dots = (text) => labelsIn(text).map((label) => make("span.dot", { "--colour": colour(label) }));
export const labelText = (text) => (text ? labelsIn(text).join(", ") : "No label");
export const heading = (column) => column.replaceAll("_", " ");

export function thumbnail({ id, slice, outline }) {
  const image = make("img", { alt: "", draggable: false, onload: () => URL.revokeObjectURL(image.src) });
  // An image's own request could not carry the token.
  request(address("thumbnail", { case: id, slice, outline: outline?.join() }))
    .then(async (reply) => (image.src = URL.createObjectURL(await reply.blob())))
    .catch(() => image.replaceWith(make("span.blank.small", {}, "No picture")));
  return image;
}

export function card(one, open, ...more) {
  const columns = Object.entries(one.columns ?? {}).filter(([name]) => !TECHNICAL.has(name));
  const label = labelText(one.label);
  // Words explain themselves and numbers do not. What the label already says is left out.
  const facts = [...(one.slice == null ? [] : [["slice", one.slice]]), ...columns]
    .filter(([, value]) => !label.split(/[\s_,]/).includes(value))
    .map(([name, value]) => (Number.isNaN(+value) && value.length > 1 ? value : `${heading(name)} ${value}`));
  return make(
    "article.card",
    {
      tabIndex: 0,
      "data-id": one.id,
      "aria-label": label,
      "--colour": colour(labelsIn(one.label).at(-1)),
      title: [label, ...columns.map(([name, value]) => `${heading(name)}: ${value}`)].join("\n"),
      onclick: open,
    },
    thumbnail(one),
    make(one.label ? "p.name" : "p.name.faint", {}, label),
    make("p.facts", {}, facts.join(" · ")),
    ...more,
  );
}

/** Ask for a label and give it to these cases. True if it was done. */
export async function relabel(ids, value) {
  const label = await ask({
    title: `Label ${ids.length === 1 ? "this case" : counted(ids.length, "case")}`,
    about: "It is saved in the collection. Put | between several labels. An empty box clears them.",
    value: value ?? "",
    choices: Object.keys(collection.labels).slice(0, 500),
  });
  if (label === null) return false;
  const { labelled } = await put("labels", { cases: ids, label });
  toast(label ? `Labelled ${counted(labelled, "case")} “${label}”.` : `Cleared ${counted(labelled, "label")}.`);
  await refresh();
  return true;
}
