// A case as a picture with its label and columns.

import { button, make } from "./dom.js";
import { collection } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const PALETTE = ["#56b4e9", "#f0a030", "#3ecf9e", "#e08ac0", "#f0e442", "#ff8066", "#a99bff", "#b5d66b"];
const TECHNICAL = new Set(["sop_uid", "pixel_spacing", "slice_thickness", "burned_in", "slices"]);
const [LONGEST_FACT, LEAD_IN] = [60, 22];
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

export const fileName = ({ path }) => (path && !/^https?:/.test(path) ? path.split(/[\\/]/).at(-1) : null);

/** Whether a cell is prose, to be read in the case's view and not on its card. */
export const isReport = (cell) => cell.length > LONGEST_FACT;

/** Text with these spans marked. They count code points, and are in order. */
export function withMarks(text, spans = []) {
  const characters = [...text];
  const piece = (start, stop) => characters.slice(start, stop).join("");
  const parts = spans.flatMap(([start, stop], n) => [piece(spans[n - 1]?.[1] ?? 0, start), make("mark", {}, piece(start, stop))]);
  return [...parts, piece(spans.at(-1)?.[1] ?? 0)];
}

/** A passage from shortly before its first mark, since a card has room for only a few words. */
function shortened({ text, marks }) {
  const [characters, first] = [[...text], marks[0]?.[0] ?? 0];
  const start = first > LEAD_IN ? Math.min(first, characters.indexOf(" ", first - LEAD_IN) + 1 || first) : 0;
  const rest = withMarks(characters.slice(start).join(""), marks.map((span) => span.map((at) => at - start)));
  return [start > 0 && "…", ...rest];
}

function factsOf(one, columns) {
  const label = labelText(one.label);
  // Words explain themselves and numbers do not. What the label already says is left out.
  const facts = [...(one.slice == null ? [] : [["slice", one.slice]]), ...columns]
    .filter(([, value]) => !label.split(/[\s_,]/).includes(value))
    .map(([name, value]) => (Number.isNaN(+value) && value.length > 1 ? value : `${heading(name)} ${value}`));
  const needsName = !one.label || !columns.length;
  return [needsName && fileName(one), ...facts].filter(Boolean).join(" · ");
}

/** `place` is its position in a list that the keyboard moves through. */
export function card(one, { place, open } = {}, ...more) {
  const columns = Object.entries(one.columns ?? {}).filter(([name, cell]) => !TECHNICAL.has(name) && !isReport(cell));
  const label = labelText(one.label);
  return make(
    "article.card",
    {
      tabIndex: 0,
      "data-id": one.id,
      ...(place !== undefined && { "data-place": place }),
      "aria-label": label,
      "--colour": colour(labelsIn(one.label).at(-1)),
      title: [label, fileName(one), ...columns.map(([name, value]) => `${heading(name)}: ${value}`)].filter(Boolean).join("\n"),
      onclick: open,
    },
    thumbnail(one),
    make(one.label ? "p.name" : "p.name.faint", {}, label),
    make("p.facts", {}, one.passage ? shortened(one.passage) : factsOf(one, columns)),
    ...more,
  );
}

export const iconButton = (icon, className, title, act) => button(icon, act, { className, title, "aria-label": title });
