// A release beside the live one, on the same audit samples.

import { tell } from "../dialogs.js";
import { h, scrolling, table } from "../dom.js";
import { count, number } from "../format.js";
import { accuracyText } from "../reports/accuracy.js";

export async function compare(session, release) {
  const { scores, between } = await session.call("CompareReleases", { first: release });
  const { first, second } = scores;
  const parts = (field, nameOf) =>
    first[field].map((part, index) => [nameOf(part), part.accuracy, second[field][index].accuracy]);
  const gap = ([, one, other]) => Math.abs(one.estimate - other.estimate);
  const rows = [
    ["Cameras", first.cameras, second.cameras],
    ["Imports", first.imports, second.imports],
    ...parts("recalls", ({ class_id }) => `Class ${session.className(class_id)}`).sort(
      (a, b) => gap(b) - gap(a),
    ),
    ...parts("sources", ({ name }) => `Source ${name}`),
  ].filter(([, accuracy]) => accuracy.audit_labels);
  const row = ([name, one, other]) => [
    name,
    accuracyText(one),
    accuracyText(other),
    number(one.audit_labels),
  ];
  const headings = ["On", `Release ${first.release}`, `Release ${second.release} (live)`, "Audit labels"];
  const people = between.map(({ person, entries }) => `${count(entries, "label")} by ${person}`);
  tell(`Release ${first.release} and release ${second.release}`, [
    h("p", {}, scores.summary),
    rows.length > 0 && scrolling("Accuracy", table(headings, rows.map(row))),
    h("p", { class: "muted" }, `Given or changed between them: ${people.join(", ") || "no labels"}.`),
  ]);
}
