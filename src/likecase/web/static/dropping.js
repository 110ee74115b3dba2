// The ways in which files arrive: chosen, pasted, or dropped with their folders.

import { $ } from "./dom.js";
import { openFiles } from "./opening.js";

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((done, fail) => entry.file(done, fail))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

for (const input of [$("#files"), $("#folder")]) {
  input.onchange = () => {
    openFiles([...input.files]);
    input.value = "";
  };
}
$("#open-files").onclick = $("#choose-files").onclick = () => $("#files").click();
$("#choose-folder").onclick = () => $("#folder").click();

addEventListener("paste", (event) => openFiles([...event.clipboardData.files]));
addEventListener("dragover", (event) => {
  event.preventDefault();
  // A file manager must never take the drop for a move.
  event.dataTransfer.dropEffect = "copy";
  $("#dropping").hidden = !event.dataTransfer.types.includes("Files");
});
addEventListener("dragleave", (event) => ($("#dropping").hidden ||= !event.relatedTarget));
addEventListener("drop", async (event) => {
  event.preventDefault();
  $("#dropping").hidden = true;
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  const files = entries.length ? (await Promise.all(entries.map(filesIn))).flat() : [...event.dataTransfer.files];
  if (entries.length && !files.length) throw new Error("That folder is empty.");
  openFiles(files);
});
