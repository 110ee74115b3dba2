// All cases as a grid. Only the rows in view exist, and only their pages are fetched.

import { latest, post } from "./api.js";
import { card, relabel } from "./cards.js";
import { $, counted, fill, framed, make, notice } from "./dom.js";
import { select, selected } from "./selection.js";
import { collection, searchFor, state, watch } from "./state.js";

const [SIDE, GAP, CAPTION, PAGE] = [150, 10, 62, 120];
const TALLEST = 15_000_000; // Browsers cap an element's height.
const [grid, space] = [$("#grid"), $("#grid-space")];
let [total, pages, cards, anchor, conditions] = [0, new Map(), new Map(), 0, ""];

function page(number) {
  if (!pages.has(number)) pages.set(number, post("cases", { where: state.where, offset: number * PAGE, limit: PAGE }));
  return pages.get(number);
}

const caseAt = async (place) => (await page(Math.floor(place / PAGE))).cases[place % PAGE];

async function pick(place, isRun, wanted) {
  const [first, last] = [isRun ? anchor : place, place].sort((a, b) => a - b);
  const ids = [];
  anchor = place;
  for (let at = first; at <= last; at++) ids.push((await caseAt(at)).id);
  select(ids, wanted);
}

function caseCard(one, place) {
  const toggle = (event) => {
    event.stopPropagation();
    pick(place, event.shiftKey, !selected.has(one.id));
  };
  const open = (event) => (event.shiftKey || event.ctrlKey || event.metaKey || selected.size ? toggle(event) : searchFor(one.id));
  const made = card(one, open, make("input", { type: "checkbox", tabIndex: -1, "aria-label": "Select", onclick: toggle }));
  made.addEventListener("keydown", (event) => {
    if (event.key !== "e") return;
    event.preventDefault();
    relabel([one.id], one.label);
  });
  return made;
}

const draw = framed(() => {
  if (grid.hidden) return;
  const across = Math.max(1, Math.floor((space.clientWidth + GAP) / (SIDE + GAP)));
  const width = (space.clientWidth + GAP) / across;
  const height = width + CAPTION;
  const full = Math.ceil(total / across) * height;
  space.style.height = `${Math.min(full, TALLEST)}px`;
  const top = grid.scrollTop * (full > TALLEST ? (full - grid.clientHeight) / (TALLEST - grid.clientHeight) : 1);
  const first = Math.max(0, Math.floor(top / height) - 1) * across;
  const last = Math.min(total, (Math.ceil((top + grid.clientHeight) / height) + 1) * across);
  for (const [place, element] of cards) {
    if (place >= first && place < last) continue;
    element.remove();
    cards.delete(place);
  }
  for (let place = first; place < last; place++) {
    if (!cards.has(place)) request(place);
    const element = cards.get(place);
    Object.assign(element.style, {
      left: `${(place % across) * width}px`,
      top: `${Math.floor(place / across) * height - top + grid.scrollTop}px`,
      width: `${width - GAP}px`,
      height: `${height - GAP}px`,
    });
    const isSelected = element.classList.toggle("selected", selected.has(element.dataset.id));
    for (const box of element.querySelectorAll("input")) box.checked = isSelected;
  }
});

async function request(place) {
  const waiting = make("div.card.waiting");
  space.insertBefore(waiting, cards.get([...cards.keys()].sort((a, b) => a - b).find((other) => other > place)) ?? null);
  cards.set(place, waiting);
  // Rows that only fly past are not fetched.
  if (!pages.has(Math.floor(place / PAGE))) await new Promise((done) => setTimeout(done, 80));
  const one = waiting.isConnected && (await caseAt(place));
  if (!one || !waiting.isConnected) return;
  const made = caseCard(one, place);
  for (const name of ["left", "top", "width", "height"]) made.style[name] = waiting.style[name];
  waiting.replaceWith(made);
  cards.set(place, made);
  draw();
}

const load = latest(
  async (signal) => {
    pages = new Map();
    const first = await page(0);
    signal.throwIfAborted();
    [total, cards] = [first.total, new Map()];
    if (conditions !== (conditions = JSON.stringify(state.where))) grid.scrollTop = anchor = 0;
    fill(space, !total && notice("plain", collection.cases ? "No case meets these filters." : "The collection is empty."));
    update();
  },
  (error) => {
    total = 0;
    fill(space, notice("error", error.message));
  },
);

function update() {
  if (state.view !== "browse") return;
  load([state.where, collection.version]);
  fill($("#collection-title"), counted(total, "case"), make("span.faint", {}, "click to search, tick to label"));
  draw();
}

grid.onscroll = draw;
new ResizeObserver(draw).observe(grid);
addEventListener("selection", draw);
watch(update);
