// The controls that steer the ranking: method, topic, options, and the marks made so far.

import { erase, put } from "./api.js";
import { ask } from "./asking.js";
import { change } from "./changing.js";
import { $, $$, button, fill, make } from "./dom.js";
import { judge, savedTopic, shown } from "./searching.js";
import { collection, go, session, state, watch, when } from "./state.js";
import { thumbnail } from "./thumbnails.js";

async function saveTopic() {
  const isWholeCase = state.case && !state.box && state.slice === null;
  const answer = await ask({
    title: "Save these marks to a topic",
    about: "A topic finds more cases of this kind. One that exists keeps its earlier examples.",
    value: savedTopic() ?? "",
    choices: collection.topics,
    extras: [isWholeCase && make("label", {}, make("input", { type: "checkbox", name: "query" }), " The query is an example too")],
  });
  if (!answer) return;
  const name = answer.text;
  const like = [...new Set([...(answer.query ? [state.case] : []), ...state.like])];
  const mode = collection.topics.includes(name) ? "add" : "set";
  if (mode === "set" && !like.length) throw new Error("A new topic needs a case that you like.");
  await change(async () => {
    const topic = await put("topics", { name, like, unlike: state.unlike, method: state.method, mode });
    return `The topic “${topic.name}” now has ${topic.like} like and ${topic.unlike} unlike.`;
  });
  if (!state.study) go({ topic: name, learned: false, like: [], unlike: [], suggest: false });
}

async function removeTopic() {
  const name = state.topic;
  const question = { title: `Delete the topic “${name}”?`, about: "Its cases stay in the collection.", actions: { yes: "Delete" } };
  if (!(await ask(question))) return;
  go({ topic: null });
  await change(async () => {
    await erase("topics", { name });
    return `Deleted the topic “${name}”.`;
  });
}

function markButton(id, verdict) {
  const title = `Take back this ${verdict}`;
  return button(thumbnail({ id }), () => judge(id), { className: verdict, title, "aria-label": title });
}

function showMarks() {
  const { like, unlike } = state;
  const marks = [...like.map((id) => markButton(id, "like")), ...unlike.map((id) => markButton(id, "unlike"))];
  $("#feedback").hidden = !marks.length;
  fill(
    $("#feedback"),
    make("span.faint", {}, `Refined by ${like.length} like, ${unlike.length} unlike`),
    make("span.row.marks", {}, marks),
    button("Save as topic…", saveTopic, { className: "primary" }),
    button("Clear", () => go({ like: [], unlike: [] })),
  );
}

const plainRanking = () => (!state.text ? "Appearance" : shown() ? "Image and words" : "Words");

function showRankings() {
  const topics = collection.topics.map((name) => new Option(name, `topic:${name}`));
  // A topic ranks single cases, and not studies.
  const disabled = state.study;
  fill(
    $("#rank"),
    new Option(plainRanking(), ""),
    new Option("Likely diagnosis", "learned"),
    make("option", { value: "topic:auto", disabled }, "Likely group"),
    topics.length && make("optgroup", { label: "Topics", disabled }, topics),
  ).value = state.topic ? `topic:${state.topic}` : state.learned ? "learned" : "";
  $("#remove-topic").hidden = !savedTopic();
}

/** The one that has ranked the hits. Unless the user chose it, a topic or the kind of query decides. */
const methodInUse = () => state.method ?? session.found?.answer.method ?? collection.methods[0];

function chooseRanking({ target: { value } }) {
  const topic = value.startsWith("topic:") ? value.slice("topic:".length) : null;
  go({ learned: value === "learned", topic, ...(collection.topics.includes(topic) && { method: null }) });
}

$("#rank").onchange = chooseRanking;
$("#method").onchange = ({ target }) => go({ method: target.value });
$("#options").onchange = ({ target }) => go({ [target.dataset.option]: target.checked });
$("#remove-topic").onclick = removeTopic;
when(() => [state.like, state.unlike], showMarks);
when(() => [collection.topics, state.topic, state.learned, state.study, plainRanking()], showRankings);
when(() => [collection.methods, methodInUse()], () => {
  fill($("#method"), collection.methods.map((name) => new Option(name))).value = methodInUse();
});
watch(() => $$("[data-option]").forEach((box) => (box.checked = state[box.dataset.option])));
