// Questions that need an answer before anything else.

import { button, field, h } from "./dom.js";

/**
 * Shows `content` until `act` has succeeded or the person cancels, and resolves to whether it succeeded.
 * If `act` throws, its message is shown in the dialog.
 */
export function ask(title, content, { verb, danger = false, act }) {
  const problem = h("p", { class: "problem-text", role: "alert" });
  const go = h("button", { class: danger ? "danger" : "primary" }, verb);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: danger });
  const form = h(
    "form",
    { onsubmit: submit },
    h("h2", {}, title),
    content,
    problem,
    h("footer", {}, cancel, go),
  );
  const dialog = h("dialog", { "aria-label": title }, form);

  async function submit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await act();
      dialog.close("done");
    } catch (error) {
      problem.textContent = error.message;
      go.disabled = false;
      // A button loses the keyboard when it is disabled.
      if (!dialog.contains(document.activeElement)) cancel.focus();
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("input[autofocus]")?.select();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    });
  });
}

/** Shows `content` until the person closes it. */
export function tell(title, content) {
  const close = h("footer", {}, h("button", { class: "primary", autofocus: true }, "Close"));
  const form = h("form", { method: "dialog" }, h("h2", {}, title), content, close);
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);
  document.body.appendChild(dialog).showModal();
}

/** Asks for one name, and passes it to `act`. */
export function askName(title, { label = "Name", value = "", verb, act }) {
  const input = h("input", { value, required: true, pattern: ".*\\S.*", maxlength: 200, autofocus: true });
  return ask(title, field(label, input), { verb, act: () => act(input.value.trim()) });
}
