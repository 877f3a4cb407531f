// One tile enlarged, with where it came from. The keys keep working while it is open.

import { button, fill, h, meter } from "../dom.js";
import { count, percent, time } from "../format.js";

const REASONS = {
  REASON_VARIED: "It differed from what the edge had sent",
  REASON_UNCERTAIN: "The edge was unsure",
  REASON_NOVEL: "It was unlike every known class",
  REASON_AUDIT: "It was drawn at random",
  REASON_IMPORTED: "It was imported",
};
const MOST_PROBABILITIES = 5;
const MOST_COPIES = 6;
const MOST_LINKED = 1000;

export class Inspector {
  element = h("div", { class: "inspector", role: "dialog", "aria-label": "Enlarged tile", hidden: true });

  constructor(session) {
    this.session = session;
  }

  get isOpen() {
    return !this.element.hidden;
  }

  close() {
    fill(this.element).hidden = true;
  }

  open(item, classId) {
    const { session } = this;
    const examples = session.examples(classId);
    const details = h(
      "div",
      { class: "details", tabindex: 0 },
      h("h2", {}, classId ? session.className(classId) : "No class yet"),
      this.#probabilities(item.probabilities),
      h(
        "dl",
        {},
        facts(item).map(([term, text]) => text && [h("dt", {}, term), h("dd", {}, text)]),
      ),
      examples.length > 0 && [h("h3", {}, "Confirmed examples"), h("div", { class: "strip" }, examples)],
      this.#copies(item),
    );
    const close = button("×", () => this.close(), { class: "quiet close", "aria-label": "Close" });
    fill(this.element, session.pictures.image(item.id, { alt: `Sample ${item.id}` }), details, close).hidden =
      false;
  }

  #probabilities(probabilities) {
    const row = ({ class_id, probability }) =>
      h("li", {}, h("span", {}, this.session.className(class_id)), meter(probability), percent(probability));
    return (
      probabilities.length > 0 &&
      h("ul", { class: "odds" }, probabilities.slice(0, MOST_PROBABILITIES).map(row))
    );
  }

  #copies({ id, near_duplicate_ids: ids }) {
    if (!ids.length) return undefined;
    const query = new URLSearchParams({ title: "Near-duplicates", ids: [id, ...ids].slice(0, MOST_LINKED) });
    return [
      h("h3", {}, h("a", { href: `#library?${query}` }, count(ids.length, "near-duplicate"))),
      h(
        "div",
        { class: "strip" },
        ids.slice(0, MOST_COPIES).map((each) => this.session.pictures.image(each)),
      ),
    ];
  }
}

function facts({ id, origin, label }) {
  return [
    ["Source", origin.source],
    ["Taken", time(origin.time)],
    ["File", origin.path],
    ["Here because", REASONS[origin.reason]],
    ["Labelled", label && `by ${label.person}, ${time(label.time)}`],
    ["Sample", `${id}${origin.audit_probability ? ", an audit sample" : ""}`],
  ];
}
