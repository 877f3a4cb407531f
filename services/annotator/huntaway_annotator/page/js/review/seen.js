// Which tiles the person has had on the screen. Only those are ever confirmed.

const VISIBLE_SHARE = 0.6;

export class Seen {
  #tiles = new WeakSet();

  constructor(stage) {
    this.stage = stage;
    stage.addEventListener("scroll", () => this.look());
  }

  look() {
    const frame = this.stage.getBoundingClientRect();
    for (const tile of this.stage.querySelectorAll(".tile")) {
      const { top, bottom, height } = tile.getBoundingClientRect();
      const visible = Math.min(bottom, frame.bottom) - Math.max(top, frame.top);
      if (visible > VISIBLE_SHARE * height && tile.querySelector("img").naturalWidth) this.#tiles.add(tile);
    }
  }

  has(tile) {
    return this.#tiles.has(tile);
  }

  /** Its picture failed to load, so there is no use in waiting for it to be seen. */
  isBroken(tile) {
    const image = tile.querySelector("img");
    return !image.ariaBusy && !image.naturalWidth;
  }
}
