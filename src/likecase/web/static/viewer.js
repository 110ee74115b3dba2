// One viewport: slices, zoom, window, a box, and the map of matching parts.

import { button, clamp, cleared, drag, fill, framed, make, status } from "./dom.js";
import { heatPicture, PRESETS } from "./image.js";

const TOOLS = {
  box: ["Box", "Drag to draw a box on the lesion"],
  pan: ["Pan", "Drag to move the image (or Shift-drag)"],
  window: ["Window", "Drag to set brightness and contrast (or right-drag)"],
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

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
    this.usual = window ?? image.firstWindow(values);
    const names = [...(image.hounsfield ? Object.keys(PRESETS) : ["Original"]), "Custom"];
    fill(this.presets, names.map((name) => make("option", { hidden: name === "Custom" }, name)));
    Object.assign(this.slider, { max: image.slices.length - 1, value: place, hidden: image.slices.length < 2 });
    status(this.status, "");
    this.#use(this.onBox && !image.notice ? "box" : "pan");
    this.#setWindow(this.usual);
    this.fit();
  }

  /** Outline this box, or with none the case's own lesion. */
  outline(box, slice) {
    const { image } = this;
    const own = image.box && slice == null ? { box: image.box, place: image.place } : null;
    this.mark = box ? { box, place: Math.max(0, image.slices.indexOf(slice)) } : own;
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
    const values = await image.values(place);
    if (image !== this.image || place !== this.slider.valueAsNumber) return;
    Object.assign(this, { place, values, picture: null });
    this.draw();
    for (const near of [place + 1, place - 1, place + 2, place - 2]) if (near in image.slices) image.values(near);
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
    this.presets.value = Object.keys(known).find((name) => known[name] === window) ?? "Custom";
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
      drag(down, (event) => this.#sketch(start, this.#at(event)), (moved) => moved && this.#commit());
    }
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
    const [arrow, names] = [ARROWS[event.key], Object.keys(PRESETS)];
    const step = Math.max(1, Math.round(8 / this.#scale[0]));
    const actions = {
      "+": () => this.#zoomBy(1.3),
      "=": () => this.#zoomBy(1.3),
      "-": () => this.#zoomBy(1 / 1.3),
      0: () => this.fit(),
      w: () => this.#preset(this.image.hounsfield && names[(names.indexOf(this.presets.value) + 1) % names.length]),
    };
    if (this.onBox && !this.image.notice) {
      actions.b = () => this.#sketch(...[-6, 6].map((reach) => this.centre.map((value) => value + reach * step)));
    }
    if (this.draft) {
      const [x, y, width, height] = this.draft;
      const [across, down] = (arrow ?? [0, 0]).map((way) => way * step);
      const start = event.shiftKey ? [x, y] : [x + across, y + down];
      if (arrow) actions[event.key] = () => this.#sketch(start, [x + width + across, y + height + down]);
      actions.Enter = () => this.#commit();
      actions.Escape = () => (this.draft = null);
    } else if (arrow?.[1]) {
      actions[event.key] = () => this.turnTo(this.slider.valueAsNumber + arrow[1]);
    }
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
    this.draw();
  }

  #draw() {
    const context = cleared(this.canvas);
    const { image, heat, mark } = this;
    this.bar.inert = !image;
    this.#annotate();
    if (!image) return;
    const [across, down] = this.#scale;
    const left = this.canvas.clientWidth / 2 - this.centre[0] * across;
    const top = this.canvas.clientHeight / 2 - this.centre[1] * down;
    const placed = (x, y, width, height) => [left + x * across, top + y * down, width * across, height * down];
    this.picture ??= image.windowed(this.values, this.window);
    context.imageSmoothingQuality = "high";
    context.drawImage(this.picture, ...placed(0, 0, image.width, image.height));
    if (heat?.place === this.place) {
      const [x, y, right, bottom] = heat.bounds.map((share, n) => share * (n % 2 ? image.height : image.width));
      context.drawImage(heat.picture, ...placed(x, y, right - x, bottom - y));
    }
    const box = this.draft ?? mark?.box;
    if (!box) return;
    Object.assign(context, { strokeStyle: "#ffc828", lineWidth: 2 });
    if (!this.draft && mark.place !== this.place) {
      context.setLineDash([4, 6]);
      context.globalAlpha = 0.5;
    }
    context.strokeRect(...(box[2] ? placed(...box) : placed(box[0] - 16, box[1] - 16, 33, 33)));
  }

  #annotate() {
    const { image } = this;
    const lines = (...texts) => texts.filter(Boolean).join("\n");
    const figure = (value) => (Math.abs(this.window[1]) < 20 ? value.toPrecision(3) : Math.round(value));
    const box = this.draft ?? this.mark?.box;
    const size = image?.millimetres && box?.[2] && [box[2], box[3] * image.aspect].map((n) => Math.round(n * image.millimetres));
    const slice = image?.slices.length > 1 && `Slice ${this.slice} of 0–${Math.max(...image.slices)}`;
    fill(this.corners[0], lines(this.title, slice, size && `${size.join(" × ")} mm`));
    fill(this.corners[1], image && lines(`L ${figure(this.window[0])}  W ${figure(this.window[1])}`, this.zoom !== 1 && `${this.zoom.toFixed(1)}×`));
    fill(this.hint, image && (image.notice ?? (this.onBox && !box && "Drag a box around the lesion to search for it")));
  }
}
