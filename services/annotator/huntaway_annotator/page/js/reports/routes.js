// What crossed each line, and what stayed in each zone.

import { h, scrolling, table } from "../dom.js";
import { number } from "../format.js";

export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The total of some classes' counts. A crowded sighting may hold several objects. */
export function total(classes) {
  const crowded = classes.some((each) => each.crowded.some(Boolean));
  return `${crowded ? "at least " : ""}${number(sum(classes.flatMap((each) => each.counts)))}`;
}

/** `chosen(classes)` gives those that the person wants counted. `everything` says that they want all. */
export function routeTables({ lines, zones }, chosen, everything) {
  const crossed = lines.map(({ line, direction, classes }) => [line, direction, total(chosen(classes))]);
  const stayed = zones.map(({ zone, classes, visits, seconds }) => [
    zone,
    total(chosen(classes)),
    ...(everything ? [number(visits), `${number(Math.round((10 * seconds) / visits) / 10)} s`] : []),
  ]);
  const zoneHeadings = ["Zone", "Stayed longest here", ...(everything ? ["Entered", "Mean stay"] : [])];
  return [
    crossed.length > 0 && scrolling("Lines", table(["Line", "Direction", "Crossings"], crossed)),
    stayed.length > 0 && scrolling("Zones", table(zoneHeadings, stayed)),
  ];
}

export function crowdNotice(classes) {
  return (
    classes.some((each) => each.crowded.some(Boolean)) &&
    h(
      "p",
      { class: "muted" },
      "Some sightings may hold several objects, as motion cannot part things that touch. To count each, " +
        "start the edge with their names, as in ",
      h("code", {}, "--find person,car"),
      ".",
    )
  );
}
