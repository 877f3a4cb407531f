// Selecting tiles by pointing, clicking, tapping and dragging.

import { h } from "../dom.js";

const DRAG_PIXELS = 8;

export function selectByPointer(stage, selection, enlarge, signal) {
  let touching = false;
  let dragged = false;

  stage.addEventListener("pointermove", ({ target, buttons, pointerType }) => {
    if (pointerType === "mouse" && !buttons) selection.point(target.closest(".tile") ?? undefined);
  });
  stage.addEventListener("pointerleave", () => selection.point(undefined));

  stage.addEventListener("pointerdown", (down) => {
    selection.point(undefined);
    touching = down.pointerType === "touch";
    dragged = false;
    const onScrollbar = down.target === stage && down.offsetX >= stage.clientWidth;
    // A finger that drags is scrolling.
    if (touching || down.button !== 0 || onScrollbar || down.target.closest("a, button")) return;
    followDrag(stage, selection, down, () => (dragged = true), signal);
  });

  stage.addEventListener("click", (event) => {
    if (dragged || event.target.closest("a, button")) return;
    const tile = event.target.closest(".tile");
    if (!tile) selection.set([]);
    else if (event.shiftKey) selection.extendTo(tile);
    else if ((touching && !selection.replaceable) || event.ctrlKey || event.metaKey) selection.toggle(tile);
    else selection.goTo([tile]);
  });

  stage.addEventListener("dblclick", ({ target }) => {
    const tile = target.closest(".tile");
    if (!tile) return;
    selection.goTo([tile]);
    enlarge();
  });
}

function followDrag(stage, selection, down, started, leaving) {
  const kept = down.shiftKey || down.ctrlKey || down.metaKey ? selection.tiles : [];
  const scrolled = stage.scrollTop;
  const band = h("div", { class: "band" });
  const ended = new AbortController();
  const signal = AbortSignal.any([ended.signal, leaving]);

  function move({ x, y }) {
    if (!band.isConnected && Math.hypot(x - down.x, y - down.y) < DRAG_PIXELS) return;
    started();
    const startY = down.y + scrolled - stage.scrollTop;
    const box = new DOMRect(down.x, startY, x - down.x, y - startY);
    for (const side of ["left", "top"]) band.style[side] = `${box[side]}px`;
    for (const size of ["width", "height"]) band.style[size] = `${Math.abs(box[size])}px`;
    stage.after(band);
    const touched = selection.all.filter((tile) => overlap(box, tile.getBoundingClientRect()));
    selection.set([...kept, ...touched]);
  }

  function end() {
    ended.abort();
    if (band.isConnected) selection.focus();
    band.remove();
  }

  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", end, { signal });
  addEventListener("pointercancel", end, { signal });
}

function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
}
