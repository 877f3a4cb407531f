// The board's keyboard. A name that is typed with no tile to take it does nothing, and nor does its Enter.

import { notify } from "../notices.js";

// Keys that follow one another as quickly as this are one name.
const TYPING_MS = 1000;
const MODIFIERS = ["Shift", "Control", "Alt", "AltGraph", "Meta", "CapsLock"];

export class Keys {
  /** `{ text, time, stray, tiles }`: the keys that may be a name. `tiles` got a class from the first of them. */
  #typed;

  constructor(board, signal) {
    this.board = board;
    document.addEventListener("keydown", (event) => this.#key(event), { signal });
    document.addEventListener("pointerdown", () => (this.#typed = undefined), { signal });
  }

  #key(event) {
    const { key, target, timeStamp: time } = event;
    const { selection, picker } = this.board;
    if (MODIFIERS.includes(key) || (event.altKey && key.length > 1)) return;
    if (target.closest("dialog, input, select") || document.querySelector("dialog[open]")) return;
    // AltGr, with which many keyboards type letters, can arrive as Ctrl and Alt.
    const command = (event.ctrlKey && !event.altKey) || event.metaKey;
    const typed = this.#typed;
    this.#typed = undefined;
    if (typed && !command && this.#continues(typed, event)) return event.preventDefault();
    if (["Enter", " "].includes(key) && target.closest("a, button")) return;
    const act = command ? this.#command(key.toLowerCase()) : this.#plain(event);
    if (act) {
      event.preventDefault();
      if (!command && picker.forKey(key)) this.#typed = { text: key, time, tiles: selection.tiles };
      if (!event.repeat || key.startsWith("Arrow")) act();
    } else if (!command && (key.length === 1 || key === "Dead")) {
      selection.hold();
      if (selection.tiles.length) return picker.startTyping(event);
      // Firefox would search the page for some of them.
      event.preventDefault();
      this.#stray({ text: key, time });
    }
  }

  #stray(typed) {
    this.#typed = { ...typed, stray: true };
    notify("Select some tiles first: point at one, click it, or use the arrow keys.");
  }

  /** Deals with the key, and returns true, if it belongs to a name that no box is taking. */
  #continues({ text, time, stray, tiles }, { key, timeStamp }) {
    const { selection, picker, actions, session } = this.board;
    if (stray && key === "Enter") {
      actions.mistyped?.();
      notify("No tile was selected, so what you typed changed nothing.");
      return true;
    }
    const inName = key.length === 1 || key === "Dead" || (stray && key === "Backspace");
    const selected = selection.tiles.length > 0;
    const [name, quick] = [text + key, timeStamp - time <= TYPING_MS];
    if (!inName || (selected && !quick) || (key === " " && !(stray && quick))) return false;
    const known = session.answers.some((each) => each.name.toLowerCase().startsWith(name.toLowerCase()));
    const isName = /^\p{L}$/u.test(key) ? known || !selected : known && !selected;
    if (tiles && isName && quick && actions.takeBack) {
      // As in "4x4": the first key was not meant as a class's.
      actions.takeBack();
      selection.goTo(tiles);
      picker.typeAhead.start(name);
      return true;
    }
    // One key that missed is no name, and the person has now pointed at a tile.
    if (selected && text.length === 1) return false;
    this.#stray({ text: name, time: timeStamp, tiles: quick && tiles });
    return true;
  }

  #command(key) {
    return { a: () => this.board.selection.widen(), z: () => this.board.actions.undo() }[key];
  }

  #plain({ key, shiftKey }) {
    const { board } = this;
    const { selection, inspector } = board;
    if (key.startsWith("Arrow")) return () => selection.move(key, shiftKey && !inspector.isOpen);
    if (inspector.isOpen && [" ", "Escape", "Enter"].includes(key)) return () => board.shrink();
    if (inspector.isOpen && ["+", "="].includes(key)) return () => inspector.zoom.step();
    if (key === " ") return () => (selection.ensure(), board.enlarge());
    if (key === "Escape") return () => selection.set([]);
    return board.actions.keys[key] ?? board.picker.forKey(key);
  }
}
