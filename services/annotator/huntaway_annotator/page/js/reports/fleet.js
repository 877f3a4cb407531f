// Fleet: each edge and source, and what they have seen.

import { pause } from "../api.js";
import { card, emptyState, field, fill, h, select, table } from "../dom.js";
import { number, time } from "../format.js";
import { SPANS, readSightings } from "./sightings.js";

const REFRESH_MS = 5000;

export async function show({ root, session, signal }) {
  const [edges, chart] = [h("div"), h("div")];
  const span = select(
    SPANS.map(({ name }, index) => [index, name]),
    0,
    { onchange: refresh },
  );
  const source = select([["", "All"]], "", { onchange: refresh });
  const sightings = card(
    "Sightings",
    h("div", { class: "filters" }, field("Period", span), field("Source", source)),
    chart,
  );

  async function refresh() {
    const [status, counted] = await Promise.all([
      session.readStatus(),
      readSightings(session, SPANS[span.value], source.value, signal),
    ]);
    const listed = new Set([...source.options].map(({ value }) => value));
    for (const { name } of status.edges.flatMap((edge) => edge.sources)) {
      if (!listed.has(name)) source.append(h("option", { value: name }, name));
      listed.add(name);
    }
    fill(edges, status.edges.length ? card("Edges", edgeTable(status.edges)) : noEdges(session.task));
    fill(chart, counted);
    sightings.hidden = !status.edges.length && !status.samples;
  }

  async function keepFresh() {
    await pause(REFRESH_MS);
    if (signal.aborted) return;
    if (!document.hidden) await refresh();
    keepFresh();
  }

  await refresh();
  fill(root, h("header", { class: "heading" }, h("h1", {}, "Fleet")), edges, sightings);
  keepFresh();
}

function noEdges(task) {
  return emptyState(
    "No edge has reported yet",
    h("p", {}, `An edge watches cameras and classifies what passes. Start one for the task “${task}”:`),
    h("pre", {}, "huntaway edge rtsp://camera.local/stream --task TASK"),
  );
}

function edgeTable(edges) {
  const rows = edges.flatMap((edge) =>
    edge.sources.map((source) => [
      edge.name,
      [source.name, source.simulated && [" ", h("span", { class: "pill warn" }, "simulated")]],
      state(edge, source),
      edge.alive && source.up && !source.finished ? source.frame_rate.toFixed(1) : "–",
      source.release || "None yet",
      number(edge.backlog),
      time(edge.seen),
    ]),
  );
  return table(
    ["Edge", "Source", "State", "Frames a second", "Release", "Edge's backlog", "Last heard"],
    rows,
  );
}

function state(edge, source) {
  if (source.finished) return h("span", { class: "pill" }, "finished");
  if (!edge.alive) return h("span", { class: "pill bad" }, "silent");
  if (!source.up) return [h("span", { class: "pill bad" }, "down"), ` ${source.problem}`];
  return h("span", { class: "pill good" }, "alive");
}
