// The panel that imports files. It outlives its view, so that review can begin while it runs.

import { button, fill, h } from "../dom.js";
import { count, number } from "../format.js";
import { notify } from "../notices.js";
import { Upload } from "./upload.js";

const MOST_LISTED = 200;
const importers = new WeakMap();

export function importer(session) {
  if (!importers.has(session)) importers.set(session, new Importer(session));
  return importers.get(session);
}

class Importer {
  #state = h("div", { class: "import-state" });
  #running = false;

  constructor(session) {
    this.session = session;
    const zone = h(
      "div",
      { class: "drop-zone" },
      h("p", {}, "Drop images, folders or a CSV of labels anywhere on this page"),
      h(
        "div",
        {},
        this.#chooser("Choose files", "multiple"),
        this.#chooser("Choose a folder", "webkitdirectory"),
      ),
    );
    this.element = h("div", {}, zone, this.#state);
    addEventListener("beforeunload", (event) => this.#running && event.preventDefault());
  }

  /** `found` holds [path, file] pairs. Asks where the labels are, if there could be any. */
  offer(found) {
    if (this.#running)
      return notify("Wait for this import to end, and then drop the files again.", { problem: true });
    const upload = new Upload(this.session, found);
    const choices = upload.labelChoices();
    if (choices.length === 1) return this.#run(upload, choices[0]);
    let chosen = choices[0];
    const option = (choice) => {
      const radio = h("input", {
        type: "radio",
        name: "labels",
        checked: choice === chosen,
        onchange: () => (chosen = choice),
      });
      return h("label", {}, radio, choice.text);
    };
    const question = h("legend", {}, `Where are the labels for “${upload.source}”?`);
    const start = button("Import", () => this.#run(upload, chosen), { class: "primary" });
    return fill(this.#state, h("fieldset", {}, question, choices.map(option)), start);
  }

  #chooser(text, kind) {
    const input = h("input", { type: "file", [kind]: true, hidden: true });
    input.addEventListener("change", () => {
      this.offer([...input.files].map((file) => [file.webkitRelativePath || file.name, file]));
      input.value = "";
    });
    return [button(text, () => input.click()), input];
  }

  async #run(upload, choice) {
    const bar = h("progress", { "aria-label": "Import" });
    const text = h("p", { role: "status" }, "Reading the files…");
    const review = h("a", { class: "button primary", href: "#review" }, "Start reviewing");
    const stop = button("Stop", () => upload.stop());
    fill(this.#state, bar, text, review, stop);
    this.#running = true;
    try {
      await upload.run(choice, ({ done, total }) => {
        Object.assign(bar, { max: total, value: done });
        fill(text, `${number(done)} of ${count(total, "image")}. You can review while this runs.`);
      });
      const { problems, unlisted, passedOver, movedFrom, kept } = upload.report;
      const replace = () => this.#run(upload, { ...choice, overwrite: true });
      fill(
        this.#state,
        h("p", { role: "status" }, summary(upload)),
        movedFrom && h("p", {}, `The labels are for files in ${movedFrom}, taken to be these.`),
        list("Problems", problems, unlisted, "problems"),
        passedOver.length > 0 && h("p", { class: "muted" }, "Passed over, as hidden or not images:"),
        list("Passed over", passedOver, 0, "problems muted"),
        review,
        kept > 0 && button(`Replace the ${count(kept, "label")} that the table disagrees with`, replace),
      );
      if (!this.element.isConnected) notify(summary(upload), { problem: problems.length > 0 });
    } catch (error) {
      fill(this.#state, h("p", { class: "problem-text", role: "alert" }, error.message));
    } finally {
      this.#running = false;
      this.session.readStatus();
    }
  }
}

function summary({ report, labelsOnly }) {
  const { done, total, added, known, labelled, passedOver, problems, unlisted } = report;
  if (!total && !labelsOnly) return "None of these files is an image, or a CSV of labels.";
  const parts = [
    [known, "there already"],
    [!labelsOnly && labelled, "with labels"],
    [problems.length + unlisted, "with problems"],
    [passedOver.length, passedOver.length === 1 ? "other file passed over" : "other files passed over"],
  ];
  const counts = [
    labelsOnly ? `labels for ${count(labelled, "image")}` : count(added, "new image"),
    ...parts.filter(([n]) => n).map(([n, what]) => `${number(n)} ${what}`),
  ];
  return `${done < total ? "Stopped. Import the same files again to carry on. So far" : "Imported"}: ${counts.join(", ")}.`;
}

function list(name, items, unlisted, style) {
  const rest = Math.max(0, items.length - MOST_LISTED) + unlisted;
  const lines = [...items.slice(0, MOST_LISTED), ...(rest > 0 ? [`And ${number(rest)} more.`] : [])];
  const attributes = { class: style, tabindex: 0, "aria-label": name };
  return (
    lines.length > 0 &&
    h(
      "ul",
      attributes,
      lines.map((line) => h("li", {}, line)),
    )
  );
}
