// The batch in hand. Every change is saved in the browser before the server hears of it, so that
// a reload or a dropped connection loses nothing.

import { newId } from "../api.js";
import { count } from "../format.js";
import { notify } from "../notices.js";

export const SKIP = "skip";
const UNDOABLE_SUBMISSIONS = 10;
const NOVICE_BATCHES = 3;
const RENEW_AFTER_MS = 2 * 60 * 1000;

export class Work {
  upcoming = [];
  #renewed = Date.now();

  constructor(session, signal) {
    this.session = session;
    this.signal = signal;
    this.key = `huntaway work ${session.identity}`;
    // `outbox` holds the calls that the server has yet to answer, and `submitted` the batches that can be undone.
    this.state = JSON.parse(localStorage.getItem(this.key)) ?? {
      batch: newBatch(),
      outbox: [],
      submitted: [],
    };
  }

  get batch() {
    return this.state.batch;
  }

  get canUndo() {
    return this.batch.earlier.length > 0 || this.state.submitted.length > 0;
  }

  get isNovice() {
    return this.state.submitted.length < NOVICE_BATCHES;
  }

  /** What the person chose for the tile: a class id, SKIP, or undefined. */
  choice(tile) {
    const chosen = this.batch.choices[tile.id];
    return chosen === SKIP || this.session.classes.has(chosen) ? chosen : undefined;
  }

  /** The pre-label, if it is still a class. */
  offered(tile) {
    return this.session.classes.has(tile.pre_label) ? tile.pre_label : undefined;
  }

  /** The class that confirming would store. An audit sample has none until it is given one. */
  label(tile) {
    const chosen = this.choice(tile) ?? (tile.audit ? undefined : this.offered(tile));
    return chosen === SKIP ? undefined : chosen;
  }

  choose(tiles, chosen) {
    const { batch } = this;
    batch.earlier.push(batch.choices);
    batch.choices = { ...batch.choices, ...Object.fromEntries(tiles.map(({ id }) => [id, chosen])) };
    batch.begun = true;
    this.#save();
  }

  /** Returns false if there is no choice left to take back in this batch. */
  undoChoice() {
    if (!this.batch.earlier.length) return false;
    this.batch.choices = this.batch.earlier.pop();
    this.#save();
    return true;
  }

  /** Queues the labels of these tiles. Call `sync` next. */
  submit(tiles) {
    const { batch, outbox, submitted } = this.state;
    const submission = {
      submission_id: newId(),
      batch_id: batch.id,
      person: this.session.person,
      labels: tiles.map((tile) => ({
        sample_id: tile.id,
        class_id: this.label(tile),
        pre_label: this.offered(tile),
      })),
      skipped_sample_ids: batch.tiles.filter((tile) => this.choice(tile) === SKIP).map(({ id }) => id),
    };
    outbox.push(["SubmitLabels", submission]);
    this.state.submitted = [...submitted, { batch, id: submission.submission_id }].slice(
      -UNDOABLE_SUBMISSIONS,
    );
    this.state.batch = newBatch();
  }

  /** Queues the retraction of the last submission, and brings its batch back. Call `sync` next. */
  undoSubmission() {
    const { batch, id } = this.state.submitted.pop();
    this.state.outbox.push(
      ["RetractLabels", { submission_id: id, by: this.session.person }],
      ["ReturnBatch", { batch_id: this.batch.id }],
    );
    this.state.batch = { ...batch, id: newId(), begun: true };
  }

  /** Sends what is queued, and then leases the batch in hand, or a new one. */
  async sync() {
    this.#save();
    while (this.state.outbox.length) {
      await this.#send(...this.state.outbox[0]);
      this.state.outbox.shift();
      this.#save();
    }
    await this.#lease();
    const stale = this.batch.tiles.some((tile) => tile.pre_label && !this.offered(tile));
    if (stale && !this.batch.begun) {
      // Classes have been merged or deleted since it was leased.
      await this.#send("ReturnBatch", { batch_id: this.batch.id });
      this.state.batch = newBatch();
      await this.#lease();
    }
  }

  /** Call when the person does something. Resolves to false if the lease had run out; call `sync` then. */
  async keepLease() {
    if (Date.now() - this.#renewed < RENEW_AFTER_MS || !this.batch.tiles.length) return true;
    this.#renewed = Date.now();
    const renewal = this.session.call("RenewLease", { batch_id: this.batch.id });
    return renewal.then(
      () => true,
      ({ code }) => code !== "NOT_FOUND",
    );
  }

  async #lease() {
    const { batch, session, signal } = this;
    const sample_ids = batch.begun ? batch.tiles.map(({ id }) => id) : [];
    const request = { batch_id: batch.id, person: session.person, sample_ids };
    this.#save();
    const [answer] = await Promise.all([
      session.insist("GetBatch", request, signal),
      session.readClasses(signal),
    ]);
    const leased = answer.batch.tiles.map((tile) => ({ ...tile, id: tile.sample_id }));
    if (answer.classes.some(({ id }) => !session.classes.has(id))) await session.readClasses(signal);
    // A batch that has been begun keeps the pre-labels that the person saw, and whatever they chose.
    const held = new Set(leased.map(({ id }) => id));
    batch.tiles = batch.begun ? batch.tiles.filter((tile) => held.has(tile.id) || this.choice(tile)) : leased;
    if (!batch.tiles.length) this.state.batch = newBatch();
    this.upcoming = answer.batch.upcoming_sample_ids;
    this.#renewed = Date.now();
    this.#save();
  }

  async #send(name, fields) {
    try {
      const { refusals } = await this.session.insist(name, fields, this.signal);
      if (refusals?.length) {
        notify(`${count(refusals.length, "label")} not stored. ${refusals[0].problem}`, { problem: true });
      }
    } catch (error) {
      // These say nothing against the call itself, so it stays queued.
      if (error.name === "AbortError" || ["UNAUTHENTICATED", "INTERNAL"].includes(error.code)) throw error;
      notify(`${error.message} Undo brings the batch back.`, { problem: true });
    }
  }

  #save() {
    // Once the view has been left, its successor owns what is saved.
    this.signal.throwIfAborted();
    localStorage.setItem(this.key, JSON.stringify(this.state));
  }
}

function newBatch() {
  return { id: newId(), tiles: [], choices: {}, earlier: [], begun: false };
}
