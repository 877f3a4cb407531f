// Review: a batch on one screen, where the person touches only the mistakes.

import { pause } from "../api.js";
import { Board } from "../board/board.js";
import { button, fill, h } from "../dom.js";
import { count } from "../format.js";
import { notify } from "../notices.js";
import { fit } from "./groups.js";
import { Seen } from "./seen.js";
import { Sheet } from "./sheet.js";
import { waiting } from "./waiting.js";
import { SKIP, Work } from "./work.js";

const POLL_MS = 1500;

export async function show({ root, session, signal }) {
  const review = new Review(session, signal);
  fill(root, h("h1", { class: "unseen" }, "Review"), review.board.element);
  await review.inTurn(() => review.load());
}

class Review {
  #queue = Promise.resolve();
  #loading = true;

  constructor(session, signal) {
    this.session = session;
    this.signal = signal;
    this.work = new Work(session, signal);
    const skip = () => this.#choose(this.board.selected, SKIP);
    const confirm = () => this.#unlessLoading(() => this.#confirm());
    const actions = {
      assign: (tiles, classId) => this.#choose(tiles, classId),
      undo: () => this.#loading || this.inTurn(() => this.#undo()),
      canUndo: () => this.work.canUndo,
      classOf: (tile) => this.work.label(tile) ?? this.work.offered(tile),
      keys: { Enter: confirm, Backspace: skip, Delete: skip },
    };
    this.board = new Board(session, actions, signal);
    this.board.dock.hidden = true;
    this.board.setTools(["Skip", "⌫", skip]);
    // The second half of a double click must not confirm the next batch.
    this.confirmButton = button("", ({ detail }) => detail < 2 && confirm(), { class: "primary" });
    fill(this.board.main, this.confirmButton);
    this.sheet = new Sheet(this.board, this.work, session);
    this.seen = new Seen(this.board.stage);
    addEventListener("resize", () => fit(this.board.stage), { signal });
    for (const activity of ["pointermove", "pointerdown", "keydown"]) {
      addEventListener(activity, () => this.#keepLease(), { signal });
    }
  }

  /** Runs steps one after another, so that Enter cannot overtake the naming of a new class. */
  inTurn(step) {
    const result = this.#queue.then(step);
    this.#queue = result.catch(() => {});
    return result;
  }

  async load() {
    this.#loading = true;
    this.board.element.ariaBusy = "true";
    await this.work.sync();
    await this.#show();
    this.board.element.ariaBusy = "false";
    this.#loading = false;
  }

  /** A key pressed while a batch loads was not meant for the batch that then appears. */
  #unlessLoading(step) {
    const { id } = this.work.batch;
    if (!this.#loading) this.inTurn(() => id === this.work.batch.id && step());
  }

  async #show() {
    const { board, work, session } = this;
    if (work.batch.tiles.length) return this.#showBatch();
    const message = waiting(await session.readStatus(), session.admin);
    if (board.stage.textContent !== message.textContent) board.show(message);
    this.#mark();
    this.#pollLater();
  }

  #pollLater() {
    const { id } = this.work.batch;
    pause(POLL_MS).then(() => this.inTurn(() => id === this.work.batch.id && this.#poll()));
  }

  async #poll() {
    this.signal.throwIfAborted();
    // A page that nobody is looking at should not take a batch.
    if (document.hidden) return this.#pollLater();
    await this.work.sync();
    await this.#show();
  }

  #showBatch() {
    const { board, work, session } = this;
    this.#showConfirm();
    this.sheet.draw();
    if (!this.#selectUndecided()) board.selection.focus();
    const afterPaint = () => {
      this.sheet.drawExamples();
      work.upcoming.forEach((id) => session.pictures.fetch(id));
      session.readStatus();
    };
    session.pictures.loaded(board.stage).then(() => {
      this.seen.look();
      requestAnimationFrame(() => setTimeout(afterPaint));
    });
  }

  #showConfirm() {
    const { work } = this;
    const labelled = work.batch.tiles.filter((tile) => work.label(tile)).length;
    fill(this.confirmButton, labelled ? `Confirm ${labelled}` : "Confirm", h("kbd", {}, "Enter"));
    this.confirmButton.disabled = !work.batch.tiles.some((tile) => work.label(tile) || work.choice(tile));
  }

  #mark() {
    this.sheet.mark();
    this.#showConfirm();
  }

  /** `chosen` may be the promise of a new class. The selection moves on without waiting for it. */
  #choose(tiles, chosen) {
    const { selection, inspector } = this.board;
    if (this.#loading || !tiles.length) return;
    const wasOpen = selection.tiles.some((tile) => tile.dataset.state === "open");
    tiles.forEach((tile) => this.sheet.awaitingClass.add(tile));
    this.#mark();
    if (!(wasOpen && this.#selectUndecided()) && !inspector.isOpen) selection.set([]);
    this.inTurn(async () => {
      try {
        this.work.choose(tiles, await chosen);
      } finally {
        tiles.forEach((tile) => this.sheet.awaitingClass.delete(tile));
        this.#mark();
      }
    });
  }

  /** Selects the next tiles that have no class: a group of look-alikes, or one audit sample. */
  #selectUndecided(which = "") {
    const { stage, selection } = this.board;
    const open = `.tile[data-state="open"]${which}`;
    const first = stage.querySelector(open);
    if (first)
      selection.goTo(first.matches("[data-alone]") ? [first] : [...first.parentNode.querySelectorAll(open)]);
    return Boolean(first);
  }

  async #confirm() {
    const { board, work, seen } = this;
    if (!work.batch.tiles.length) return;
    if (this.#selectUndecided("[data-alone]")) {
      notify("This audit sample needs an answer of its own. Choose its class, or skip it.");
      return;
    }
    if (this.confirmButton.disabled) {
      notify("Name some tiles first: type a class, and press Enter.");
      return;
    }
    seen.look();
    const labelled = board.selection.all.filter(
      (tile) => work.label(board.itemOf(tile)) && !seen.isBroken(tile),
    );
    const unseen = labelled.filter((tile) => !seen.has(tile));
    if (unseen.length) {
      unseen[0].scrollIntoView({ block: "start" });
      notify(`${count(unseen.length, "more tile")} to look at before you confirm.`);
      return;
    }
    work.submit(labelled.map((tile) => board.itemOf(tile)));
    await this.load();
  }

  async #undo() {
    if (this.work.undoChoice()) {
      this.#mark();
    } else if (this.work.canUndo) {
      this.work.undoSubmission();
      await this.load();
      notify("Your last batch's labels are taken back. Here it is again.");
    }
  }

  async #keepLease() {
    if (!this.#loading && !(await this.work.keepLease())) this.#unlessLoading(() => this.load());
  }
}
