// One viewport: slices, zoom, window, a box, and the map of matching parts.

import { retryLater } from "./api.js";
import { ARROWS, button, clamp, cleared, fill, framed, keyOf, make, status } from "./dom.js";
import { drag, onPinch } from "./gestures.js";
import { heatPicture, PRESETS } from "./image.js";
import { annotate, paint } from "./painting.js";

const TOOLS = {
  box: ["Box", "Drag to draw a box on the lesion"],
  pan: ["Pan", "Drag to move the image (or Shift-drag)"],
  window: ["Window", "Drag to set brightness and contrast (or right-drag)"],
};

export class Viewer {
  draw = framed(() => this.#draw());

  /** With `onBox(box, slice)`, boxes can be drawn. */
  constructor(element, { title = "", onBox } = {}) {
    Object.assign(this, { element, title, onBox });
    this.canvas = make("canvas", {
      tabIndex: 0,
      "aria-label": `${title || "Query"} image`,
      onpointerdown: (event) => this.#press(event),
      onkeydown: (event) => this.#key(event),
      oncontextmenu: (event) => event.preventDefault(),
      ondblclick: () => this.fit(),
    });
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    onPinch(this.canvas, (factor, middle) => this.image && this.#zoomBy(factor, this.#at(middle)));
    this.corners = [make("p.corner"), make("p.corner.right")];
    [this.status, this.hint] = [make("p.status"), make("p.hint")];
    this.tools = Object.entries(TOOLS)
      .filter(([name]) => onBox || name !== "box")
      .map(([value, [text, title]]) => button(text, () => this.#use(value), { value, title }));
    this.presets = make("select", { "aria-label": "Window preset", onchange: () => this.#preset(this.presets.value) });
    this.slider = make("input", { type: "range", "aria-label": "Slice", oninput: () => this.turnTo(+this.slider.value) });
    const zooms = [
      button("−", () => this.#zoomBy(1 / 1.3), { "aria-label": "Zoom out" }),
      button("+", () => this.#zoomBy(1.3), { "aria-label": "Zoom in" }),
      button("Fit", () => this.fit()),
    ];
    this.bar = make("div.bar", {}, this.tools, this.presets, zooms, this.slider);
    element.classList.add("viewer");
    fill(element, make("div.stage", {}, this.canvas, this.corners, this.hint, this.status), this.bar);
    new ResizeObserver(this.draw).observe(this.canvas);
  }

  /** Show a message in place of any image. */
  say(text, busy = false) {
    this.image = this.picture = this.heat = this.draft = null;
    this.slider.hidden = true;
    status(this.status, text, busy);
    this.draw();
  }

  async show(image, { slice, window } = {}, signal) {
    const place = image.slices.includes(slice) ? image.slices.indexOf(slice) : image.place;
    const values = await image.values(place);
    signal?.throwIfAborted();
    Object.assign(this, { image, place, values, heat: null, draft: null, mark: null });
    this.usual = window ?? image.window;
    const names = [...(image.hounsfield ? Object.keys(PRESETS) : ["Original"]), "Custom"];
    fill(this.presets, names.map((name) => make("option", { hidden: name === "Custom" }, name)));
    Object.assign(this.slider, { max: image.slices.length - 1, value: place, hidden: image.slices.length < 2 });
    status(this.status, "");
    this.#use(this.onBox && !image.notice ? "box" : "pan");
    this.#setWindow(this.usual);
    this.fit();
  }

  /** Outline this box, or with none the case's own lesion. */
  outline({ box, slice, isProposed }) {
    const { image } = this;
    const own = image.box && slice == null ? { box: image.box, place: image.place } : null;
    this.mark = box ? { box, place: Math.max(0, image.slices.indexOf(slice)), isMovable: true, isProposed } : own;
    this.draft = null;
    this.draw();
  }

  overlay(heat) {
    this.heat = heat && { ...heat, picture: heatPicture(heat.values) };
    this.draw();
  }

  fit() {
    if (this.image) Object.assign(this, { zoom: 1, centre: [this.image.width / 2, this.image.height / 2] });
    this.draw();
  }

  /** Fill the viewport with the lesion and its surroundings. */
  closeIn() {
    if (!this.mark) return;
    const [x, y, width, height] = this.mark.box;
    this.centre = [x + width / 2, y + height / 2];
    this.zoom = clamp(Math.max(this.image.width, this.image.height) / (5 * Math.max(width, height, 24)), 1, 6);
    if (this.zoom < 1.5) this.fit();
    this.draw();
  }

  async turnTo(wanted) {
    const { image } = this;
    if (!image) return;
    const place = (this.slider.valueAsNumber = clamp(wanted, 0, image.slices.length - 1));
    const isWanted = () => image === this.image && place === this.slider.valueAsNumber;
    try {
      const values = await image.values(place);
      if (!isWanted()) return;
      Object.assign(this, { place, values, picture: null });
    } catch (error) {
      if (isWanted()) status(this.status, error.message);
      return retryLater(error, () => isWanted() && this.turnTo(place));
    }
    status(this.status, "");
    this.draw();
    for (const near of [place + 1, place - 1, place + 2, place - 2]) if (near in image.slices) image.values(near);
  }

  /** Turn to the slice with this number, or with none to the one that the image opens on. */
  turnToSlice(slice) {
    const place = this.image.slices.indexOf(slice);
    return this.turnTo(place < 0 ? this.image.place : place);
  }

  get slice() {
    return this.image.slices.length > 1 ? this.image.slices[this.place] : null;
  }

  #use(tool) {
    this.canvas.dataset.tool = tool;
    for (const one of this.tools) one.ariaPressed = one.value === tool;
  }

  #preset(name) {
    if (this.image) this.#setWindow(PRESETS[name] ?? this.usual);
  }

  #setWindow(window) {
    const known = this.image.hounsfield ? PRESETS : { Original: this.usual };
    this.presets.value = Object.keys(known).find((name) => `${known[name]}` === `${window}`) ?? "Custom";
    Object.assign(this, { window, picture: null });
    this.draw();
  }

  /** Screen pixels for each of the image's, across and down. */
  get #scale() {
    const { width, height, aspect } = this.image;
    const across = this.zoom * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / (height * aspect));
    return [across, across * aspect];
  }

  #at(event) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const offsets = [event.clientX - left - width / 2, event.clientY - top - height / 2];
    return offsets.map((offset, axis) => this.centre[axis] + offset / this.#scale[axis]);
  }

  #zoomBy(factor, about = this.centre) {
    if (!this.image) return;
    const zoom = clamp(this.zoom * factor, 0.5, 40);
    this.centre = this.centre.map((value, axis) => about[axis] + ((value - about[axis]) * this.zoom) / zoom);
    this.zoom = zoom;
    this.draw();
  }

  #wheel(event) {
    if (!this.image || !event.deltaY) return;
    event.preventDefault();
    if (event.ctrlKey || this.image.slices.length < 2) this.#zoomBy(Math.exp(-clamp(event.deltaY, -60, 60) / 300), this.#at(event));
    else this.turnTo(this.slider.valueAsNumber + Math.sign(event.deltaY));
  }

  #press(down) {
    if (!this.image) return;
    const tool = down.button === 2 ? "window" : down.button || down.shiftKey ? "pan" : this.canvas.dataset.tool;
    const { centre, window } = this;
    if (tool === "pan") {
      drag(down, (_, ...moved) => {
        this.centre = centre.map((value, axis) => value - moved[axis] / this.#scale[axis]);
        this.draw();
      });
    } else if (tool === "window") {
      drag(down, (_, across, down) => this.#setWindow([window[0] + (down * window[1]) / 300, window[1] * Math.exp(across / 200)]));
    } else if (!this.image.notice) {
      const start = this.#at(down);
      const held = this.#movableBox;
      const isInside = held && start.every((at, axis) => at > held[axis] && at < held[axis] + held[axis + 2]);
      const move = (event) => (isInside ? this.#shift(held, start, this.#at(event)) : this.#sketch(start, this.#at(event)));
      drag(down, move, (outcome) => {
        if (outcome !== "dragged") this.draft = null;
        this.#commit();
      });
    }
  }

  get #movableBox() {
    return this.mark?.isMovable && this.mark.place === this.place ? this.mark.box : null;
  }

  #shift(box, from, to) {
    const corner = [this.image.width, this.image.height].map((size, axis) =>
      clamp(Math.round(box[axis] + to[axis] - from[axis]), 0, size - box[axis + 2]),
    );
    this.draft = [...corner, ...box.slice(2)];
    this.draw();
  }

  /** For the keyboard: take up the box that is there, or else place one in the middle. */
  #startBox(step) {
    if (this.#movableBox) this.draft = this.#movableBox;
    else this.#sketch(...[-6, 6].map((reach) => this.centre.map((value) => value + reach * step)));
  }

  #sketch(...corners) {
    const [[left, right], [top, bottom]] = [this.image.width, this.image.height].map((size, axis) =>
      corners.map((corner) => clamp(Math.round(corner[axis]), 0, size)).sort((a, b) => a - b),
    );
    this.draft = [left, top, right - left, bottom - top];
    this.draw();
  }

