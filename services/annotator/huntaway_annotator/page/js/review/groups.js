// Arranging a batch on the screen.

const SMALLEST_TILE = 60;
const LARGEST_TILE = 200;
const TILE_STEP = 4;
const WELL_FILLED = 0.75;

/** Audit samples first, then one group for each pre-label or set of look-alikes. The doubtful come first. */
export function groupTiles(tiles, offered) {
  const doubtfulFirst = tiles.toSorted(
    (a, b) => confidence(a) - confidence(b) || a.look_alikes - b.look_alikes,
  );
  const keyOf = (tile) => (tile.audit ? "audit" : offered(tile) || `like ${tile.look_alikes}`);
  const groups = [...Map.groupBy(doubtfulFirst, keyOf).values()].map((members) => {
    const [first] = members;
    return { tiles: members, audit: first.audit, classId: first.audit ? undefined : offered(first) };
  });
  return groups.sort((a, b) => b.audit - a.audit);
}

export function confidence(tile) {
  return tile.probabilities.find(({ class_id }) => class_id === tile.pre_label)?.probability ?? 0;
}

/** Makes the tiles about as large as they can be with all of them on the screen. */
export function fit(stage) {
  // Each size tried costs a layout, and the last batch's usually suits.
  const filled = (stage.lastElementChild?.offsetHeight ?? 0) / stage.clientHeight;
  if (filled > WELL_FILLED && stage.scrollHeight <= stage.clientHeight) return;
  const resize = (size) => stage.style.setProperty("--tile", `${size}px`);
  let [fits, tooLarge] = [SMALLEST_TILE, LARGEST_TILE + TILE_STEP];
  while (tooLarge - fits > TILE_STEP) {
    const size = Math.round((fits + tooLarge) / 2);
    resize(size);
    if (stage.scrollHeight <= stage.clientHeight) fits = size;
    else tooLarge = size;
  }
  resize(fits);
}
