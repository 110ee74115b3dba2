// Points on a canvas that can be zoomed and panned. Positions are in CSS pixels of the canvas.

import { clamp, cleared } from "./dom.js";

/** The server's coordinates run from 0 to this. */
const SIDE = 10_000;

/** Red, green, blue and alpha, as a canvas stores them. */
export function packed(css) {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  context.fillStyle = css;
  context.fillRect(0, 0, 1, 1);
  return new Uint32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0];
}

const dimmed = (paint) => paint & 0x38ffffff;

export class Plot {
  x = [];
  y = [];

  constructor(canvas) {
    this.canvas = canvas;
    this.fit();
  }

  get middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  get #scales() {
    return this.middle.map((half) => (1.8 * this.zoom * half) / SIDE);
  }

  fit() {
    Object.assign(this, { zoom: 1, centre: [SIDE / 2, SIDE / 2] });
  }

  positionOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  panBy(moved) {
    this.centre = this.centre.map((value, axis) => value - moved[axis] / this.#scales[axis]);
  }

  zoomBy(factor, about = this.middle) {
    const offset = about.map((value, axis) => value - this.middle[axis]);
    this.panBy(offset.map((value) => -value));
    this.zoom = clamp(this.zoom * factor, 0.7, 200);
    this.panBy(offset);
  }

  /** Call `visit(n, x, y)` with each point's position. */
  #each(visit) {
    const [[across, down], [left, top], [x, y]] = [this.#scales, this.middle, this.centre];
    for (let n = 0; n < this.x.length; n++) visit(n, left + (this.x[n] - x) * across, top + (this.y[n] - y) * down);
  }

  /** The number of the point nearest to a position, or −1 if none is within `reach`. */
  nearest([toX, toY], reach) {
    let [best, least] = [-1, reach ** 2];
    this.#each((n, x, y) => {
      const distance = (x - toX) ** 2 + (y - toY) ** 2;
      if (distance < least) [best, least] = [n, distance];
    });
    return best;
  }

  /** The numbers of the points inside a Path2D. It is filled once, which is quicker than a test of each point. */
  inside(path) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    context.fill(path);
    const { data } = context.getImageData(0, 0, width, height);
    const found = [];
    this.#each((n, x, y) => {
      if (x >= 0 && x < width && data[4 * (Math.floor(y) * width + Math.floor(x)) + 3] > 127) found.push(n);
    });
    return found;
  }

  /** Points are written straight into pixels: a path for each is too slow for 100,000. Gives the context. */
  draw(paintOf, isInFront) {
    const context = cleared(this.canvas);
    const { width, height } = this.canvas;
    if (!width || !height) return context;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const ratio = devicePixelRatio;
    const roomForEach = (width * height * this.zoom) / ratio ** 2 / this.x.length;
    const radius = clamp(Math.sqrt(roomForEach) / 5, 0.8, 5) * ratio;
    const [edge, disc] = [Math.floor(radius), []];
    for (let y = -edge; y <= edge; y++) for (let x = -edge; x <= edge; x++) if (Math.hypot(x, y) <= radius) disc.push(y * width + x);
    for (const layerIsFront of [false, true]) {
      this.#each((n, left, top) => {
        const x = Math.round(left * ratio);
        const y = Math.round(top * ratio);
        if (x < edge || y < edge || x >= width - edge || y >= height - edge || isInFront(n) !== layerIsFront) return;
        const paint = layerIsFront ? paintOf(n) : dimmed(paintOf(n));
        for (const offset of disc) pixels[y * width + x + offset] = paint;
      });
    }
    context.putImageData(image, 0, 0);
    return context;
  }
}
