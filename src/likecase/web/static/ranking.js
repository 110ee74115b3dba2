// The controls that steer the ranking: method, topic, options, and the marks made so far.

import { address, put, request } from "./api.js";
import { thumbnail } from "./cards.js";
import { $, $$, ask, button, fill, make, toast } from "./dom.js";
import { collection, go, judge, refresh, state, watch } from "./state.js";

async function saveTopic() {
  const name = await ask({
    title: "Save as a topic",
    about: "A topic finds more cases of this kind. It replaces any topic of the same name.",
    value: "",
    required: true,
  });
  if (!name) return;
  const isWhole = state.case && !state.box && state.slice === null;
  const like = [...new Set([...(isWhole ? [state.case] : []), ...state.like])];
  const topic = await put("topics", { name, like, unlike: state.unlike, method: state.method });
  toast(`Saved the topic “${topic.name}”.`);
  await refresh();
  go({ topic: topic.name, learned: false, like: [], unlike: [], suggest: false });
}

function showMarks() {
  const { like, unlike } = state;
  const marks = Object.entries({ like, unlike }).flatMap(([className, ids]) =>
    ids.map((id) => button(thumbnail({ id }), () => judge(id), { className, title: `Take back this ${className}`, "aria-label": `Take back this ${className}` })),
  );
  $("#feedback").hidden = !marks.length;
  fill(
    $("#feedback"),
    make("span.faint", {}, `Refined by ${like.length} like, ${unlike.length} unlike`),
    make("span.row.marks", {}, marks),
    button("Save as topic…", saveTopic, { className: "primary", disabled: !like.length }),
    button("Clear", () => go({ like: [], unlike: [] })),
  );
}

function showChoices() {
  const topics = collection.topics.map((name) => new Option(name, `topic:${name}`));
  fill(
    $("#rank"),
    new Option("Appearance", ""),
    new Option("Likely diagnosis", "learned"),
    new Option("Likely group", "topic:auto"),
    topics.length && make("optgroup", { label: "Topics" }, topics),
  ).value = state.topic ? `topic:${state.topic}` : state.learned ? "learned" : "";
  fill($("#method"), collection.methods.map((name) => new Option(name))).value = state.method ?? collection.methods[0];
  $("#remove-topic").hidden = !collection.topics.includes(state.topic);
  for (const box of $$("[data-option]")) box.checked = state[box.dataset.option];
}

$("#rank").onchange = ({ target: { value } }) =>
  go({ learned: value === "learned", topic: value.startsWith("topic:") ? value.slice("topic:".length) : null });
$("#method").onchange = ({ target }) => go({ method: target.value });
$("#options").onchange = ({ target }) => go({ [target.dataset.option]: target.checked });
$("#remove-topic").onclick = async () => {
  const name = state.topic;
  if ((await ask({ title: `Delete the topic “${name}”?`, about: "Its cases stay in the collection.", confirm: "Delete" })) === null) return;
  await request(address("topics", { name }), { method: "DELETE" });
  go({ topic: null });
  await refresh();
};
watch(showMarks);
watch(showChoices);
