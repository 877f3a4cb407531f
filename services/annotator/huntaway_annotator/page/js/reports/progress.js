// Progress: is it good, and have I done enough?

import { card, emptyState, fill, h, svg } from "../dom.js";
import { number, percent } from "../format.js";
import { accuracyTable, worstFirst } from "./accuracy.js";
import { confusionMatrix } from "./confusion.js";
import { countAxis, plot } from "./plot.js";

export async function show({ root, session, signal }) {
  const [progress, status] = await Promise.all([
    session.call("GetProgress"),
    session.readStatus(),
    session.readClasses(signal),
  ]);
  const { summary, scores, releases, audit_labels_needed: needed } = progress;
  const heading = h("header", { class: "heading" }, h("h1", {}, "Progress"));
  if (!scores) {
    const review = h("a", { class: "button primary", href: "#review" }, "Review");
    fill(root, heading, emptyState("Nothing to measure yet", h("p", {}, summary), review));
    return;
  }
  const known = (accuracy) => accuracy?.audit_labels >= needed;
  const figures = [
    ["Accuracy", known(scores.accuracy) ? percent(scores.accuracy.estimate) : "Not known"],
    ["Audit labels", number(scores.accuracy.audit_labels)],
    ["Corrections", number(status.corrections)],
    ["Labels", number(status.labels)],
    ["Samples", number(status.samples)],
  ];
  const figure = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  // The live release's own score is the newest, as it includes the audits made since the release.
  // One that was pinned without passing the gate is not among the others.
  const { corrections } = releases.find((each) => each.number === scores.release) ?? status;
  const history = [
    ...releases.filter((each) => each.number !== scores.release),
    { corrections, accuracy: scores.accuracy },
  ];
  fill(
    root,
    heading,
    h(
      "div",
      { class: "card" },
      h("p", { class: "summary" }, summary),
      h("dl", { class: "big" }, figures.map(figure)),
    ),
    h(
      "div",
      { class: "columns" },
      card(
        "Accuracy against corrections",
        curve(
          history.filter(({ accuracy }) => known(accuracy)),
          needed,
        ),
      ),
      card("Recall by class", recalls(session, scores.recalls)),
    ),
    scores.accuracy.audit_labels > 0 && drift(scores),
    card("What is taken for what", confusionMatrix(session, scores.confusion)),
  );
}

function curve(releases, needed) {
  if (!releases.length)
    return h("p", { class: "muted" }, `The curve starts once there are ${needed} audit labels.`);
  const points = releases.toSorted((a, b) => a.corrections - b.corrections);
  const across = { ...countAxis(points.at(-1).corrections), title: "Corrections" };
  const from = Math.min(0.8, ...points.map(({ accuracy }) => Math.floor(accuracy.low * 5) / 5));
  const up = {
    from,
    to: 1,
    ticks: [0, 1, 2, 3, 4].map((index) => from + (index * (1 - from)) / 4),
    text: percent,
  };
  const chart = plot("Accuracy on audit samples, plotted against corrections", across, up, (x, y) => {
    const along = (part, list = points) =>
      list.map((each) => `${x(each.corrections)},${y(each.accuracy[part])}`);
    const { corrections, accuracy } = releases.at(-1);
    return [
      svg("polygon", {
        class: "interval",
        points: [...along("high"), ...along("low", points.toReversed())].join(" "),
      }),
      svg("polyline", { class: "estimate", points: along("estimate").join(" ") }),
      svg("circle", { class: "live", cx: x(corrections), cy: y(accuracy.estimate), r: 4 }),
    ];
  });
  return [chart, h("p", { class: "muted" }, "Measured on audit samples. The band is the 95% interval.")];
}

function recalls(session, found) {
  if (!found.length) return h("p", { class: "muted" }, "No class has an audit label yet.");
  const measured = found.map(({ class_id, accuracy }) => ({ name: session.className(class_id), accuracy }));
  const unmeasured = session.answers.filter(({ id }) => !found.some(({ class_id }) => class_id === id));
  return accuracyTable("Recall by class", ["Class", "Recall"], [...worstFirst(measured), ...unmeasured]);
}

/** Drift shows as one source, or the latest weeks, falling behind the rest. */
function drift({ sources, imports, weeks }) {
  const origins = [
    ...worstFirst(sources),
    ...(imports.audit_labels ? [{ name: "Imports", accuracy: imports }] : []),
  ];
  return h(
    "div",
    { class: "columns" },
    card("By source", accuracyTable("By source", ["Source", "Accuracy"], origins)),
    card("By week", accuracyTable("By week", ["Week of", "Accuracy"], weeks.toReversed())),
  );
}
