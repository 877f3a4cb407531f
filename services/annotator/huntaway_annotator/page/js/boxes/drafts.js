// What a person has done to frames, until the server has it. Each change is saved in the browser first, under
// a key for its frame, so that a reload, an outage or a second tab loses nothing.

import { newId } from "../api.js";
import { notify } from "../notices.js";

const MOST_UNDONE = 50;

/** A draft is `{ source, shown, boxes, earlier }`, and has a `submission` once it is confirmed. */
export class Drafts {
  #sending = Promise.resolve();

  constructor(session) {
    this.session = session;
    this.prefix = `huntaway boxes ${session.created} of ${session.caller.name} `;
  }

  of(frameId) {
    return JSON.parse(localStorage.getItem(this.prefix + frameId));
  }

  boxesOf(frame) {
    return this.of(frame.id)?.boxes ?? frame.boxes;
  }

  /** With `continued`, it is undone together with the change before it. */
  change(frame, boxes, continued = false) {
    const { submission, ...draft } = this.#started(frame);
    const earlier = continued ? draft.earlier : [...draft.earlier, draft.boxes].slice(-MOST_UNDONE);
    this.#save(frame.id, { ...draft, boxes, earlier });
  }

  undo(frame) {
    const { submission, earlier, ...draft } = this.#started(frame);
    if (earlier.length)
      this.#save(frame.id, { ...draft, boxes: earlier.at(-1), earlier: earlier.slice(0, -1) });
  }

  /** Resolves when the server has it. */
  confirm(frame) {
    const submission = { submission_id: newId(), person: this.session.person };
    this.#save(frame.id, { ...this.#started(frame), submission });
    return this.send();
  }

  /** Sends all that are confirmed, one at a time. */
  send() {
    const sendAll = async () => {
      for (const frameId of this.#frameIds()) await this.#sendOne(frameId);
    };
    return (this.#sending = this.#sending.then(sendAll, sendAll));
  }

  /** Forgets the drafts of a source's frames that are gone. */
  keepOnly(source, frames) {
    for (const frameId of this.#frameIds()) {
      const gone = this.of(frameId).source === source && !frames.some(({ id }) => id === frameId);
      if (gone) this.#save(frameId, null);
    }
  }

  async #sendOne(frameId) {
    const { submission, shown, boxes } = this.of(frameId) ?? {};
    if (!submission) return;
    let refusal;
    try {
      await this.session.insist("CorrectFrame", { frame_id: frameId, ...submission, shown, boxes });
    } catch (error) {
      // It stays confirmed, and is sent after the next sign-in.
      if (error.code === "UNAUTHENTICATED") throw error;
      refusal = error;
      notify(`A frame's boxes were not saved. ${error.message}`, { problem: true });
    }
    const latest = this.of(frameId);
    const unchanged = latest?.submission?.submission_id === submission.submission_id;
    if (!refusal) this.#save(frameId, latest && !unchanged && { ...latest, shown: boxes });
    else if (unchanged) this.#save(frameId, { ...latest, submission: undefined });
    this.session.refreshStatus();
  }

  #started(frame) {
    return this.of(frame.id) ?? { source: frame.source, shown: frame.boxes, boxes: frame.boxes, earlier: [] };
  }

  #frameIds() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    return keys.map((key) => Number(key.slice(this.prefix.length))).filter(Boolean);
  }

  #save(frameId, draft) {
    if (draft) localStorage.setItem(this.prefix + frameId, JSON.stringify(draft));
    else localStorage.removeItem(this.prefix + frameId);
  }
}
