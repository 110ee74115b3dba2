// One viewport: slices, zoom, window, a box, and the map of matching parts.

import { button, clamp, cleared, drag, fill, framed, make, status } from "./dom.js";
import { heatPicture, PRESETS } from "./film.js";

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
    this.film = this.picture = this.heat = this.draft = null;
    this.slider.hidden = true;
    status(this.status, text, busy);
    this.draw();
  }

  async show(film, { slice, window } = {}, signal) {
    const place = film.slices.includes(slice) ? film.slices.indexOf(slice) : film.place;
    const values = await film.values(place);
    signal?.throwIfAborted();
    Object.assign(this, { film, place, values, heat: null, draft: null, mark: null });
    this.usual = window ?? film.firstWindow(values);
    const names = [...(film.hounsfield ? Object.keys(PRESETS) : ["Original"]), "Custom"];
    fill(this.presets, names.map((name) => make("option", { hidden: name === "Custom" }, name)));
    Object.assign(this.slider, { max: film.slices.length - 1, value: place, hidden: film.slices.length < 2 });
    status(this.status, "");
    this.#use(this.onBox && !film.notice ? "box" : "pan");
    this.#setWindow(this.usual);
    this.fit();
  }

  /** Outline this box, or with none the case's own lesion. */
  outline(box, slice) {
    const { film } = this;
    const own = film.box && slice == null ? { box: film.box, place: film.place } : null;
    this.mark = box ? { box, place: Math.max(0, film.slices.indexOf(slice)) } : own;
    this.draft = null;
    this.draw();
  }

  overlay(heat) {
    this.heat = heat && { ...heat, picture: heatPicture(heat.values) };
    this.draw();
  }

  fit() {
    if (this.film) Object.assign(this, { zoom: 1, centre: [this.film.width / 2, this.film.height / 2] });
    this.draw();
  }

  /** Fill the viewport with the lesion and its surroundings. */
  closeIn() {
    if (!this.mark) return;
    const [x, y, width, height] = this.mark.box;
    this.centre = [x + width / 2, y + height / 2];
    this.zoom = clamp(Math.max(this.film.width, this.film.height) / (5 * Math.max(width, height, 24)), 1, 6);
    if (this.zoom < 1.5) this.fit();
    this.draw();
  }

  async turnTo(wanted) {
    const { film } = this;
    if (!film) return;
    const place = (this.slider.valueAsNumber = clamp(wanted, 0, film.slices.length - 1));
    const values = await film.values(place);
    if (film !== this.film || place !== this.slider.valueAsNumber) return;
    Object.assign(this, { place, values, picture: null });
    this.draw();
    for (const near of [place + 1, place - 1, place + 2, place - 2]) if (near in film.slices) film.values(near);
  }

  get slice() {
    return this.film.slices.length > 1 ? this.film.slices[this.place] : null;
  }

  #use(tool) {
    this.canvas.dataset.tool = tool;
    for (const one of this.tools) one.ariaPressed = one.value === tool;
  }

  #preset(name) {
    if (this.film) this.#setWindow(PRESETS[name] ?? this.usual);
  }

  #setWindow(window) {
    const known = this.film.hounsfield ? PRESETS : { Original: this.usual };
    this.presets.value = Object.keys(known).find((name) => known[name] === window) ?? "Custom";
    Object.assign(this, { window, picture: null });
    this.draw();
  }

  /** Screen pixels for each of the film's, across and down. */
  get #scale() {
    const { width, height, aspect } = this.film;
    const across = this.zoom * Math.min(this.canvas.clientWidth / width, this.canvas.clientHeight / (height * aspect));
    return [across, across * aspect];
  }

  #at(event) {
    const { left, top, width, height } = this.canvas.getBoundingClientRect();
    const offsets = [event.clientX - left - width / 2, event.clientY - top - height / 2];
    return offsets.map((offset, axis) => this.centre[axis] + offset / this.#scale[axis]);
  }

  #zoomBy(factor, about = this.centre) {
    if (!this.film) return;
    const zoom = clamp(this.zoom * factor, 0.5, 40);
    this.centre = this.centre.map((value, axis) => about[axis] + ((value - about[axis]) * this.zoom) / zoom);
    this.zoom = zoom;
    this.draw();
  }

  #wheel(event) {
    if (!this.film || !event.deltaY) return;
    event.preventDefault();
    if (event.ctrlKey || this.film.slices.length < 2) this.#zoomBy(Math.exp(-clamp(event.deltaY, -60, 60) / 300), this.#at(event));
    else this.turnTo(this.slider.valueAsNumber + Math.sign(event.deltaY));
  }

  #press(down) {
    if (!this.film) return;
    const tool = down.button === 2 ? "window" : down.button || down.shiftKey ? "pan" : this.canvas.dataset.tool;
    const { centre, window } = this;
    if (tool === "pan") {
      drag(down, (_, ...moved) => {
        this.centre = centre.map((value, axis) => value - moved[axis] / this.#scale[axis]);
        this.draw();
      });
    } else if (tool === "window") {
      drag(down, (_, across, down) => this.#setWindow([window[0] + (down * window[1]) / 300, window[1] * Math.exp(across / 200)]));
    } else if (!this.film.notice) {
      const start = this.#at(down);
      drag(down, (event) => this.#sketch(start, this.#at(event)), (moved) => moved && this.#commit());
    }
  }

  #sketch(...corners) {
    const [[left, right], [top, bottom]] = [this.film.width, this.film.height].map((size, axis) =>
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
    if (!this.film || event.ctrlKey || event.metaKey || event.altKey) return;
    const [arrow, names] = [ARROWS[event.key], Object.keys(PRESETS)];
    const step = Math.max(1, Math.round(8 / this.#scale[0]));
    const actions = {
      "+": () => this.#zoomBy(1.3),
      "=": () => this.#zoomBy(1.3),
      "-": () => this.#zoomBy(1 / 1.3),
      0: () => this.fit(),
      w: () => this.#preset(this.film.hounsfield && names[(names.indexOf(this.presets.value) + 1) % names.length]),
    };
    if (this.onBox && !this.film.notice) {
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
    const { film, heat, mark } = this;
    this.bar.inert = !film;
    this.#annotate();
    if (!film) return;
    const [across, down] = this.#scale;
    const left = this.canvas.clientWidth / 2 - this.centre[0] * across;
    const top = this.canvas.clientHeight / 2 - this.centre[1] * down;
    const placed = (x, y, width, height) => [left + x * across, top + y * down, width * across, height * down];
    this.picture ??= film.windowed(this.values, this.window);
    context.imageSmoothingQuality = "high";
    context.drawImage(this.picture, ...placed(0, 0, film.width, film.height));
    if (heat?.place === this.place) {
      const [x, y, right, bottom] = heat.bounds.map((share, n) => share * (n % 2 ? film.height : film.width));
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
    const { film } = this;
    const lines = (...texts) => texts.filter(Boolean).join("\n");
    const figure = (value) => (Math.abs(this.window[1]) < 20 ? value.toPrecision(3) : Math.round(value));
    const box = this.draft ?? this.mark?.box;
    const size = film?.millimetres && box?.[2] && [box[2], box[3] * film.aspect].map((n) => Math.round(n * film.millimetres));
    const slice = film?.slices.length > 1 && `Slice ${this.slice} of 0–${Math.max(...film.slices)}`;
    fill(this.corners[0], lines(this.title, slice, size && `${size.join(" × ")} mm`));
    fill(this.corners[1], film && lines(`L ${figure(this.window[0])}  W ${figure(this.window[1])}`, this.zoom !== 1 && `${this.zoom.toFixed(1)}×`));
    fill(this.hint, film && (film.notice ?? (this.onBox && !box && "Drag a box around the lesion to search for it")));
  }
}
