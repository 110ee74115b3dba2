// All cases as points on a plane, each coloured by its rarest label.

import { post } from "./api.js";
import { card, colour, dots } from "./cards.js";
import { $, ARROWS, button, clamp, counted, fill, framed, keyOf, make, status } from "./dom.js";
import { toggleFilter } from "./filters.js";
import { drag, onPinch } from "./gestures.js";
import { load } from "./loading.js";
import { packed, Plot } from "./plot.js";
import { searchFor } from "./searching.js";
import { clearSelection, select, toggle } from "./selection.js";
import { collection, session, state, watch } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const [REACH, RING, STEP, MOST_NAMED, MOST_PICTURES] = [10, 50, 30, 200, 12];
const [canvas, tip] = [$("#map canvas"), $("#map-tip")];
const plot = new Plot(canvas);
/** As the server gives them, with a colour for each label in `paints`. */
let points = { id: [], label: [], labels: [], paints: [] };
/** The selection that was last drawn, and for each point whether it is in it. */
let picked = { selected: null, flags: null };
/** The path being drawn, the code of the label under the pointer, and whether the keyboard's ring is on show. */
let [lasso, lit, hasRing] = [null, null, false];

/** The codes of all of a point's labels. −1 stands for having none. */
const codesOf = (n) => (points.label[n] < 0 ? [-1] : points.label_sets[points.label_set[n]]);
const idsOf = (numbers) => numbers.map((n) => points.id[n]);

function ring() {
  const path = new Path2D();
  path.arc(...plot.middle, RING, 0, 2 * Math.PI);
  return path;
}

const draw = framed(() => {
  const isInFront = (n) => (lit === null ? !picked.flags || picked.flags[n] === 1 : codesOf(n).includes(lit));
  const paintOf = (n) => points.paints[1 + (lit !== null && isInFront(n) ? lit : points.label[n])];
  const context = plot.draw(paintOf, isInFront);
  Object.assign(context, { strokeStyle: "#ffc828", fillStyle: "#ffc82818" });
  for (const path of [lasso, hasRing && ring()].filter(Boolean)) {
    context.fill(path);
    context.stroke(path);
  }
});

function showTip(n, [x, y] = plot.middle) {
  tip.hidden = n < 0;
  if (tip.hidden) return;
  const label = codesOf(n).map((code) => points.labels[code]).join("|") || null;
  if (tip.firstChild?.dataset.id !== points.id[n]) fill(tip, card({ id: points.id[n], label })).firstChild.tabIndex = -1;
  const gap = hasRing ? RING + 10 : 15;
  tip.style.left = `${x + gap + 175 > canvas.clientWidth ? x - gap - 160 : x + gap}px`;
  tip.style.top = `${clamp(y - 100, 0, canvas.clientHeight - 200)}px`;
}

function showMap() {
  if (state.view !== "map") return;
  const isPart = !state.where.length && points.id.length > 0 && points.id.length < collection.cases;
  const about = make("span.faint", {}, isPart && `of ${collection.cases.toLocaleString("en")} · `, "near each other if they look alike");
  fill($("#collection-title"), counted(points.id.length, "case"), about);
  const { selected } = session;
  if (selected === picked.selected) return;
  picked = { selected, flags: selected.size ? Uint8Array.from(points.id, (id) => selected.has(id)) : null };
  fill($("#map-picked"), [...selected].slice(0, MOST_PICTURES).map((id) => thumbnail({ id })));
  draw();
}

function legendRow([code, count]) {
  const label = points.labels[code];
  const light = (next) => () => {
    lit = next;
    draw();
  };
  const parts = [...dots(label), make("span.name", {}, label ?? "No label"), make("span.faint", {}, count.toLocaleString("en"))];
  return button(parts, () => toggleFilter(`label=${label ?? ""}`), {
    title: label ?? "", onpointerenter: light(code), onfocus: light(code), onpointerleave: light(null), onblur: light(null),
  });
}

function showLegend() {
  const counts = new Map();
  for (const n of points.id.keys()) {
    for (const code of codesOf(n)) counts.set(code, (counts.get(code) ?? 0) + 1);
  }
  fill($("#legend"), [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_NAMED).map(legendRow));
}

async function loadPoints(signal, asked, isNew) {
  if (isNew) status($("#map-status"), "Laying out the cases. The first time takes some seconds…", true);
  points = await post("map", asked, signal);
  points.paints = [null, ...points.labels].map((label) => packed(colour(label)));
  Object.assign(plot, { x: points.x, y: points.y });
  [lit, picked] = [null, {}];
  fill(tip).hidden = true;
  status($("#map-status"), points.id.length ? "" : "No case meets these filters.");
  showLegend();
  showMap();
}

function pan(down) {
  const { centre } = plot;
  drag(down, (_, ...moved) => {
    plot.centre = centre;
    plot.panBy(moved);
    draw();
  });
}

function drawLasso(down) {
  const path = new Path2D();
  path.moveTo(...plot.positionOf(down));
  const extend = (event) => {
    (lasso = path).lineTo(...plot.positionOf(event));
    draw();
  };
  drag(down, extend, (outcome) => {
    lasso = null;
    draw();
    if (outcome === "dragged") select(idsOf(plot.inside(path)));
    if (outcome !== "clicked") return;
    const n = plot.nearest(plot.positionOf(down), REACH);
    if (n < 0) clearSelection();
    else (session.selected.size ? toggle : searchFor)(points.id[n]);
  });
}

function zoom(factor, about, moved = [0, 0]) {
  plot.panBy(moved);
  plot.zoomBy(factor, about && plot.positionOf(about));
  draw();
}

canvas.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = keyOf(event);
  const nearest = points.id[plot.nearest(plot.middle, RING)];
  const act = {
    "+": () => plot.zoomBy(1.4),
    "=": () => plot.zoomBy(1.4),
    "-": () => plot.zoomBy(1 / 1.4),
    0: () => plot.fit(),
    " ": () => nearest && toggle(nearest),
    s: () => select(idsOf(plot.inside(ring()))),
    Enter: () => nearest && searchFor(nearest),
  }[key] ?? (ARROWS[key] && (() => plot.panBy(ARROWS[key].map((way) => -STEP * way))));
  if (!act) return;
  event.preventDefault();
  hasRing = true;
  act();
  showTip(plot.nearest(plot.middle, RING));
  draw();
};
canvas.onblur = canvas.onpointerleave = () => {
  [tip.hidden, hasRing] = [true, false];
  draw();
};
canvas.onpointermove = (event) => showTip(event.buttons ? -1 : plot.nearest(plot.positionOf(event), REACH), plot.positionOf(event));
canvas.onpointerdown = (down) => (down.shiftKey || down.button ? pan(down) : drawLasso(down));
canvas.oncontextmenu = (event) => event.preventDefault();
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, -60, 60) / 250), event);
}, { passive: false });
onPinch(canvas, zoom);
new ResizeObserver(draw).observe(canvas);
load(() => (state.view === "map" ? { where: state.where, method: state.method } : null), loadPoints, (error) => status($("#map-status"), error.message));
watch(showMap);
