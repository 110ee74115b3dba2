// Keys that work anywhere, and those that move among cards. Viewers and the map have their own.

import { AUDIT_KEYS } from "./audit.js";
import { $, $$, ARROWS, keyOf } from "./dom.js";
import { session, state } from "./state.js";

const ANYWHERE = {
  1: "[data-view=search]", 2: "[data-view=browse]", 3: "[data-view=map]", 4: "[data-view=audit]",
  o: "#open-files", z: "#undo", a: "#select-all", e: "#label-selection", "?": "#show-keys",
};
const ON_A_CARD = { l: ".like", u: ".unlike", v: ".view", " ": "input" };

function isOnScreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  const pane = element.closest("#grid, #hits-scroll")?.getBoundingClientRect();
  return Boolean(element.offsetParent) && (!pane || (top + bottom) / 2 > pane.top);
}

const visible = (selector) => $$(selector).find(isOnScreen);

function neighbour(card, [right, down]) {
  const cards = [...card.parentElement.children];
  const across = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
  return cards[cards.indexOf(card) + right + down * across];
}

/** A label that was just saved may take its case out of the list, so this waits to see which has the focus. */
async function editFocusedCase() {
  const list = document.activeElement.parentElement;
  for (let frames = 0; frames < 120 && (session.isSaving || list.ariaBusy === "true"); frames++) await new Promise(requestAnimationFrame);
  if (!$("dialog[open]")) document.activeElement.closest(".card")?.querySelector(".edit")?.click();
}

function cardAction(card, key, { target, shiftKey }) {
  if (key in ARROWS) return () => neighbour(card, ARROWS[key])?.focus();
  if (key === "e" && !(state.view === "browse" && session.selected.size)) return editFocusedCase;
  // These two press a button that has the focus.
  if (target.matches("button") && ["Enter", " "].includes(key)) return null;
  if (key === "Enter") return () => card.click();
  if (key in ON_A_CARD) return () => card.querySelector(ON_A_CARD[key])?.dispatchEvent(new MouseEvent("click", { shiftKey }));
  return null;
}

function action(event) {
  const [key, card] = [keyOf(event), event.target.closest(".card")];
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey && (() => $("#undo").click());
  const own = (state.view === "audit" && AUDIT_KEYS[key]) || (card && cardAction(card, key, event));
  if (own) return own;
  if (key in ANYWHERE) return () => visible(ANYWHERE[key])?.click();
  if (key === "/") return () => visible(".filters input")?.focus();
  if (key === "t") return () => $("#words input").focus();
  if (key === "h" || (key in ARROWS && event.target === document.body)) return () => visible(".card[data-place], #map canvas")?.focus();
  return null;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  const act = !(event.defaultPrevented || event.altKey || isTyping || $("dialog[open]")) && action(event);
  if (!act) return;
  event.preventDefault();
  // A key that is held down moves on, but changes nothing a second time.
  if (!event.repeat || event.key in ARROWS) act();
});
$("#show-keys").onclick = () => $("#keys").showModal();
