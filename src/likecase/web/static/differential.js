// What the collection's labels and topics say of the query. It is asked for after the hits.

import { latest, post } from "./api.js";
import { colour, thumbnail } from "./cards.js";
import { $, button, counted, fill, make, notice } from "./dom.js";
import { collection, go, marked, shown, state, unit, watch } from "./state.js";

const pane = $("#differential");
let suggestion = null;

const percent = (share) => (share > 0.99 ? ">99%" : `${Math.round(100 * share)}%`);

function say(...children) {
  fill(pane, make("h2", {}, "Differential", make("span.faint", {}, "by this collection's labels")), ...children);
}

function row({ label, probability, patients, example }) {
  return make(
    "button.likely",
    { title: "Open its best example beside the query", onclick: () => go({ open: { id: example.id, slice: example.slice } }) },
    thumbnail(example),
    make("span", {}, label),
    probability === null ? make("span.faint", {}, "too few to say") : make("b", {}, percent(probability)),
    make("span.share", { "--colour": colour(label), "--share": `${100 * (probability ?? 0)}%` }),
    make("span.faint.small", {}, counted(patients, unit())),
  );
}

const weigh = latest(
  async (signal, wanted) => {
    suggestion = null;
    if (!wanted) return say();
    if (Object.keys(collection.labels).length < 2) return say(make("p.faint", {}, "It needs cases with two different labels."));
    say(make("p.faint", {}, "Weighing the labels…"));
    const { differential, unfamiliar } = await post("search", { ...marked(), k: 1, learned: true }, signal);
    const why = unfamiliar ? "None is given, since nothing in the collection is like this image." : `Too few other ${unit()}s have labels.`;
    say(differential?.length ? differential.map(row) : make("p.faint", {}, why));
  },
  (error) => say(make("p.faint", {}, error.message)),
);

const suggest = latest(
  async (signal, wanted) => {
    if (!wanted || collection.topics.length < 2) return;
    const { routing } = await post("search", { ...marked(), k: 1, topic: "auto", route: ["topic"] }, signal);
    [suggestion] = routing.steps;
    offer();
  },
  () => {},
);

function offer() {
  $("#suggestion")?.remove();
  if (!suggestion || state.topic) return;
  const { label, confidence } = suggestion;
  const accept = button("Use this topic", () => go({ topic: label, learned: false }));
  const offered = notice("plain", `Suggested topic: ${label} (${percent(confidence)}).`, accept);
  $("#notices").append(Object.assign(offered, { id: "suggestion" }));
}

export function advise(wanted = Boolean(shown())) {
  const key = [wanted, marked(), collection.version];
  weigh(key, wanted);
  suggest(key, wanted);
  offer();
}

watch(() => (pane.hidden = !shown()));
