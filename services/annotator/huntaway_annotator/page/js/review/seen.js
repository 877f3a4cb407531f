// What the person has had on the screen, and for long enough to read. Nothing else is ever confirmed.

const VISIBLE_SHARE = 0.6;
// Longer than the slowest double press, and shorter than the quickest look at a batch.
const READING_MS = 700;

export class Seen {
  /** Whether the screen has stood for long enough, or the person has made a choice on it. */
  read = false;
  #tiles = new WeakSet();
  #timer;

  constructor(stage, changed) {
    this.stage = stage;
    this.changed = changed;
    stage.addEventListener("scroll", () => this.look());
  }

  /** What is on the screen is new, or the person has shown that they are not looking at it. */
  unread() {
    clearTimeout(this.#timer);
    this.read = false;
    this.changed();
  }

  startReading() {
    clearTimeout(this.#timer);
    if (!document.hidden) this.#timer = setTimeout(() => this.haveRead(), READING_MS);
  }

  haveRead() {
    this.look();
    this.read = true;
    this.changed();
  }

  look() {
    if (document.hidden) return;
    const frame = this.stage.getBoundingClientRect();
    for (const tile of this.stage.querySelectorAll(".tile")) {
      const { top, bottom, height } = tile.getBoundingClientRect();
      const visible = Math.min(bottom, frame.bottom) - Math.max(top, frame.top);
      if (visible > VISIBLE_SHARE * height && tile.querySelector("img").naturalWidth) this.add(tile);
    }
  }

  add(tile) {
    this.#tiles.add(tile);
  }

  has(tile) {
    return this.#tiles.has(tile);
  }
}

/** Its picture failed to load, so there is no use in waiting for it to be seen. */
export function isBroken(tile) {
  const image = tile.querySelector("img");
  return !image.ariaBusy && !image.naturalWidth;
}
