// What a viewer shows: its slice, the map of matching parts, its box, and the words in its corners.

import { fill } from "./dom.js";

const POINT_SIDE = 33;

/** `across` and `down` are screen pixels for each of the image's. */
export function paint(context, { canvas, centre, image, picture, place, heat, mark, draft }, [across, down]) {
  const left = canvas.clientWidth / 2 - centre[0] * across;
  const top = canvas.clientHeight / 2 - centre[1] * down;
  const placed = (x, y, width, height) => [left + x * across, top + y * down, width * across, height * down];
  context.imageSmoothingQuality = "high";
  context.drawImage(picture, ...placed(0, 0, image.width, image.height));
  if (heat?.place === place) {
    const [x, y, right, bottom] = inPixels(heat.bounds, image);
    context.drawImage(heat.picture, ...placed(x, y, right - x, bottom - y));
  }
  const box = draft ?? mark?.box;
  if (!box) return;
  Object.assign(context, { strokeStyle: "#ffc828", lineWidth: 2 });
  if (!draft && mark.place !== place) {
    context.setLineDash([4, 6]);
    context.globalAlpha = 0.5;
  }
  const reach = POINT_SIDE >> 1;
  context.strokeRect(...(box[2] ? placed(...box) : placed(box[0] - reach, box[1] - reach, POINT_SIDE, POINT_SIDE)));
}

/** Four shares of an image, across and down in turn. */
export const inPixels = (shares, image) => shares.map((share, n) => share * (n % 2 ? image.height : image.width));

export function annotate(viewer) {
  const { image, corners, hint, mark, title, window, zoom } = viewer;
  if (!image) return [fill(corners[0], title), fill(corners[1]), fill(hint)];
  const lines = (...texts) => texts.filter(Boolean).join("\n");
  const figure = (value) => (Math.abs(window[1]) < 20 ? value.toPrecision(3) : Math.round(value));
  const box = viewer.draft ?? mark?.box;
  const size = image.millimetres && box?.[2] && [box[2], box[3] * image.aspect].map((n) => Math.round(n * image.millimetres));
  const slice = image.slices.length > 1 && `Slice ${viewer.slice} of 0–${Math.max(...image.slices)}`;
  fill(corners[0], lines(title, slice, size && `${size.join(" × ")} mm`));
  fill(corners[1], lines(`L ${figure(window[0])}  W ${figure(window[1])}`, zoom !== 1 && `${zoom.toFixed(1)}×`));
  const advice = mark?.isProposed ? "likecase proposed this box. Drag it, or draw another" : !box && "Drag a box around the lesion to search for it";
  fill(hint, image.notice ?? (viewer.onBox && advice));
}
