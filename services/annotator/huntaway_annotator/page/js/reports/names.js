// Renaming and deleting edges and sources.

import { call } from "../api.js";
import { ask, askName } from "../dialogs.js";
import { button, card, h, scrolling, table } from "../dom.js";

export function namesCard(session, edges, sources, refresh) {
  const row = ({ kind, name, of, rename, remove, effect }) => {
    const action = (verb, asking) =>
      button(verb, async () => (await asking()) && refresh(), {
        class: "quiet",
        "aria-label": `${verb} the ${kind} ${name}`,
      });
    const deletion = { verb: "Delete", danger: true, act: remove };
    return [
      name,
      h("span", { class: "muted" }, of ? `${kind} of ${of}` : kind),
      [
        action("Rename", () =>
          askName(`Rename the ${kind} “${name}”`, { value: name, verb: "Rename", act: rename }),
        ),
        action("Delete", () => ask(`Delete the ${kind} “${name}”?`, h("p", {}, effect), deletion)),
      ],
    ];
  };
  const edgeRow = ({ id: edge_id, name }) =>
    row({
      kind: "edge",
      name,
      rename: (given) => call("RenameEdge", { edge_id, name: given }),
      remove: () => call("DeleteEdge", { edge_id }),
      effect:
        "It goes from every task, with its pins. Its sources keep their sightings. " +
        "If it is still running, it comes back as a new edge.",
    });
  const sourceRow = ({ id: source_id, name, edge }) =>
    row({
      kind: "source",
      name,
      of: edge,
      rename: (given) => session.call("RenameSource", { source_id, name: given }),
      remove: () => session.call("DeleteSource", { source_id }),
      effect: "All its sightings and outages go for good. Its samples and their labels stay.",
    });
  // An edge can serve any task, so a token for some tasks cannot change it.
  const rows = [...(session.caller.tasks.length ? [] : edges.map(edgeRow)), ...sources.map(sourceRow)];
  const headings = ["Name", "What", h("span", { class: "unseen" }, "Actions")];
  return rows.length > 0 && card("Rename or delete", scrolling("Edges and sources", table(headings, rows)));
}
