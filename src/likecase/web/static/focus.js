// The keyboard's place among cards, which outlasts their redrawing and any dialog.

let cursor = null;

/** Give the focus back to the case that had it, or else to the one that has taken its place. */
export function restoreFocus() {
  if (!cursor || document.activeElement !== document.body || document.querySelector("dialog[open]")) return;
  const { list, id, place } = cursor;
  const cards = [...list.querySelectorAll(".card")];
  const card =
    (id && cards.find((one) => one.dataset.id === id)) ||
    cards.find((one) => one.dataset.place === place) ||
    (+place >= +list.dataset.total && cards.at(-1));
  if (card) card.focus({ preventScroll: true });
}

export const forgetFocus = () => (cursor = null);

const isOnTheWay = (element) => element.closest("dialog, #selection, #toast, #undo");

addEventListener("focusin", ({ target }) => {
  const card = target.closest?.(".card[data-place]");
  if (card) cursor = { list: card.parentElement, ...card.dataset };
  else if (target.closest && !isOnTheWay(target)) forgetFocus();
});
addEventListener("pointerdown", ({ target }) => target.closest(".card") || isOnTheWay(target) || forgetFocus());
addEventListener("close", () => setTimeout(restoreFocus), true);
