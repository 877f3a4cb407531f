// Choosing a class for the selected tiles: by one key, by a button, or by typing its name.

import { button, fillFor, h } from "../dom.js";
import { count } from "../format.js";
import { TypeAhead } from "./type-ahead.js";

const DIGITS = [..."1234567890"];
const MOST_WITH_PICTURES = 7;
const BUILT_IN = [
  {
    kind: "CLASS_KIND_NOT_AN_OBJECT",
    key: "-",
    name: "Not an object",
    title: "Edges learn to ignore such things",
  },
  {
    kind: "CLASS_KIND_UNUSABLE",
    key: "!",
    name: "Unusable",
    title: "Nobody can tell what this is. Never trained on",
  },
];

export class Picker {
  builtIns = h("div", { class: "tools" });
  #chips = h("div", { class: "chips" });
  #keys = new Map();

  constructor(session, choose, leave) {
    this.session = session;
    this.choose = choose;
    this.typeAhead = new TypeAhead(session, choose, leave);
    this.element = h("div", { class: "row" }, this.typeAhead.element, this.#chips);
  }

  /** Offers the classes that are likeliest for these items first. */
  offer(items, newNames) {
    // Oldest first, so that adding a class changes no other's key.
    const answers = this.session.answers.sort((a, b) => a.id - b.id);
    const ranked = rank(answers, items);
    const shown = ranked
      .slice(0, DIGITS.length)
      .map((each, place) => ({ ...each, key: keyOf(each, place, answers) }));
    const builtIn = BUILT_IN.map((each) => ({ ...each, id: this.session.builtIn(each.kind)?.id }));
    const disabled = !items.length;
    this.#keys = new Map(disabled ? [] : [...shown, ...builtIn].map(({ key, id }) => [key, id]));
    const chip = ({ id, key, name, title = name }, picture) => {
      const words = name.split(/(?<=_)/).map((word) => [word, h("wbr")]);
      const content = [picture, h("span", {}, words), h("kbd", {}, key)];
      return button(content, () => this.choose(id), {
        class: "chip",
        title,
        "aria-keyshortcuts": key,
      });
    };
    const many = this.#chips.classList.toggle("many", answers.length > MOST_WITH_PICTURES);
    const picture = ({ example_sample_ids: [id] }) => !many && id && this.session.pictures.image(id);
    const looks = shown.map(({ id, key, name, example_sample_ids }) => [
      id,
      key,
      name,
      example_sample_ids[0],
    ]);
    fillFor(this.#chips, [many, looks], () => shown.map((each) => chip(each, picture(each))));
    fillFor(this.builtIns, builtIn, () => builtIn.map((each) => chip(each)));
    for (const each of [...this.#chips.children, ...this.builtIns.children]) each.disabled = disabled;
    const prompt = answers.length ? `Class for ${count(items.length, "tile")}…` : "Type a name…";
    const added = newNames.map((name) => ({ name, named: true }));
    this.typeAhead.offer([...ranked, ...added], disabled ? undefined : prompt);
  }

  /** What the key does, if it stands for a class. */
  forKey(key) {
    return this.#keys.has(key) ? () => this.choose(this.#keys.get(key)) : undefined;
  }

  /** The key that was pressed becomes the first letter, except "/", which is for names that start with a key. */
  startTyping(event) {
    if (event.key === "/") event.preventDefault();
    this.typeAhead.input.focus();
  }
}

function rank(classes, items) {
  const totals = new Map();
  for (const { class_id, probability } of items.flatMap((item) => item.probabilities)) {
    // A probability can be too small to add, and still says that the class is among the likely ones.
    totals.set(class_id, (totals.get(class_id) ?? 1) + probability);
  }
  return classes.toSorted((a, b) => (totals.get(b.id) ?? 0) - (totals.get(a.id) ?? 0));
}

/** With few classes each keeps its key, for fingers to learn. With many, the keys go to the likeliest. */
function keyOf(chosen, place, classes) {
  if (classes.every(({ name }) => DIGITS.includes(name))) return chosen.name;
  return DIGITS[classes.length > DIGITS.length ? place : classes.indexOf(chosen)];
}
