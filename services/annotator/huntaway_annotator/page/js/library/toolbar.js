// The library's tabs and filters. They live in the address, so that a link or a reload keeps them.

import { button, field, h, select } from "../dom.js";
import { byName } from "../format.js";
import { askRetraction } from "./retraction.js";

export function toolbar(session, query, { sources, people }, total) {
  const tab = (href, text, current) => h("a", { href, "aria-current": current && "page" }, text);
  const browsing = !query.has("doubts") && !query.has("ids");
  const tabs = h(
    "nav",
    { class: "tabs", "aria-label": "Library" },
    tab("#library", "Browse", browsing),
    tab("#library?doubts", "Second look", query.has("doubts")),
    query.has("ids") && tab(location.hash, query.get("title") ?? "Chosen samples", true),
  );
  const about =
    query.has("doubts") && h("span", { class: "muted" }, "The labels that the model most doubts.");
  return h(
    "div",
    { class: "toolbar" },
    tabs,
    browsing ? filters(session, query, sources, people) : about,
    h(
      "span",
      { class: "end" },
      total,
      people.length > 0 && button("Retract…", () => askRetraction(session, people)),
    ),
  );
}

function filters(session, query, sources, people) {
  const apply = () => {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    location.hash = `library?${new URLSearchParams(chosen)}`;
  };
  const list = (name, options) => select(options, query.get(name), { name, onchange: apply });
  // A date changes with every digit that is typed, so it is applied only when the person has finished.
  const moment = (name) => {
    const finish = ({ target }) => target.value !== (query.get(name) ?? "") && apply();
    const onkeydown = (event) => event.key === "Enter" && finish(event);
    return h("input", {
      type: "datetime-local",
      name,
      value: query.get(name) ?? "",
      onblur: finish,
      onkeydown,
    });
  };
  const named = (names) => names.map((name) => [name, name]);
  const classes = [...session.classes.values()].sort(byName).map(({ id, name }) => [id, name]);
  const form = h(
    "form",
    { class: "filters" },
    field("Class", list("label", [["", "All"], ["any", "Any label"], ["none", "Unlabelled"], ...classes])),
    field("Source", list("source", [["", "All"], ...named(sources)])),
    field("Person", list("person", [["", "Anyone"], ...named(people)])),
    field("Taken from", moment("since")),
    field("Until", moment("until")),
  );
  return form;
}
