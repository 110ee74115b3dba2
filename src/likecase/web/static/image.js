// A case's or an upload's slices: fetched as real values, and windowed into pictures.

import { address, get, request } from "./api.js";

const ARRAYS = { uint8: Uint8Array, int16: Int16Array, float32: Float32Array };
const KEPT_SLICES = 96;

/** Level and width, in Hounsfield units. */
export const PRESETS = {
  "Soft tissue": [40, 400], Lung: [-600, 1500], Bone: [400, 1800], Brain: [40, 80], Liver: [60, 160],
};

/** A slice that fills a gap in the series has its neighbour's number, and is not counted. */
export const sliceCount = ({ slices }) => new Set(slices).size;

export class ViewerImage {
  #slices = new Map();

  /** `source` names a case or an upload, and the slice to show if only thumbnails are left of it. */
  static async of(source, signal) {
    return Object.assign(new ViewerImage(), await get("film", source, signal), { source });
  }

  /** Whether it has the same pixels and lesion as another. */
  equals(other) {
    return JSON.stringify(this) === JSON.stringify(other);
  }

  values(place) {
    if (!this.#slices.has(place)) {
      const values = request(address("pixels", { ...this.source, place }))
        .then((blob) => blob.arrayBuffer())
        .then((data) => new ARRAYS[this.type](data));
      values.catch(() => this.#slices.delete(place));
      this.#slices.set(place, values);
      if (this.#slices.size > KEPT_SLICES) this.#slices.delete(this.#slices.keys().next().value);
    }
    return this.#slices.get(place);
  }

  windowed(values, [level, width]) {
    const [rows, columns, channels = 1] = this.shape;
    const image = new ImageData(columns, rows);
    const [low, gain, step] = [level - width / 2, 255 / width, channels > 1 ? 1 : 0];
    const { data } = image;
    const { greys } = this;
    for (let from = 0, to = 0; to < data.length; from += channels, to += 4) {
      data[to] = (values[from] - low) * gain;
      data[to + 1] = (values[from + step] - low) * gain;
      data[to + 2] = (values[from + 2 * step] - low) * gain;
      if (greys) data[to] = data[to + 1] = data[to + 2] = greys[data[to]];
      data[to + 3] = 255;
    }
    return drawable(image);
  }
}

/** The better half of a grid of matches, from clear through orange to yellow. */
export function heatPicture(rows) {
  const values = rows.flat();
  const sorted = values.filter(Boolean).sort((a, b) => a - b);
  const high = sorted.at(-1) ?? 1;
  // Where all match equally well, as in a copy, all are lit.
  const low = Math.max(0, Math.min(sorted[sorted.length >> 1] ?? 0, high - 0.15));
  const image = new ImageData(rows[0].length, rows.length);
  values.forEach((value, at) => {
    const share = Math.max(0, (value - low) / (high - low || 1));
    image.data.set([255, 80 + 140 * share, 0, 125 * share], 4 * at);
  });
  return drawable(image);
}

function drawable(image) {
  const canvas = new OffscreenCanvas(image.width, image.height);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
