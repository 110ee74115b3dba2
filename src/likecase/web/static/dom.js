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
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const notice = (kind, text, ...more) => make(`p.notice.${kind}`, {}, make("span", {}, text), ...more);

/** Lay a message over a pane, or take it away. */
export function status(element, text, busy = false) {
  element.hidden = !text;
  element.textContent = text;
  element.classList.toggle("busy", busy);
}

let fading;

export function toast(text, isError = false) {
  const element = $("#toast");
  element.textContent = text;
  element.classList.toggle("error", isError);
  element.togglePopover(false);
  element.togglePopover(true);
  clearTimeout(fading);
  fading = setTimeout(() => element.togglePopover(false), isError ? 9000 : 3000);
}

/** The text that was typed, or null if the user declined. Without a `value` it only confirms. */
export function ask({ title, about, value, choices = [], confirm = "Save", required = false }) {
  const dialog = $("#ask");
  const input = $("#ask-text");
  fill($("#ask-title"), title);
  fill($("#ask-about"), about);
  fill($("#ask-confirm"), confirm);
  fill($("#ask-choices"), choices.map((choice) => new Option(choice)));
  Object.assign(input, { value: value ?? "", hidden: value === undefined, required });
  dialog.returnValue = "";
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? input.value.trim() : null);
  });
}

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

/** Follow the pointer that has just gone down. `end` learns whether it moved. */
export function drag(down, move, end = () => {}) {
  const { target } = down;
  let moved = false;
  target.setPointerCapture(down.pointerId);
  const follow = (event) => {
    moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 4;
    if (moved) move(event, event.clientX - down.clientX, event.clientY - down.clientY);
  };
  target.addEventListener("pointermove", follow);
  target.onlostpointercapture = () => {
    target.removeEventListener("pointermove", follow);
    end(moved);
  };
}
