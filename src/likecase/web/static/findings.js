// An audit's findings as steps to go through, each with its fix.
//
// A step has a sentence `about` it, the `ids` of its cases, and those of `examples` to compare them with.
// Its `fix(cases)` is given those cases as they are now. It gives a `text`, and an `act` if there is anything to do.

import { labelText } from "./cards.js";
import { remove, setLabel } from "./changing.js";
import { counted, percent } from "./dom.js";

/** A larger group of copies is gone through by its first cases. */
const MOST_CASES = 48;
const FLAWS = {
  outlier: ["Outliers", "This image is unlike the rest of the collection."],
  blank: ["Blank images", "This image is blank."],
  dark: ["Dark images", "This image is far darker than the others."],
  blurred: ["Blurred images", "This image has far less detail than the others."],
  odd_size: ["Odd sizes", "This image's size or shape is far from the others'."],
};

const idsOf = (cases) => cases.slice(0, MOST_CASES).map(({ id }) => id);
const done = (text) => ({ text, isDone: true });
const labelling = (text, cases, label) => ({ text, act: () => setLabel(idsOf(cases), label).then(() => true) });

function majorityLabel(cases) {
  if (new Set(cases.map(({ label }) => label)).size < 2) return done("They now have the same labels.");
  const labels = cases.map(({ label }) => label).filter(Boolean);
  const label = labels.find((one) => labels.filter((other) => other === one).length > labels.length / 2);
  return label ? labelling(`Label all “${labelText(label)}”`, cases, label) : { text: "No label has a majority. Choose one below." };
}

function spareCopies(group, cases) {
  const kept = cases.find(({ id }) => !group.spare.includes(id));
  // A copy that has been given a label of its own since the audit is no longer spare.
  const spare = cases.filter(({ id, label }) => kept && group.spare.includes(id) && (!label || label === kept.label));
  if (spare.length) return { text: `Remove ${counted(spare.length, "spare case")}…`, act: () => remove(idsOf(spare)), spare: idsOf(spare) };
  return cases.length < 2 ? done("No copy is left.") : { text: "None is spare, since their labels or patients differ." };
}

function doubtStep({ case: { id, label }, suggested_label: suggested, neighbours }) {
  const fix = ([now]) => {
    if (!now) return done("It has been removed.");
    if (now.label !== label) return done(`It is now “${labelText(now.label)}”.`);
    return suggested ? labelling(`Label it “${labelText(suggested)}”`, [now], suggested) : { text: "No other label is suggested." };
  };
  const about = `It is labelled “${labelText(label)}”${suggested ? `, but looks like “${labelText(suggested)}”` : ""}.`;
  return { about, ids: [id], examples: idsOf(neighbours), fix };
}

const flawStep = (about, { id }) => ({
  about,
  ids: [id],
  fix: ([now]) => (now ? { text: "Remove it…", act: () => remove([id]) } : done("It has been removed.")),
});

/** The checks that found anything, the gravest first: each a `title` and its `steps`. */
export function checksOf(audit) {
  const conflicts = audit.groups.filter((group) => group.conflicts.includes("label")).map((group) => ({
    about: "These are copies of one image, with different labels.", ids: idsOf(group.cases), fix: majorityLabel, offersLabels: true,
  }));
  const withSparesFirst = audit.groups.toSorted((one, other) => !one.spare.length - !other.spare.length);
  const copies = withSparesFirst.map((group) => ({
    about: `These are ${group.kind} copies of one image${group.conflicts.includes("patient") ? ", under different patients" : ""}.`,
    ids: idsOf(group.cases),
    fix: (cases) => spareCopies(group, cases),
  }));
  const pairs = audit.same_subject.filter((pair) => !pair.same_patient).map((pair) => ({
    about: `These likely show one subject (${percent(pair.chance)}), but are not under one patient.`,
    ids: idsOf(pair.cases),
    fix: () => ({ text: "If they do, give them one patient in your table." }),
  }));
  const checks = [
    { title: "Copies with different labels", steps: conflicts },
    { title: "Copies", steps: copies },
    { title: "Doubtful labels", steps: audit.wrong_labels.map(doubtStep) },
    ...Object.entries(FLAWS).map(([key, [title, about]]) => ({ title, steps: (audit[key] ?? []).map((one) => flawStep(about, one.case)) })),
    { title: "Shots of one subject", steps: pairs },
  ];
  return checks.filter(({ steps }) => steps.length);
}
