// Keys that work anywhere, and those that move among cards. Viewers have their own.

import { $, $$ } from "./dom.js";

const ANYWHERE = {
  1: "[data-view=search]", 2: "[data-view=browse]", 3: "[data-view=map]", o: "#open-files", "?": "#show-keys",
};
const ON_A_CARD = { l: ".like", u: ".unlike", e: ".edit", " ": "input" };
const visible = (selector) => $$(selector).find((element) => element.offsetParent);

function neighbour(card, key) {
  const cards = [...card.parentElement.children];
  const across = cards.filter((one) => one.offsetTop === cards[0].offsetTop).length;
  return cards[cards.indexOf(card) + { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key]];
}

function action({ key, target }) {
  if (target.matches(".card")) {
    if (key === "Enter") return () => target.click();
    if (key.startsWith("Arrow")) return () => neighbour(target, key)?.focus();
    if (key in ON_A_CARD) return () => target.querySelector(ON_A_CARD[key])?.click();
  }
  if (key in ANYWHERE) return () => $(ANYWHERE[key]).click();
  if (key === "/") return () => visible(".filters input").focus();
  if (key === "h" || (key.startsWith("Arrow") && target === document.body)) return () => visible("article.card")?.focus();
  return null;
}

addEventListener("keydown", (event) => {
  const isTaken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey;
  const act = !isTaken && !event.target.closest("input:not([type]), select, dialog") && action(event);
  if (!act) return;
  event.preventDefault();
  act();
});
$("#show-keys").onclick = () => $("#keys").showModal();
