// Conditions on columns. One set of them holds for the hits, the grid and the map.

import { get, latest } from "./api.js";
import { heading } from "./cards.js";
import { $$, button, fill, make } from "./dom.js";
import { collection, go, state, watch } from "./state.js";

/** Add a condition, or take it away if it is there. */
export function toggleFilter(column, value) {
  const { [column]: values = [], ...where } = state.where;
  const changed = values.includes(value) ? values.filter((one) => one !== value) : [...values, value];
  go({ where: changed.length ? { ...where, [column]: changed } : where });
}

function filterBar(bar, number) {
  const choices = make("datalist", { id: `values-${number}` });
  const column = make("select", { "aria-label": "Column to filter by" });
  const value = make("input", { placeholder: "any value", autocomplete: "off", "aria-label": "Value to filter by" });
  const chips = make("span.row");
  value.setAttribute("list", choices.id);

  const offer = latest(
    async (signal, values) => {
      const counts = Object.entries(await get("values", values, signal));
      fill(choices, counts.map(([text, count]) => new Option(count.toLocaleString("en"), text)));
    },
    () => fill(choices),
  );
  const list = () => {
    const values = { column: column.value, text: value.value };
    offer([values, collection.version], values);
  };
  const apply = (event) => {
    event.preventDefault();
    const text = value.value.trim();
    value.value = "";
    if (text) toggleFilter(column.value, text);
  };
  value.onfocus = column.onchange = list;
  // A choice from the list comes without typing, and needs no Enter.
  value.oninput = (event) => (event.inputType && event.inputType !== "insertReplacementText" ? list() : apply(event));
  fill(bar, make("span.faint", {}, "Filter"), make("form", { onsubmit: apply }, column, value, choices), chips);

  watch(() => {
    const chosen = column.value || "label";
    fill(column, ["label", "patient", ...collection.columns].map((name) => new Option(heading(name), name))).value = chosen;
    fill(chips, Object.entries(state.where).flatMap(([name, values]) =>
      values.map((text) => button(`✕ ${heading(name)}: ${text || "none"}`, () => toggleFilter(name, text), { className: "chip", title: "Remove this filter" })),
    ));
  });
}

$$(".filters").forEach(filterBar);
