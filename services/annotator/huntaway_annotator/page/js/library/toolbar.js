// The library's tabs and filters. They live in the address, so that a link or a reload keeps them.

import { button, field, h, select } from "../dom.js";
import { byName, localTime } from "../format.js";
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
    browsing ? folded(filters(session, query, sources, people), query) : about,
    h(
      "span",
      { class: "end" },
      total,
      people.length > 0 && button("Retract…", () => askRetraction(session, people)),
    ),
  );
}

/** On a narrow screen the filters fold away, unless one is in force. */
function folded(form, query) {
  const open = query.size > 0 || matchMedia("(width >= 640px)").matches;
  if (query.size) form.append(h("a", { class: "button", href: "#library" }, "Clear filters"));
  return h("details", { open }, h("summary", {}, query.size ? "Filters are in force" : "Filters"), form);
}

function filters(session, query, sources, people) {
  const apply = () => {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    location.hash = `library?${new URLSearchParams(chosen)}`;
  };
  const list = (name, options, describe = String) => {
    const chosen = query.get(name) ?? "";
    // A filter stays in force when what it names has gone, so it must stay in view.
    const gone = options.some(([value]) => `${value}` === chosen) ? [] : [[chosen, describe(chosen)]];
    return select([...options, ...gone], chosen, { name, onchange: apply, class: chosen && "in-force" });
  };
  // A date changes with every digit that is typed, so it is applied only when the person has finished.
  const moment = (name) => {
    const value = localTime(query.get(name));
    const finish = ({ target }) => target.value !== value && apply();
    const onkeydown = (event) => event.key === "Enter" && finish(event);
    const attributes = { type: "datetime-local", name, value, class: value && "in-force" };
    return h("input", { ...attributes, onblur: finish, onkeydown });
  };
  const named = (names) => names.map((name) => [name, name]);
  const classes = [...session.classes.values()].sort(byName).map(({ id, name }) => [id, name]);
  const labels = [["", "All"], ["any", "Any label"], ["none", "Unlabelled"], ...classes];
  const form = h(
    "form",
    { class: "filters" },
    field(
      "Class",
      list("label", labels, () => "A former class"),
    ),
    field("Source", list("source", [["", "All"], ...named(sources)])),
    field("Person", list("person", [["", "Anyone"], ...named(people)])),
    field("Taken from", moment("since")),
    field("Until", moment("until")),
  );
  return form;
}
