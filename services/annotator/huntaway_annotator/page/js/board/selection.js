// Which tiles are selected, and where the keyboard is.

const ALONE = "[data-alone]";

/** A tile marked `data-alone` needs a choice of its own, so it is never selected together with another. */
export class Selection {
  tiles = [];
  cursor;
  /** The next tap starts a new selection. */
  replaceable = false;
  #anchor;

  constructor(stage, changed) {
    this.stage = stage;
    this.changed = changed;
  }

  get all() {
    return [...this.stage.querySelectorAll(".tile")];
  }

  reset() {
    this.#anchor = this.cursor = undefined;
    this.all[0]?.setAttribute("tabindex", 0);
    this.set([]);
  }

  /** While nothing is selected, the tile under the mouse stands in, so that a correction needs no click. */
  point(tile) {
    const pointing = this.stage.classList.contains("pointing");
    if ((this.tiles.length && !pointing) || tile === this.tiles[0]) return;
    this.set(tile ? [tile] : []);
    this.stage.classList.toggle("pointing", Boolean(tile));
  }

  /** Makes a tile that was only pointed at stay selected when the mouse moves on. */
  hold() {
    this.stage.classList.remove("pointing");
  }

  set(tiles, cursor = tiles[0]) {
    this.hold();
    this.replaceable = false;
    const chosen = new Set(tiles.length > 1 ? tiles.filter((tile) => !tile.matches(ALONE)) : tiles);
    this.tiles = [...chosen];
    this.cursor = cursor ?? this.cursor;
    for (const tile of this.all) {
      tile.ariaSelected = `${chosen.has(tile)}`;
      if (this.cursor) tile.tabIndex = tile === this.cursor ? 0 : -1;
    }
    this.changed();
  }

  /** Selects the tiles, and takes the keyboard to the first. */
  goTo(tiles) {
    this.#anchor = tiles[0];
    this.set(tiles);
    this.#reveal();
  }

  toggle(tile) {
    const others = this.tiles.filter((each) => each !== tile && !each.matches(ALONE));
    this.#anchor = tile;
    this.set(this.tiles.includes(tile) ? others : [...(tile.matches(ALONE) ? [] : others), tile], tile);
    this.focus();
  }

  extendTo(tile) {
    const { all } = this;
    const ends = [all.indexOf((this.#anchor ??= tile)), all.indexOf(tile)];
    this.set(all.slice(Math.min(...ends), Math.max(...ends) + 1), tile);
    this.#reveal();
  }

  /** The cursor's group, or everything if that is selected already. */
  widen() {
    const group = [...((this.cursor ?? this.all[0])?.parentNode.children ?? [])];
    const whole = group.every((tile) => tile.matches(ALONE) || this.tiles.includes(tile));
    this.set(whole ? this.all : group, this.cursor);
  }

  ensure() {
    if (!this.tiles.length && this.all.length) this.goTo([this.cursor ?? this.all[0]]);
  }

  move(key, extending) {
    const next = this.cursor ? neighbour(this.all, this.cursor, key) : this.all[0];
    if (next && extending) this.extendTo(next);
    else if (next) this.goTo([next]);
  }

  focus() {
    (this.cursor ?? this.stage.closest("main"))?.focus({ preventScroll: true });
  }

  #reveal() {
    this.focus();
    this.cursor?.scrollIntoView({ block: "nearest" });
  }
}

function neighbour(all, tile, key) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (step) return all[all.indexOf(tile) + step] ?? tile;
  const from = tile.getBoundingClientRect();
  const direction = key === "ArrowDown" ? 1 : -1;
  const distances = all.map((other) => {
    const to = other.getBoundingClientRect();
    const ahead = (to.y - from.y) * direction;
    // The next row wins over a better-aligned tile beyond it.
    return ahead > from.height / 2 ? ahead * 10 + Math.abs(to.x - from.x) : Infinity;
  });
  const nearest = Math.min(...distances);
  return nearest < Infinity ? all[distances.indexOf(nearest)] : tile;
}
