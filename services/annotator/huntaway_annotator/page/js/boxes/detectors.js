// How a source's detector stands, and the list of those that it has had.

import { button, card, h, meter, scrolling, table } from "../dom.js";
import { count, number, percent, time } from "../format.js";

const DOING = {
  PHASE_COLLECTING: "Collecting frames",
  PHASE_QUEUED: "A fit is about to begin",
  PHASE_BOXING: "Boxing its frames",
  PHASE_FITTING: "Fitting a detector",
};

export function describe({ live, pinned_by, phase, done, total, note }) {
  return [
    h("span", { class: live ? "pill good" : "pill warn" }, live ? `detector ${live}` : "motion"),
    pinned_by && ` Pinned by ${pinned_by}.`,
    DOING[phase] && [` ${DOING[phase]}… `, total > 0 && meter(done / total)],
    note && ` ${note}`,
  ];
}

export function historyCard(session, { state, records }, refresh) {
  const { source_id, live, pinned_by } = state;
  const act = (name, fields) => () => session.call(name, { source_id, ...fields }).then(refresh);
  const by = session.person;
  const row = ({ detector, verdict, kept }) => [
    detector.number,
    time(detector.created),
    number(detector.frames),
    number(detector.corrections),
    `${percent(detector.recall)} of ${count(detector.objects, "object")}`,
    percent(detector.precision),
    [
      h("span", { class: verdict.reason ? "pill bad" : "pill" }, verdict.reason ? "held back" : "passed"),
      detector.number === live && [" ", h("span", { class: "pill good" }, "live")],
    ],
    session.admin &&
      (pinned_by && detector.number === live
        ? button("Unpin", act("UnpinDetector"), { class: "quiet" })
        : kept &&
          button("Pin", act("PinDetector", { detector: detector.number, by }), {
            class: "quiet",
            "aria-label": `Pin detector ${detector.number}`,
          })),
  ];
  const headings = ["Detector", "Made", "Frames", "Corrections", "Found", "Precision", "Standing", "Choice"];
  return (
    records.length > 0 &&
    card(
      "Detectors",
      h(
        "p",
        { class: "muted" },
        "Each is judged on frames that it did not learn from. To roll back, pin one.",
      ),
      scrolling("Detectors", table(headings, records.map(row))),
    )
  );
}
