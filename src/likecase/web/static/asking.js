// A question in a dialog.

import { $, fill, make } from "./dom.js";

const dialog = $("#ask");

/**
 * The `action` of the button that was pressed, the `text` and any other named fields; or null if the user declined.
 * With a `value` there is a text box, which the first of the `actions` needs filled in.
 * With `isGrave`, Enter declines.
 */
export function ask({ title, about, value, choices = [], extras = [], actions = { save: "Save" }, isGrave = false }) {
  const input = $("#ask-text");
  const hasText = value !== undefined;
  const buttons = Object.entries(actions).map(([action, text], place) =>
    make(place ? "button" : isGrave ? "button.danger" : "button.primary", { value: action, formNoValidate: place > 0 }, text),
  );
  const cancel = make("button", { value: "", formNoValidate: true }, "Cancel");
  fill($("#ask-title"), title);
  fill($("#ask-about"), about);
  fill($("#ask-extras"), extras);
  fill($("#ask-actions"), buttons, cancel);
  fill($("#ask-choices"), choices.map((choice) => new Option(choice)));
  Object.assign(input, { value: value ?? "", hidden: !hasText, disabled: !hasText });
  dialog.showModal();
  (hasText ? input : isGrave ? cancel : buttons[0]).focus();
  input.select();
  return new Promise((resolve) => {
    dialog.oncancel = () => resolve(null);
    dialog.onsubmit = (event) => {
      event.preventDefault();
      const action = event.submitter.value;
      const fields = Object.fromEntries(new FormData(event.target));
      dialog.close();
      resolve(action ? { ...fields, action, text: input.value.trim() } : null);
    };
  });
}
