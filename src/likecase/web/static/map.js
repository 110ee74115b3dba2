// All cases as points on a plane, each coloured by its rarest label.

import { latest, post } from "./api.js";
import { card, colour, dots, thumbnail } from "./cards.js";
import { $, button, clamp, cleared, counted, drag, fill, framed, make, status } from "./dom.js";
import { toggleFilter } from "./filters.js";
import { select, selected } from "./selection.js";
import { collection, searchFor, state, watch } from "./state.js";

const [SIDE, REACH, MOST_NAMED] = [10_000, 10, 200];
const [canvas, tip] = [$("#map canvas"), $("#map-tip")];
let points = { id: [], x: [], y: [], label: [], labels: [], label_set: [], label_sets: [] };
let [zoom, centre, band, lit, picked, paints] = [1, [SIDE / 2, SIDE / 2], null, null, null, []];

/** The codes of all of a point's labels. −1 stands for having none. */
const codesOf = (n) => (points.label[n] < 0 ? [-1] : points.label_sets[points.label_set[n]]);

const scales = () => [canvas.clientWidth, canvas.clientHeight].map((side) => (0.9 * zoom * side) / SIDE);
const at = ({ offsetX, offsetY }) =>
  [offsetX - canvas.clientWidth / 2, offsetY - canvas.clientHeight / 2].map((offset, axis) => centre[axis] + offset / scales()[axis]);

/** Red, green, blue and alpha, as a canvas stores them. */
function packed(css) {
  const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  context.fillStyle = css;
  context.fillRect(0, 0, 1, 1);
  return new Uint32Array(context.getImageData(0, 0, 1, 1).data.buffer)[0];
}

// Points are written straight into pixels: a path for each is too slow for 100,000.
const draw = framed(() => {
  const context = cleared(canvas);
  const { width, height } = canvas;
  if (!width || !height) return;
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const [across, down] = scales().map((scale) => scale * devicePixelRatio);
  const radius = clamp(Math.sqrt((30_000 * zoom) / points.id.length), 0.8, 5) * devicePixelRatio;
  const [edge, disc] = [Math.floor(radius), []];
  for (let y = -edge; y <= edge; y++) for (let x = -edge; x <= edge; x++) if (Math.hypot(x, y) <= radius) disc.push(y * width + x);
  for (const isFront of [false, true]) {
    for (let n = 0; n < points.id.length; n++) {
      if ((lit === null ? !picked || picked[n] === 1 : codesOf(n).includes(lit)) !== isFront) continue;
      const x = Math.round(width / 2 + (points.x[n] - centre[0]) * across);
      const y = Math.round(height / 2 + (points.y[n] - centre[1]) * down);
      if (x < edge || y < edge || x >= width - edge || y >= height - edge) continue;
      const paint = paints[(isFront && lit !== null ? lit : points.label[n]) + 1];
      for (const offset of disc) pixels[y * width + x + offset] = isFront ? paint : paint & 0x38ffffff;
    }
  }
  context.putImageData(image, 0, 0);
  context.strokeStyle = "#ffc828";
  if (band) context.strokeRect(...band);
});

function nearest(event) {
  const [[x, y], [across, down]] = [at(event), scales()];
  let [best, least] = [-1, REACH ** 2];
  for (let n = 0; n < points.id.length; n++) {
    const distance = ((points.x[n] - x) * across) ** 2 + ((points.y[n] - y) * down) ** 2;
    if (distance < least) [best, least] = [n, distance];
  }
  return best;
}

function zoomBy(factor, about = centre) {
  const next = clamp(zoom * factor, 0.7, 200);
  centre = centre.map((value, axis) => about[axis] + ((value - about[axis]) * zoom) / next);
  zoom = next;
  draw();
}

function showSelection() {
  if (state.view !== "map") return;
  picked = selected.size ? Uint8Array.from(points.id, (id) => selected.has(id)) : null;
  fill($("#map-picked"), [...selected].slice(0, 12).map((id) => thumbnail({ id })));
  draw();
}

function showLegend() {
  const counts = new Map();
  for (const n of points.id.keys()) {
    for (const code of codesOf(n)) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  const light = (code) => () => {
    lit = code;
    draw();
  };
  const rows = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_NAMED).map(([code, count]) => {
    const label = points.labels[code];
    const parts = [...dots(label), make("span.name", {}, label ?? "No label"), make("span.faint", {}, count.toLocaleString("en"))];
    return button(parts, () => toggleFilter("label", label ?? ""), {
      title: label ?? "", onpointerenter: light(code), onfocus: light(code), onpointerleave: light(null), onblur: light(null),
    });
  });
  fill($("#legend"), rows);
}

const load = latest(
  async (signal) => {
    status($("#map-status"), "Laying out the cases. The first time takes some seconds…", true);
    points = await post("map", { where: state.where, method: state.method }, signal);
    [lit, paints] = [null, [null, ...points.labels].map((label) => packed(colour(label)))];
    status($("#map-status"), points.id.length ? "" : "No case meets these filters.");
    showLegend();
    update();
  },
  (error) => status($("#map-status"), error.message),
);

function update() {
  if (state.view !== "map") return;
  load([state.where, state.method, collection.version]);
  fill($("#collection-title"), counted(points.id.length || collection.cases, "case"), make("span.faint", {}, "near each other if they look alike"));
  tip.hidden = true;
  showSelection();
}

canvas.onpointermove = (event) => {
  const n = event.buttons ? -1 : nearest(event);
  if ((tip.hidden = n < 0)) return;
  const label = codesOf(n).map((code) => points.labels[code]).join("|") || null;
  if (tip.firstChild?.dataset.id !== points.id[n]) fill(tip, card({ id: points.id[n], label }));
  tip.style.left = `${event.offsetX + (event.offsetX > canvas.clientWidth - 190 ? -175 : 15)}px`;
  tip.style.top = `${clamp(event.offsetY - 100, 0, canvas.clientHeight - 200)}px`;
};
canvas.onpointerleave = () => (tip.hidden = true);
canvas.onpointerdown = (down) => {
  const [before, start] = [centre, at(down)];
  if (down.shiftKey || down.button) {
    return drag(down, (_, ...moved) => {
      centre = before.map((value, axis) => value - moved[axis] / scales()[axis]);
      draw();
    });
  }
  const [corner, clicked] = [[down.offsetX, down.offsetY], nearest(down)];
  let end;
  const move = (event, ...moved) => {
    [band, end] = [[...corner, ...moved], at(event)];
    draw();
  };
  drag(down, move, (moved) => {
    band = null;
    const inside = (value, axis) => (value - start[axis]) * (value - end[axis]) <= 0;
    if (moved) select(points.id.filter((_, n) => inside(points.x[n], 0) && inside(points.y[n], 1)));
    else if (clicked >= 0) searchFor(points.id[clicked]);
    else select([...selected], false);
  });
};
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.onkeydown = ({ key }) => {
  const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [0, 0];
  centre = centre.map((value, axis) => value + (60 * way[axis]) / scales()[axis]);
  if (key === "0") [zoom, centre] = [1, [SIDE / 2, SIDE / 2]];
  zoomBy({ "+": 1.4, "=": 1.4, "-": 1 / 1.4 }[key] ?? 1);
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomBy(Math.exp(-clamp(event.deltaY, -60, 60) / 250), at(event));
}, { passive: false });
new ResizeObserver(draw).observe(canvas);
addEventListener("selection", showSelection);
watch(update);