  #commit() {
    const box = this.draft;
    this.draft = null;
    if (box && Math.min(box[2], box[3]) >= 2) this.onBox(box, this.slice);
    this.draw();
  }

  #key(event) {
    if (!this.image || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = keyOf(event);
    const [arrow, names] = [ARROWS[key], Object.keys(PRESETS)];
    const step = Math.max(1, Math.round(8 / this.#scale[0]));
    const actions = {
      "+": () => this.#zoomBy(1.3),
      "=": () => this.#zoomBy(1.3),
      "-": () => this.#zoomBy(1 / 1.3),
      0: () => this.fit(),
      w: () => this.#preset(this.image.hounsfield && names[(names.indexOf(this.presets.value) + 1) % names.length]),
    };
    if (this.onBox && !this.image.notice) {
      actions.b = () => this.#startBox(step);
    }
    if (this.draft) {
      const [x, y, width, height] = this.draft;
      const [across, down] = (arrow ?? [0, 0]).map((way) => way * step);
      const start = event.shiftKey ? [x, y] : [x + across, y + down];
      if (arrow) actions[key] = () => this.#sketch(start, [x + width + across, y + height + down]);
      actions.Enter = () => this.#commit();
      actions.Escape = () => (this.draft = null);
    } else if (arrow?.[1]) {
      actions[key] = () => this.turnTo(this.slider.valueAsNumber + arrow[1]);
    }
    if (!actions[key]) return;
    event.preventDefault();
    actions[key]();
    this.draw();
  }

  #draw() {
    const context = cleared(this.canvas);
    this.bar.inert = !this.image;
    annotate(this);
    if (!this.image) return;
    this.picture ??= this.image.windowed(this.values, this.window);
    paint(context, this, this.#scale);
  }
}
