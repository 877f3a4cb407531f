// Showing accuracies that were measured on audit samples.

import { h, meter, scrolling, table } from "../dom.js";
import { number, percent } from "../format.js";

export const interval = ({ low, high }) => `${percent(low)} to ${percent(high)}`;

export function accuracyText(accuracy) {
  if (!accuracy?.audit_labels) return h("span", { class: "muted" }, "Not known");
  return [percent(accuracy.estimate), h("span", { class: "muted" }, ` (${interval(accuracy)})`)];
}

/** `parts` holds `{ name, accuracy }`. */
export function accuracyTable(title, headings, parts) {
  const row = ({ name, accuracy }) =>
    accuracy?.audit_labels
      ? [
          name,
          [meter(accuracy.estimate), ` ${percent(accuracy.estimate)}`],
          interval(accuracy),
          number(accuracy.audit_labels),
        ]
      : [name, h("span", { class: "muted" }, "Not known"), "", "0"];
  return scrolling(title, table([...headings, "95% interval", "Audit labels"], parts.map(row)));
}

export const worstFirst = (parts) => parts.toSorted((a, b) => a.accuracy.estimate - b.accuracy.estimate);
