// Library: browse the samples, and fix or delete any of them.

import { newId } from "../api.js";
import { Board } from "../board/board.js";
import { ask } from "../dialogs.js";
import { button, emptyState, fill, h } from "../dom.js";
import { count } from "../format.js";
import { notify } from "../notices.js";
import { shelfFor } from "./shelves.js";
import { toolbar } from "./toolbar.js";

export async function show({ root, session, query, signal }) {
  const shelf = shelfFor(session, query);
  const [first, filters] = await Promise.all([
    shelf.read(),
    session.call("ListFilters"),
    session.readClasses(signal),
  ]);
  const library = new Library(session, shelf, signal);
  fill(
    root,
    h("h1", { class: "unseen" }, "Library"),
    toolbar(session, query, filters, library.total),
    library.board.element,
  );
  library.start(first);
}

class Library {
  total = h("span", { class: "muted" });
  #more = button("Show more", () => this.#showMore(), { class: "more" });
  #nextPage = 0;
  #count = 0;
  #changes = [];

  constructor(session, shelf, signal) {
    this.session = session;
    this.shelf = shelf;
    const remove = () => this.#delete(this.board.selected);
    const keep = () =>
      this.#store(
        this.board.selected.filter(({ label }) => label),
        ({ label }) => label.class_id,
      );
    const actions = {
      assign: async (items, classId) => {
        const chosen = await classId;
        await this.#store(items, () => chosen);
      },
      undo: () => this.#undo(),
      canUndo: () => this.#changes.length > 0,
      classOf: (item) => item.label?.class_id,
      keys: {
        ...(session.admin && { Delete: remove, Backspace: remove }),
        ...(shelf.doubts && { Enter: keep }),
      },
    };
    this.board = new Board(session, actions, signal);
    this.board.setTools(
      ...(session.admin ? [["Delete…", "⌫", remove]] : []),
      ...(shelf.doubts ? [["Keep label", "Enter", keep]] : []),
    );
    this.list = this.board.list("Samples");
  }

  start(page) {
    this.#setCount(page.total ?? page.samples.length);
    this.#append(page);
    const [title, text] = this.shelf.empty;
    this.board.show(page.samples.length ? [this.list, this.#more] : emptyState(title, h("p", {}, text)));
  }

  async #showMore() {
    this.#more.disabled = true;
    try {
      this.#append(await this.shelf.read(this.#nextPage));
    } finally {
      this.#more.disabled = false;
    }
  }

  #append({ samples, next_page }) {
    const tiles = samples.map((sample) => this.board.tile(sample));
    this.list.append(...tiles);
    this.#nextPage = next_page;
    this.#more.hidden = !next_page;
    tiles.forEach((tile) => this.#mark(tile));
    // The teacher's opinion orders the classes on offer, and the page need not wait for it.
    if (!this.shelf.doubts && samples.length) this.#reread(samples, true).catch(() => {});
  }

  #mark(tile) {
    const { label, probabilities, settled } = this.board.itemOf(tile);
    const name = label ? this.session.className(label.class_id) : "unlabelled";
    const doubt =
      this.shelf.doubts && !settled && `, or ${this.session.className(probabilities[0].class_id)}?`;
    this.board.mark(tile, name + (doubt || ""), settled ? "agreed" : label ? "labelled" : "unlabelled");
  }

  #tilesOf(items) {
    const wanted = new Set(items);
    return this.board.selection.all.filter((tile) => wanted.has(this.board.itemOf(tile)));
  }

  async #reread(items, predict = false) {
    const { samples } = await this.session.call("GetSamples", {
      sample_ids: items.map(({ id }) => id),
      predict,
    });
    const byId = new Map(samples.map((sample) => [sample.id, sample]));
    for (const item of items) {
      if (predict) item.probabilities = byId.get(item.id)?.probabilities ?? [];
      else item.label = byId.get(item.id)?.label;
    }
  }

  async #store(items, classOf) {
    if (!items.length) return;
    const labels = items.map((item) => ({
      sample_id: item.id,
      class_id: classOf(item),
      replaces: item.label?.position,
    }));
    const submission = { submission_id: newId(), person: this.session.person, labels };
    const { refusals } = await this.session.insist("SubmitLabels", submission);
    if (refusals.length)
      notify(`${count(refusals.length, "label")} not stored. ${refusals[0].problem}`, { problem: true });
    this.#changes.push({ items, submission_id: submission.submission_id });
    await this.#changed(items, true);
  }

  async #undo() {
    if (!this.#changes.length) return;
    const { items, submission_id } = this.#changes.pop();
    await this.session.insist("RetractLabels", { submission_id, by: this.session.person });
    await this.#changed(items, false);
  }

  async #changed(items, settled) {
    const { selection } = this.board;
    await this.#reread(items);
    for (const item of items) item.settled = settled;
    const tiles = this.#tilesOf(items);
    tiles.forEach((tile) => this.#mark(tile));
    selection.set(
      selection.tiles.filter((tile) => !tiles.includes(tile)),
      selection.cursor,
    );
    this.session.readStatus();
  }

  async #delete(items) {
    if (!items.length) return;
    const sample_ids = items.map(({ id }) => id);
    const copies = items.reduce((sum, item) => sum + item.near_duplicate_ids.length, 0);
    const what = count(items.length, "sample") + (copies ? ` and ${count(copies, "near-duplicate")}` : "");
    const warning = h("p", {}, "Their images, embeddings and labels go for good. Backups keep their copies.");
    const act = () => this.session.call("DeleteSamples", { sample_ids });
    if (!(await ask(`Delete ${what}?`, warning, { verb: "Delete", danger: true, act }))) return;
    this.#tilesOf(items).forEach((tile) => tile.remove());
    this.#setCount(this.#count - items.length);
    this.board.selection.reset();
    this.session.readStatus();
  }

  #setCount(total) {
    this.#count = total;
    fill(this.total, count(total, "sample"));
  }
}
