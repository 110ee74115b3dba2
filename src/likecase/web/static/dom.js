// Elements are made here, from text only: nothing on the page is ever parsed as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];

/** `make("p.faint", {title}, "text", child)`. Names with a dash are attributes. */
export function make(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

export function button(text, act, properties = {}) {
  const onclick = (event) => {
    event.stopPropagation();
    act(event);
  };
  return make("button", { type: "button", onclick, ...properties }, text);
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => (share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const notice = (kind, text, ...more) => make(`p.notice.${kind}`, {}, make("span", {}, text), ...more);

/** After the first click of a double click, another card or button may have slid under the pointer. */
export function ignoreSecondClicks(element) {
  element.addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), true);
}

/** Lay a message over a pane, or take it away. */
export function status(element, text, busy = false) {
  element.hidden = !text;
  element.textContent = text;
  element.classList.toggle("busy", busy);
}

let fading;

/** A message that fades. `action` is a button to show beside it. */
export function toast(text, { isError = false, action } = {}) {
  const element = fill($("#toast"), text, action);
  element.classList.toggle("error", isError);
  element.togglePopover(false);
  element.togglePopover(true);
  clearTimeout(fading);
  fading = setTimeout(() => element.togglePopover(false), isError || action ? 9000 : 4000);
}

export const problem = (text, ...more) => Object.assign(notice("error", text, ...more), { role: "alert" });

/** A key's name with letters in lower case, so that Shift and Caps Lock do not matter. */
export const keyOf = ({ key = "" }) => (key.length === 1 ? key.toLowerCase() : key);

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A canvas's context, cleared, sharp on any screen, and measured in CSS pixels. */
export function cleared(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** However often it is called, `draw` runs once a frame. */
export function framed(draw) {
  let frame;
  return () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  };
}
