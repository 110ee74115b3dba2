// All cases as a grid. Only the rows in view exist, and only their pages are fetched.

import { post, retryLater } from "./api.js";
import { card, iconButton } from "./cards.js";
import { relabel } from "./changing.js";
import { $, counted, fill, framed, make, notice, problem } from "./dom.js";
import { forgetFocus, restoreFocus } from "./focus.js";
import { load } from "./loading.js";
import { openCase, searchFor } from "./searching.js";
import { selectRunTo, toggle } from "./selection.js";
import { collection, session, state, watch } from "./state.js";

const [SIDE, GAP, CAPTION, PAGE] = [150, 10, 62, 120];
const TALLEST = 15_000_000; // Browsers cap an element's height.
const FLYING_MILLISECONDS = 80;
const [grid, space] = [$("#grid"), $("#grid-space")];

/** The list on show: its conditions, its length, its `pages` by number, and the numbers of those `coming`. */
let listing = { where: [], total: 0, pages: new Map(), coming: new Set() };
/** A place in the list → its element. */
let cards = new Map();

const pageOf = (place) => Math.floor(place / PAGE);
const pagesInView = () => new Set([...cards.keys()].map(pageOf));
const fetchPage = (where, number, signal) => post("cases", { where, offset: number * PAGE, limit: PAGE }, signal);

async function wantPage(number) {
  const { where, pages, coming } = listing;
  if (pages.has(number) || coming.has(number)) return;
  coming.add(number);
  try {
    // Rows that only fly past are not fetched.
    await new Promise((done) => setTimeout(done, FLYING_MILLISECONDS));
    if (pagesInView().has(number)) pages.set(number, (await fetchPage(where, number)).cases);
    coming.delete(number);
    drawSoon();
  } catch (error) {
    coming.delete(number);
    retryLater(error, drawSoon);
  }
}

function caseCard(one, place) {
  const tick = (event) => {
    event.stopPropagation();
    (event.shiftKey ? selectRunTo : toggle)(one.id);
  };
  const open = (event) => (event.shiftKey || event.ctrlKey || event.metaKey || session.selected.size ? tick(event) : searchFor(one.id));
  const tools = [
    iconButton("⤢", "view", "View the case", () => openCase(one)),
    iconButton("✎", "edit", "Edit the label", () => relabel([one.id], one.label)),
  ];
  for (const tool of tools) tool.tabIndex = -1;
  const box = make("input", { type: "checkbox", tabIndex: -1, "aria-label": "Select", onclick: tick });
  return card(one, { place, open }, box, make("span.tools", {}, tools));
}

/** The element for a place: its case's card, or a blank one until its page has come. */
function cardAt(place) {
  const [known, one] = [cards.get(place), listing.pages.get(pageOf(place))?.[place % PAGE]];
  if (known && (known.dataset.id || !one)) return known;
  const made = one ? caseCard(one, place) : make("div.card.waiting", { tabIndex: -1, "data-place": place });
  if (known) known.replaceWith(made);
  else space.insertBefore(made, [...space.children].find((other) => +other.dataset.place > place) ?? null);
  cards.set(place, made);
  return made;
}

function draw() {
  if (grid.hidden) return;
  const across = Math.max(1, Math.floor((space.clientWidth + GAP) / (SIDE + GAP)));
  const width = (space.clientWidth + GAP) / across;
  const height = width + CAPTION;
  const full = Math.ceil(listing.total / across) * height;
  space.style.height = `${Math.min(full, TALLEST)}px`;
  const { scrollTop, clientHeight } = grid;
  const top = scrollTop * (full > TALLEST ? (full - clientHeight) / (TALLEST - clientHeight) : 1);
  const first = Math.max(0, Math.floor(top / height) - 1) * across;
  const last = Math.min(listing.total, (Math.ceil((top + clientHeight) / height) + 1) * across);
  for (const [place, element] of cards) {
    if (place >= first && place < last) continue;
    element.remove();
    cards.delete(place);
  }
  for (let place = first; place < last; place++) {
    const element = cardAt(place);
    Object.assign(element.style, {
      left: `${(place % across) * width}px`,
      top: `${Math.floor(place / across) * height - top + scrollTop}px`,
      width: `${width - GAP}px`,
      height: `${height - GAP}px`,
    });
    const isSelected = element.classList.toggle("selected", session.selected.has(element.dataset.id));
    for (const box of element.querySelectorAll("input")) box.checked = isSelected;
  }
  pagesInView().forEach(wantPage);
  restoreFocus();
}

const drawSoon = framed(draw);

function present(next, message) {
  [listing, cards] = [{ ...next, coming: new Set() }, new Map()];
  fill(space, message).ariaBusy = false;
  space.dataset.total = listing.total;
  showTitle();
  draw();
}

/** The pages in view are fetched before any is replaced, so that the list never blanks. */
async function loadList(signal, { where }, isNew) {
  space.ariaBusy = true;
  const numbers = isNew || !cards.size ? [0] : [...pagesInView()];
  const replies = await Promise.all(numbers.map((number) => fetchPage(where, number, signal)));
  const [{ total }, pages] = [replies[0], new Map(numbers.map((number, n) => [number, replies[n].cases]))];
  if (isNew) {
    grid.scrollTop = 0;
    forgetFocus();
  }
  present({ where, total, pages }, !total && notice("plain", collection.cases ? "No case meets these filters." : "The collection is empty."));
}

function showTitle() {
  if (state.view !== "browse") return;
  fill($("#collection-title"), counted(listing.total, "case"), make("span.faint", {}, "click to search, tick to label"));
}

load(
  () => (state.view === "browse" ? { where: state.where } : null),
  loadList,
  (error) => present({ where: [], total: 0, pages: new Map() }, problem(error.message)),
);
watch(showTitle);
watch(drawSoon);
grid.onscroll = drawSoon;
new ResizeObserver(drawSoon).observe(grid);
