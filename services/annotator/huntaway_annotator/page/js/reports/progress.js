// Progress: is it good, and have I done enough?

import { card, emptyState, fill, h, meter, svg, table } from "../dom.js";
import { number, percent, time } from "../format.js";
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
  const history = releases.map((each) =>
    each.number === scores.release ? { ...each, accuracy: scores.accuracy } : each,
  );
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
    card("What is taken for what", confusionMatrix(session, scores.confusion)),
    card("Releases", releaseTable(history, scores.release, known)),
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
  const measured = found.filter(({ accuracy }) => accuracy.audit_labels);
  if (!measured.length) return h("p", { class: "muted" }, "No class has an audit label yet.");
  const row = ({ class_id, accuracy }) => [
    session.className(class_id),
    [meter(accuracy.estimate), ` ${percent(accuracy.estimate)}`],
    interval(accuracy),
    number(accuracy.audit_labels),
  ];
  const rows = measured.toSorted((a, b) => a.accuracy.estimate - b.accuracy.estimate).map(row);
  const unmeasured = session.answers.filter(({ id }) => !measured.some(({ class_id }) => class_id === id));
  const unknown = unmeasured.map(({ name }) => [name, h("span", { class: "muted" }, "Not known"), "", "0"]);
  return scrolling(
    "Recall by class",
    table(["Class", "Recall", "95% interval", "Audit labels"], [...rows, ...unknown]),
  );
}

function releaseTable(history, live, known) {
  const row = (release) => [
    [`${release.number} `, release.number === live && h("span", { class: "pill good" }, "live")],
    time(release.created),
    number(release.labels),
    number(release.corrections),
    known(release.accuracy)
      ? `${percent(release.accuracy.estimate)} (${interval(release.accuracy)})`
      : h("span", { class: "muted" }, "Too few audit labels"),
  ];
  return scrolling(
    "Releases",
    table(["Release", "Made", "Labels", "Corrections", "Accuracy"], history.toReversed().map(row)),
  );
}

function interval({ low, high }) {
  return `${percent(low)} to ${percent(high)}`;
}

function scrolling(name, content) {
  return h("div", { class: "scrolling", tabindex: 0, role: "group", "aria-label": name }, content);
}
