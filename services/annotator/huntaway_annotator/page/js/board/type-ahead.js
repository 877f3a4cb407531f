// Finding a class by typing part of its name, or adding it.

import { fill, h } from "../dom.js";

const MOST_MATCHES = 8;
// How well a name matches. "crack" is the START of "cracked", and LATER_WORDS of "no crack", which is another class.
const [SAME, START, LATER_WORDS, WORD_STARTS, INSIDE] = [5, 4, 3, 2, 1];

export class TypeAhead {
  #classes = [];
  #options = [];
  #active = 0;

  constructor(session, choose, leave) {
    this.session = session;
    this.choose = choose;
    this.leave = leave;
    this.list = h("div", {
      id: "matches",
      class: "matches",
      role: "listbox",
      "aria-label": "Classes",
      hidden: true,
    });
    this.input = h("input", {
      role: "combobox",
      "aria-label": "Class name",
      "aria-controls": "matches",
      "aria-expanded": "false",
      "aria-autocomplete": "list",
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
      maxlength: 200,
      onfocus: () => this.#search(),
      oninput: () => this.#search(),
      onblur: () => this.#close(),
      onkeydown: (event) => this.#key(event),
    });
    // Pressing on the list would take the focus from the input, and so close the list before the click.
    this.list.addEventListener("mousedown", (event) => event.preventDefault());
    this.element = h("div", { class: "type-ahead" }, this.input, this.list);
  }

  /** `classes` come likeliest first. No `prompt` means that nothing is selected. */
  offer(classes, prompt) {
    this.#classes = classes;
    this.input.disabled = !prompt;
    this.input.placeholder = prompt ?? "Select tiles first";
  }

  /** Takes the keyboard, with this text typed already. */
  start(text) {
    this.input.focus();
    this.input.value = text;
    this.#search();
  }

  /** Enter takes the first option, so that is never a class which only has the text among its words. */
  #search() {
    const typed = this.input.value.trim().replace(/\s+/g, " ");
    const wanted = fold(typed);
    const known = [...this.#classes, ...this.session.classes.values()];
    const same = known.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
    const scored = this.#classes.map((each) => ({ each, score: score(fold(each.name), wanted) }));
    const matches = scored
      .filter(({ each, score }) => score && each !== same)
      .sort((a, b) => b.score - a.score);
    this.#options = matches.slice(0, MOST_MATCHES).map(({ each }) => each);
    if (same) this.#options.unshift(same);
    else if (matches[0]?.score === LATER_WORDS) this.#options.unshift({ name: typed });
    else if (typed) this.#options.push({ name: typed });
    this.#active = 0;
    this.#draw();
  }

  #draw() {
    const option = (each, index) =>
      h(
        "div",
        {
          id: `match-${index}`,
          role: "option",
          "aria-selected": `${index === this.#active}`,
          onclick: () => this.#pick(each),
        },
        h("span", {}, each.id || each.named ? each.name : `Add the class “${each.name}”`),
        this.session.examples(each.id, { title: false }),
      );
    const open = this.#options.length > 0;
    fill(this.list, this.#options.map(option)).hidden = !open;
    this.input.ariaExpanded = `${open}`;
    if (open) this.input.setAttribute("aria-activedescendant", `match-${this.#active}`);
    else this.input.removeAttribute("aria-activedescendant");
  }

  #key(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const { length } = this.#options;
    if (event.isComposing) return;
    if (step && length) {
      event.preventDefault();
      this.#active = (this.#active + step + length) % length;
      this.#draw();
    } else if (event.key === "Enter" && length) {
      this.#pick(this.#options[this.#active]);
    } else if (event.key === "Escape") {
      this.leave();
    }
  }

  #pick({ id, name }) {
    this.leave();
    this.choose(id ?? { name });
  }

  #close() {
    this.input.value = "";
    this.#options = [];
    this.#draw();
  }
}

function fold(text) {
  return text
    .normalize("NFD")
    .replace(/\p{M}/gu, "")
    .replace(/[\s_.-]+/g, " ")
    .toLowerCase();
}

function score(name, wanted) {
  if (name === wanted) return SAME;
  // Data sets often number their classes.
  if ([name, name.replace(/^\d+ /, "")].some((each) => each.startsWith(wanted))) return START;
  if (`${name} `.includes(` ${wanted} `)) return LATER_WORDS;
  if (wanted.split(" ").every((word) => ` ${name}`.includes(` ${word}`))) return WORD_STARTS;
  return name.includes(wanted) ? INSIDE : 0;
}
