// The confusion matrix. Each cell opens its images in the library.

import { button, fill, h } from "../dom.js";
import { byName, count } from "../format.js";

const MOST_CLASSES = 20;

export function confusionMatrix(session, cells) {
  if (!cells.length) return h("p", { class: "muted" }, "This fills in as you answer audit samples.");
  const mistakes = new Map();
  for (const { label, predicted, sample_ids } of cells) {
    const wrong = label === predicted ? 0 : sample_ids.length;
    for (const id of [label, predicted]) mistakes.set(id, (mistakes.get(id) ?? 0) + wrong);
  }
  const worstFirst = [...mistakes.keys()].sort((a, b) => mistakes.get(b) - mistakes.get(a));
  const holder = h("div", { class: "matrix" }, matrix(session, cells, worstFirst.slice(0, MOST_CLASSES)));
  const showAll = button(`Show all ${worstFirst.length} classes, not only the most confused`, () => {
    fill(holder, matrix(session, cells, worstFirst));
    showAll.remove();
  });
  return [
    h(
      "p",
      { class: "muted" },
      "Rows are what people said, and columns what the model said. Open a cell to see its images.",
    ),
    holder,
    worstFirst.length > MOST_CLASSES && showAll,
  ];
}

function matrix(session, cells, ids) {
  const classes = ids.map((id) => ({ id, name: id ? session.className(id) : "unknown" })).sort(byName);
  const rows = Map.groupBy(cells, ({ label }) => label);
  const row = (label) => {
    const found = rows.get(label.id) ?? [];
    const total = found.reduce((sum, { sample_ids }) => sum + sample_ids.length, 0);
    const samples = new Map(found.map(({ predicted, sample_ids }) => [predicted, sample_ids]));
    const entries = classes.map((predicted) => cell(label, predicted, samples.get(predicted.id), total));
    return h("tr", {}, h("th", { scope: "row" }, label.name), entries);
  };
  const head = h(
    "tr",
    {},
    h("td"),
    classes.map(({ name }) => h("th", { scope: "col" }, h("span", {}, name))),
  );
  return h("table", {}, h("thead", {}, head), h("tbody", {}, classes.map(row)));
}

function cell(label, predicted, ids, total) {
  if (!ids) return h("td");
  const title = `${label.name} taken for ${predicted.name}`;
  const href = `#library?${new URLSearchParams({ title, ids })}`;
  const link = h(
    "a",
    { href, title, "aria-label": `${count(ids.length, "sample")} of ${title}` },
    ids.length,
  );
  return h(
    "td",
    { class: label === predicted ? "right" : "wrong", style: { "--share": ids.length / total } },
    link,
  );
}
