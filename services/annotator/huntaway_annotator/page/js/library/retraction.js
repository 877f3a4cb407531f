// Taking back one person's labels, or a period's.

import { ask } from "../dialogs.js";
import { field, h, select } from "../dom.js";
import { count, timestamp } from "../format.js";
import { notify } from "../notices.js";

export function retractionText(retracted) {
  const labels = count(retracted, "label");
  return `${labels} will be taken back, including any that near-duplicates inherited. Each sample gets the label it had before.`;
}

export async function askRetraction(session, people) {
  const choices = session.admin ? ["", ...people] : [session.person];
  const person = select(
    choices.map((name) => [name, name || "Anyone"]),
    choices[0],
  );
  const [since, until] = [0, 1].map(() => h("input", { type: "datetime-local" }));
  const preview = h("p", { role: "status" });
  const conditions = () => ({
    person: person.value,
    since: timestamp(since.value),
    until: timestamp(until.value),
  });

  async function recount() {
    const asked = conditions();
    preview.textContent = "Choose a person, a period or both.";
    if (!Object.values(asked).some(Boolean)) return;
    const { retracted } = await session.call("RetractLabels", { ...asked, dry_run: true });
    if (JSON.stringify(asked) !== JSON.stringify(conditions())) return;
    preview.textContent = retractionText(retracted);
  }

  async function act() {
    const { retracted } = await session.call("RetractLabels", { ...conditions(), by: session.person });
    notify(`${count(retracted, "label")} taken back.`);
  }

  const fields = h(
    "div",
    { onchange: recount },
    field("Given by", person),
    field("From", since),
    field("Until", until),
  );
  recount();
  if (await ask("Retract labels", [fields, preview], { verb: "Retract", danger: true, act })) {
    dispatchEvent(new HashChangeEvent("hashchange"));
    session.readStatus();
  }
}
