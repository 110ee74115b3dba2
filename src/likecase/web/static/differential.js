// What the collection's labels and topics say of the query. It is asked for after the hits.

import { post } from "./api.js";
import { colour } from "./cards.js";
import { $, button, counted, fill, make, notice, percent } from "./dom.js";
import { load } from "./loading.js";
import { answerToQuery, openCase, query, shown, unit } from "./searching.js";
import { collection, go, state, watch } from "./state.js";
import { thumbnail } from "./thumbnails.js";

const pane = $("#differential");

const show = (...children) => fill(pane, make("h2", {}, "Differential", make("span.faint", {}, "by this collection's labels")), ...children);
const say = (text) => show(make("p.faint", {}, text));

function row({ label, probability, patients, example }) {
  return make(
    "button.likely",
    { title: "Open its best example beside the query", onclick: () => openCase(example) },
    thumbnail(example),
    make("span", {}, label),
    probability === null ? make("span.faint", {}, "too few to say") : make("b", {}, percent(probability)),
    make("span.share", { "--colour": colour(label), "--share": `${100 * (probability ?? 0)}%` }),
    make("span.faint.small", {}, counted(patients, unit())),
  );
}

async function weigh(signal, { asked }, isNew) {
  if (!asked) return show();
  if (Object.keys(collection.labels).length < 2) return say("It needs cases with two different labels.");
  if (isNew) say("Weighing the labels…");
  const { differential, withheld } = await post("search", { ...asked, k: 1, learned: true }, signal);
  if (differential?.length) show(differential.map(row));
  else show(make("p.withheld", {}, withheld ?? `Too few other ${unit()}s have labels.`));
}

async function suggestTopic(signal, { asked }, isNew) {
  const isWanted = asked && !asked.as_study && collection.topics.length > 1;
  if (isNew || !isWanted) fill($("#suggestion"));
  if (!isWanted) return;
  const { routing } = await post("search", { ...asked, k: 1, topic: "auto", route: ["topic"] }, signal);
  const [step] = routing.steps;
  const accept = button("Use this topic", () => go({ topic: step.label, learned: false, method: null }));
  fill($("#suggestion"), step && notice("plain", `Suggested topic: ${step.label} (${percent(step.confidence)}).`, accept));
}

const answeredQuery = () => (state.view === "search" ? { asked: shown() && answerToQuery() && query() } : null);

load(answeredQuery, weigh, (error) => say(error.message));
load(answeredQuery, suggestTopic);
watch(() => {
  pane.hidden = !shown();
  $("#suggestion").hidden = Boolean(state.topic);
});
