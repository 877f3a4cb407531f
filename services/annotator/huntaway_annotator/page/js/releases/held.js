// Why the newest release is not in use, and what to do about it.

import { button, card, h, table } from "../dom.js";
import { count, time } from "../format.js";
import { compare } from "./comparison.js";

const PICTURES = 6;
const SUBMISSIONS = 8;

export function heldBack(session, { records, suspects, live }, decisions) {
  const { release, verdict } = records[0] ?? {};
  const waiting = verdict?.standing === "STANDING_WAITING";
  if (!waiting && verdict?.standing !== "STANDING_HELD") return false;
  const approve = () => decisions.approve(release.number, verdict);
  const inLibrary = new URLSearchParams({ title: "Suspect labels", ids: verdict.suspect_sample_ids });
  const section = card(
    `Release ${release.number} ${waiting ? "waits for approval" : "is held back"}`,
    h("p", {}, verdict.reason || "It has passed the gate.", live > 0 && ` Edges stay on release ${live}.`),
    suspects.length > 0 && suspectTable(session, suspects.slice(0, SUBMISSIONS), decisions),
    h(
      "div",
      { class: "actions" },
      suspects.length > 0 &&
        h("a", { class: "button primary", href: `#library?${inLibrary}` }, "Check the suspect labels"),
      live > 0 && button("Compare with the live release", () => compare(session, release.number)),
      session.admin &&
        button(waiting ? "Approve" : "Use it anyway", approve, { class: waiting && "primary" }),
    ),
  );
  section.classList.add(waiting ? "waiting" : "held");
  return section;
}

function suspectTable(session, suspects, decisions) {
  const row = (submission) => [
    submission.person,
    time(submission.time),
    `${submission.suspect_sample_ids.length} of ${count(submission.labels, "label")}`,
    h(
      "span",
      { class: "strip" },
      submission.suspect_sample_ids.slice(0, PICTURES).map((id) => session.pictures.image(id)),
    ),
    button("Retract all", () => decisions.retract(submission)),
  ];
  const headings = ["Labelled by", "When", "Suspect", "Samples", h("span", { class: "unseen" }, "Actions")];
  return table(headings, suspects.map(row));
}
