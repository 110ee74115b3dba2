// The case view's words: the case's labels, columns and reports, and the other images of its study.

import { get, post } from "./api.js";
import { dots, fileName, heading, isReport, labelText, withMarks } from "./cards.js";
import { relabel } from "./changing.js";
import { hitPlace } from "./compare.js";
import { $, button, counted, fill, make } from "./dom.js";
import { judging } from "./hits.js";
import { load } from "./loading.js";
import { canSearch, hitsOnShow, openCase, searchFor } from "./searching.js";
import { collection, state } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const MOST_STUDY_PICTURES = 60;

const rounded = (text) =>
  text.split("\\").map((part) => (/^-?\d+\.\d{5,}$/.test(part) ? `${+(+part).toPrecision(4)}` : part)).join(" × ");

function viewerLink(one) {
  let isWhole = Boolean(collection.viewer);
  const href = collection.viewer?.replace(/\{(study_uid|series_uid)\}/g, (_, name) => {
    isWhole &&= Boolean(one[name]);
    return encodeURIComponent(one[name]);
  });
  return isWhole && make("a.button", { href, target: "_blank", rel: "noreferrer" }, "Open in my viewer ↗");
}

/** Where a passage lies in its cell, as one span. It is for a match that has none of the query's own words. */
function spanOf(passage, cell) {
  const words = passage.text.split(" ").map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const found = new RegExp(words.join("\\s+")).exec(cell);
  if (!found) return [];
  const start = [...cell.slice(0, found.index)].length;
  return [[start, start + [...found[0]].length]];
}

function showFacts(one, hit, matches) {
  const columns = Object.entries(one.columns ?? {}).filter(([name]) => name !== "sop_uid");
  const regions = Object.entries(hit?.regions ?? {}).map(([way, all]) => [way, all.map((r) => `${r.region} ${r.measure}`).join(", ")]);
  const marked = (name, cell) => {
    const isParaphrase = hit?.passage?.column === name && !hit.passage.marks.length;
    const spans = isParaphrase ? spanOf(hit.passage, cell) : matches[name];
    return spans?.length || isReport(cell) ? withMarks(cell, spans) : rounded(cell);
  };
  const entry = (kind, name, text) => text && make(kind, {}, make("dt", {}, heading(name)), make("dd", {}, text));
  const own = [["id", one.id], ["file", fileName(one)], ["patient", one.patient], ...regions];
  fill(
    $("#facts"),
    columns.filter(([, cell]) => isReport(cell)).map(([name, cell]) => entry("div.report", name, marked(name, cell))),
    columns.filter(([, cell]) => !isReport(cell)).map(([name, cell]) => entry("div", name, marked(name, cell))),
    own.map(([name, text]) => entry("div", name, text)),
  );
}

function showStudy({ id, cases }, hit) {
  const pictureButton = (one) => {
    const slice = hit?.pairs?.find((pair) => pair.id === one.id)?.slice;
    const open = () => openCase(one.id === hit?.id ? hit : { id: one.id, slice }, { replace: true });
    return button(thumbnail(one), open, { ariaPressed: one.id === id, title: labelText(one.label), "aria-label": labelText(one.label) });
  };
  const buttons = make("p.row.pictures", {}, cases.slice(0, MOST_STUDY_PICTURES).map(pictureButton));
  fill($("#case-study"), cases.length > 1 && [make("p.faint.small", {}, `Its study has ${counted(cases.length, "image")}`), buttons]);
}

async function describe(signal, { id, hit, text }, isNew) {
  if (isNew) for (const part of ["#compare-title", "#compare-actions", "#facts"]) fill($(part));
  if (!id) return fill($("#case-study"));
  const [one, matches] = await Promise.all([get("study", { case: id }, signal), text ? post("matches", { case: id, text }, signal) : {}]);
  const rank = hit && make("span.faint", {}, `hit ${hit.rank}${state.suggest ? "" : ` · score ${hit.score.toFixed(3)}`}`);
  fill($("#compare-title"), dots(one.label), labelText(one.label), rank);
  showStudy(one, hit);
  showFacts(one, hit?.id === id ? hit : null, matches);
  if (isNew) $("#facts mark")?.scrollIntoView({ block: "nearest" });
  fill(
    $("#compare-actions"),
    state.view === "search" && canSearch() && id !== state.case && judging(id, { open: null }),
    button("Edit label", () => relabel([id], one.label), { className: "edit" }),
    viewerLink(one),
    button("Search from this case", () => searchFor(id), { className: "primary" }),
  );
}

load(
  () => ({ id: state.open?.id, hit: hitsOnShow()[hitPlace()], text: state.text }),
  describe,
  (error) => fill($("#compare-title"), error.message),
);
