// How a task's releases are made.

import { ask } from "../dialogs.js";
import { h, scrolling, table } from "../dom.js";

const RULES = [
  ["threshold", "Threshold"],
  ["least_recall", "Least recall"],
];

export async function askSettings(session) {
  const [{ settings }] = await Promise.all([session.call("GetReleaseSettings"), session.readClasses()]);
  const box = (checked) => h("input", { type: "checkbox", checked });
  const [approval, automatic] = [box(settings.approval), box(!settings.deep_training_on_request)];
  const classes = [...session.answers, session.builtIn("CLASS_KIND_NOT_AN_OBJECT")].map(({ id, name }) => {
    const rule = settings.rules.find(({ class_id }) => class_id === id);
    const input = ([key, title]) =>
      h("input", {
        type: "number",
        min: 0,
        max: 100,
        step: "any",
        value: rule?.[key] ? +(100 * rule[key]).toPrecision(5) : "",
        "aria-label": `${title} of ${name}`,
      });
    return { id, name, inputs: RULES.map(input) };
  });

  function act() {
    const rules = classes
      .map(({ id, inputs }) => ({
        class_id: id,
        threshold: inputs[0].value / 100,
        least_recall: inputs[1].value / 100,
      }))
      .filter((rule) => rule.threshold || rule.least_recall);
    return session.call("SetReleaseSettings", {
      settings: { approval: approval.checked, deep_training_on_request: !automatic.checked, rules },
    });
  }

  const explanation =
    "Edges give a class whenever its probability reaches its threshold, and not below it. " +
    "A release that falls below a class's least recall is held back.";
  const rows = classes.map(({ name, inputs }) => [name, ...inputs]);
  return ask(
    "Release settings",
    [
      h("label", { class: "tick" }, approval, "Each release needs a person's approval"),
      h("label", { class: "tick" }, automatic, "Start deep training when enough new labels have come"),
      h("p", { class: "muted" }, explanation),
      scrolling(
        "Classes",
        table(["Class", ...RULES.map(([, title]) => `${title}, %`)], rows, { class: "rules" }),
      ),
    ],
    { verb: "Save", act },
  );
}
