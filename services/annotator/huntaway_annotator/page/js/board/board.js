// Tiles that can be selected, enlarged and given a class. Review and Library both show one.

import { button, fill, h } from "../dom.js";
import { notify } from "../notices.js";
import { Inspector } from "./inspector.js";
import { Picker } from "./picker.js";
import { selectByPointer } from "./pointer.js";
import { Selection } from "./selection.js";

const MODIFIER = navigator.userAgent.includes("Mac") ? "⌘" : "Ctrl";
const HINTS = [
  ["←↑↓→", "move"],
  ["Shift", "extend"],
  [`${MODIFIER} A`, "select group"],
  ["a–z", "type a class"],
  ["Esc", "deselect"],
];

/**
 * An item is `{ id, origin, probabilities, near_duplicate_ids }`, with `label` or `audit` if it has them.
 * `actions` has `assign(items, classId)`, `undo()` and `classOf(item)`, and `keys` maps more keys to functions.
 */
export class Board {
  stage = h("div", { class: "stage" });
  #items = new WeakMap();

  constructor(session, actions, signal) {
    this.session = session;
    this.actions = actions;
    this.selection = new Selection(this.stage, () => this.refresh());
    this.picker = new Picker(
      session,
      (classId) => this.#assign(classId),
      () => this.selection.focus(),
    );
    this.inspector = new Inspector(session);
    this.tools = h("div", { class: "tools" });
    this.main = h("div", { class: "main-action" });
    const hints = HINTS.map(([key, does]) => h("li", {}, h("kbd", {}, key), does));
    this.dock = h(
      "section",
      { class: "dock", "aria-label": "Choose a class", onclick: (event) => this.#afterClick(event) },
      this.picker.element,
      h("div", { class: "row" }, this.picker.builtIns, this.tools, h("ul", { class: "hints" }, hints)),
      this.main,
    );
    this.element = h(
      "div",
      { class: "board" },
      h("div", { class: "scene" }, this.stage, this.inspector.element),
      this.dock,
    );
    selectByPointer(this.stage, this.selection, () => this.enlarge(), signal);
    document.addEventListener("keydown", (event) => this.#key(event), { signal });
  }

  get selected() {
    return this.selection.tiles.map((tile) => this.itemOf(tile));
  }

  itemOf(tile) {
    return this.#items.get(tile);
  }

  tile(item) {
    const copies = item.near_duplicate_ids.length + 1;
    const tile = h(
      "div",
      {
        class: "tile",
        role: "option",
        tabindex: -1,
        "aria-selected": "false",
        "data-id": item.id,
        "data-alone": !!item.audit,
      },
      this.session.pictures.image(item.id),
      copies > 1 && h("span", { class: "copies", title: `${copies} near-duplicates` }, `×${copies}`),
      h("span", { class: "tag" }),
    );
    this.#items.set(tile, item);
    return tile;
  }

  /** `state` names a style. */
  mark(tile, text, state, description = text) {
    fill(tile.lastChild, text).title = text;
    tile.dataset.state = state;
    tile.ariaLabel = `Sample ${tile.dataset.id}: ${description}`;
  }

  list(name, tiles) {
    return h(
      "div",
      { class: "tiles", role: "listbox", "aria-multiselectable": "true", "aria-label": name },
      tiles,
    );
  }

  show(...content) {
    fill(this.stage, content).scrollTop = 0;
    this.inspector.close();
    this.selection.reset();
  }

  /** Adds the view's own buttons, each as [text, key, function], to those that need a selection. */
  setTools(...tools) {
    const every = [...tools, ["Enlarge", "Space", () => this.enlarge()]];
    const tool = ([text, key, act]) => button([text, h("kbd", {}, key)], act, { "data-needs-tiles": true });
    const undo = button(["Undo", h("kbd", {}, `${MODIFIER} Z`)], () => this.actions.undo(), {
      class: "undo",
    });
    fill(this.tools, every.map(tool), undo);
  }

  refresh() {
    const { selected } = this;
    this.picker.offer(selected);
    this.dock.hidden = !this.stage.querySelector(".tile") && !this.actions.canUndo();
    for (const tool of this.tools.querySelectorAll("[data-needs-tiles]")) tool.disabled = !selected.length;
    this.tools.querySelector(".undo").disabled = !this.actions.canUndo();
    if (!selected.length) this.inspector.close();
    else if (this.inspector.isOpen) this.enlarge();
  }

  enlarge() {
    const item = this.itemOf(this.selection.cursor);
    this.selection.hold();
    if (item) this.inspector.open(item, this.actions.classOf(item));
  }

  #assign(classId) {
    this.actions.assign(this.selected, classId);
  }

  /** A clicked button would keep the keyboard, and Enter would press it again. */
  #afterClick({ target, detail }) {
    if (detail && target.closest("button")) this.selection.focus();
  }

  #key(event) {
    const { key, target } = event;
    if (event.altKey && key.length > 1) return;
    if (target.closest("dialog, input, select")) return;
    if (["Enter", " "].includes(key) && target.closest("a, button")) return;
    // AltGr, with which many keyboards type letters, can arrive as Ctrl and Alt.
    const command = (event.ctrlKey && !event.altKey) || event.metaKey;
    const act = command ? this.#command(key.toLowerCase()) : this.#plain(event);
    if (act) {
      event.preventDefault();
      if (!event.repeat || key.startsWith("Arrow")) act();
    } else if (!command && key.length === 1) {
      this.selection.hold();
      if (this.selection.tiles.length) this.picker.startTyping(event);
      else notify("Select some tiles first: point at one, click it, or use the arrow keys.");
    }
  }

  #command(key) {
    return { a: () => this.selection.widen(), z: () => this.actions.undo() }[key];
  }

  #plain({ key, shiftKey }) {
    if (key.startsWith("Arrow")) return () => this.selection.move(key, shiftKey);
    if (this.inspector.isOpen && [" ", "Escape", "Enter"].includes(key)) return () => this.inspector.close();
    if (key === " ") return () => (this.selection.ensure(), this.enlarge());
    if (key === "Escape") return () => this.selection.set([]);
    return this.actions.keys[key] ?? this.picker.forKey(key);
  }
}
