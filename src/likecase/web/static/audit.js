// The Audit view. Its findings stay put while they are gone through, and their cases follow the collection.

import { get } from "./api.js";
import { card, fileName, heading } from "./cards.js";
import { relabel, setLabel } from "./changing.js";
import { $, button, clamp, counted, fill, ignoreSecondClicks, make, status } from "./dom.js";
import { checksOf } from "./findings.js";
import { load } from "./loading.js";
import { openCase } from "./searching.js";
import { collection, redraw, session, state, watch } from "./state.js";

/** The last audit: its `checks`, and the `revision` of the collection that it was made at. */
let report = null;
/** How often an audit has been asked for, and the step on show. */
let cursor = { run: 0, check: 0, step: 0 };

const stepsOnShow = () => report?.checks[cursor.check]?.steps ?? [];

function moveTo(changes) {
  cursor = { ...cursor, ...changes };
  redraw();
}

const stepBy = (by) => moveTo({ step: clamp(cursor.step + by, 0, stepsOnShow().length - 1) });

async function runAudit(signal, _, isNew) {
  if (!isNew && report) return;
  report = null;
  status($("#audit-status"), "Comparing all the cases. The first time can take minutes…", true);
  redraw();
  const { revision } = collection;
  const audit = await get("audit", {}, signal);
  report = { revision, checks: checksOf(audit) };
  const shortcuts = audit.shortcuts.map(({ column, label }) => `“${heading(column)}” predicts the label “${label}”.`);
  const unchecked = { ...audit.unchecked, leaks: "To check a split for leaks, run: likecase audit --split COLUMN" };
  fill($("#audit-notes"), [...shortcuts, ...Object.values(unchecked)].map((text) => make("p.faint.small", {}, text)));
  status($("#audit-status"), report.checks.length ? "" : "The audit found no copies, doubtful labels or outliers.");
  moveTo({ check: 0, step: 0 });
}

/** The cases as they are now, without those that have been removed. */
async function casesNow(ids, signal) {
  const unlessRemoved = (error) => (error.status === 404 ? null : Promise.reject(error));
  return (await Promise.all(ids.map((id) => get("case", { case: id }, signal).catch(unlessRemoved)))).filter(Boolean);
}

function findingCard(one, step, fix) {
  const useLabel = step.offersLabels && one.label && !fix.isDone && button("Use for all", () => setLabel(step.ids, one.label));
  // Copies look alike, so only this tells which is which.
  const origin = [fileName(one), one.patient && `patient ${one.patient}`].filter(Boolean).join(" · ");
  return card(
    one,
    { open: () => openCase(one) },
    make("p.origin", { title: one.path ?? "" }, origin),
    fix.spare && make("span.badge", {}, fix.spare.includes(one.id) ? "Spare" : "Keep"),
    make("div.row", {}, useLabel, button("Edit label", () => relabel([one.id], one.label), { className: "edit-first" })),
  );
}

async function accept({ act }) {
  const before = cursor;
  if (!session.isSaving && (await act()) && cursor === before) stepBy(1);
}

async function showStep(signal, _, isNew) {
  const step = stepsOnShow()[cursor.step];
  // The fix of the step before must not be accepted in place of this one's.
  if (isNew) fill($("#audit-fix"));
  $("#finding").hidden = !step;
  if (!step) return;
  const [cases, examples] = await Promise.all([casesNow(step.ids, signal), casesNow(step.examples ?? [], signal)]);
  const fix = step.fix(cases);
  fill($("#finding-title"), step.about, make("span.faint", {}, `${cursor.step + 1} of ${stepsOnShow().length.toLocaleString("en")}`));
  const offer = fix.act && button([fix.text, make("kbd", {}, "A")], () => accept(fix), { className: "primary", id: "accept" });
  fill($("#audit-fix"), offer ?? make(fix.isDone ? "span.done" : "span.faint", {}, fix.isDone && "✓ ", fix.text));
  fill($("#finding-cases"), cases.map((one) => findingCard(one, step, fix)));
  $("#examples-title").hidden = !examples.length;
  fill($("#finding-examples"), examples.map((one) => card(one, { open: () => openCase(one) })));
}

function showChecks(_, { titles }) {
  const buttons = titles.map((title, check) => {
    const parts = [make("span.name", {}, title), make("span.faint", {}, report.checks[check].steps.length.toLocaleString("en"))];
    return button(parts, () => moveTo({ check, step: 0 }), { ariaPressed: check === cursor.check });
  });
  fill($("#checks"), buttons);
}

const inView = (key) => (state.view === "audit" ? key : null);
const checkBy = (by) => report && moveTo({ check: clamp(cursor.check + by, 0, report.checks.length - 1), step: 0 });

export const AUDIT_KEYS = {
  ArrowLeft: () => stepBy(-1),
  ArrowRight: () => stepBy(1),
  ArrowUp: () => checkBy(-1),
  ArrowDown: () => checkBy(1),
  a: () => $("#accept")?.click(),
  e: () => $("#finding-cases .edit-first")?.click(),
};

load(() => inView({ run: cursor.run }), runAudit, (error) => status($("#audit-status"), error.message));
load(() => inView({ ...cursor, isReady: Boolean(report) }), showStep, (error) => fill($("#audit-fix"), error.message));
load(() => inView({ ...cursor, titles: report?.checks.map(({ title }) => title) ?? [] }), showChecks);
watch(() => {
  const isStale = report && report.revision !== collection.revision;
  fill($("#audit-age"), isStale ? "The cases have changed." : counted(collection.cases, "case"));
});
ignoreSecondClicks($("#audit-fix"));
$("#previous-finding").onclick = () => stepBy(-1);
$("#next-finding").onclick = () => stepBy(1);
$("#audit-again").onclick = () => moveTo({ run: cursor.run + 1 });
