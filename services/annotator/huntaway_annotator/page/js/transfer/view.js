// Import and export.

import { card, fill, h } from "../dom.js";
import { importer } from "./importer.js";

export async function show({ root, session, signal }) {
  const exports = h("ul", { class: "exports" });
  const list = () =>
    fill(
      exports,
      exportsOf(session.status).map((each) => row(session, each)),
    );
  session.addEventListener("status", list, { signal });
  await session.readStatus();
  fill(
    root,
    h("header", { class: "heading" }, h("h1", {}, "Import and export")),
    h("div", { class: "columns" }, card("Import", importer(session).element), card("Export", exports)),
  );
}

function exportsOf({ samples, labels, release, edges }) {
  const table = (name) => ["ExportTable", { table: `TABLE_${name}` }];
  const model = (name) => ["ExportModel", { format: `MODEL_FORMAT_${name}` }];
  return [
    ["Images", "A folder for each class, with labels.csv.", samples, { ZIP: ["ExportImages", {}] }],
    ["Labels", "Who gave each sample its label, and when.", labels, { CSV: table("LABELS") }],
    [
      "Predictions",
      "An answer for every imported file, and whether a person or the model gave it.",
      samples,
      { CSV: table("PREDICTIONS") },
    ],
    [
      "Sightings",
      "Everything that the edges have seen.",
      edges.length || samples,
      { CSV: table("SIGHTINGS") },
    ],
    [
      "Model",
      "The live release and its class names. It can take a minute to build.",
      release,
      { LiteRT: model("TFLITE"), Keras: model("KERAS") },
    ],
  ];
}

function row(session, [name, about, available, downloads]) {
  const link = ([text, call]) =>
    h(
      "a",
      { class: "button", href: session.address(...call), download: true, "aria-label": `${name} as ${text}` },
      text,
    );
  const links = available ? Object.entries(downloads).map(link) : h("span", { class: "muted" }, "None yet");
  return h("li", {}, h("div", {}, h("h3", {}, name), h("p", { class: "muted" }, about)), links);
}
