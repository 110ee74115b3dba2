// Conditions on columns, such as "age>=60". One list of them holds for the hits, the grid and the map.

import { get } from "./api.js";
import { heading } from "./cards.js";
import { $$, button, fill, make } from "./dom.js";
import { load } from "./loading.js";
import { collection, go, redraw, state, when } from "./state.js";

const OPERATORS = { "=": "is", "!=": "is not", "~": "contains", ">=": "≥", "<=": "≤", ">": ">", "<": "<" };
/** Choices that take no value, and the operator with which each compares a cell with nothing. */
const EMPTINESS = { "is empty": "=", "is not empty": "!=" };
const NO_LABEL = "label=";

/** Add a condition, or take it away if it is there. */
export function toggleFilter(condition) {
  const others = state.where.filter((one) => one !== condition);
  go({ where: others.length < state.where.length ? others : [...others, condition] });
}

const addFilter = (condition) => state.where.includes(condition) || toggleFilter(condition);

function inWords(condition) {
  const [, column, operator, value] = condition.match(/^(.+?)(!=|<=|>=|[=<>~])(.*)$/s) ?? [];
  if (!column) return condition;
  if (value) return `${heading(column)} ${OPERATORS[operator]} ${value}`;
  return `${operator === "=" ? "no" : "has"} ${heading(column)}`;
}

const chip = (condition) => button(`✕ ${inWords(condition)}`, () => toggleFilter(condition), { className: "chip", title: "Remove this filter" });

function filterBar(bar, number) {
  const choices = make("datalist", { id: `values-${number}` });
  const column = make("select", { "aria-label": "Column to filter by" });
  const operator = make(
    "select",
    { "aria-label": "Comparison" },
    Object.entries(OPERATORS).map(([sign, text]) => new Option(text, sign)),
    Object.keys(EMPTINESS).map((text) => new Option(text)),
  );
  const value = make("input", { placeholder: "any value", autocomplete: "off", "aria-label": "Value to filter by" });
  const unlabelled = button("No label", () => addFilter(NO_LABEL));
  const chips = make("span.row");
  value.setAttribute("list", choices.id);

  async function offerValues(signal, asked) {
    const counts = Object.entries(await get("values", asked, signal));
    fill(choices, counts.map(([text, count]) => new Option(count.toLocaleString("en"), text)));
  }

  function apply(event) {
    event.preventDefault();
    const text = value.value.trim();
    value.value = "";
    if (text) addFilter(`${column.value}${operator.value}${text}`);
  }

  operator.onchange = () => {
    const sign = EMPTINESS[operator.value];
    if (!sign) return;
    operator.value = "=";
    addFilter(`${column.value}${sign}`);
  };
  value.onfocus = redraw;
  // A choice from the list comes without typing, and needs no Enter.
  value.oninput = (event) => (event.inputType && event.inputType !== "insertReplacementText" ? redraw() : apply(event));
  fill(bar, make("span.faint", {}, "Filter"), make("form", { onsubmit: apply }, column, operator, value, choices), unlabelled, chips);

  load(() => (document.activeElement === value ? { column: column.value, text: value.value } : null), offerValues, () => fill(choices));
  when(() => collection.columns, () => {
    const [chosen, names] = [column.value, ["label", "patient", ...collection.columns]];
    fill(column, names.map((name) => new Option(heading(name), name))).value = names.includes(chosen) ? chosen : "label";
  });
  when(() => [state.where, collection.unlabelled > 0], () => {
    fill(chips, state.where.map(chip));
    unlabelled.hidden = !collection.unlabelled || state.where.includes(NO_LABEL);
  });
}

$$(".filters").forEach(filterBar);
