// Files and folders dropped anywhere on the page.

export function acceptDrops(session) {
  const highlight = (on) => document.body.classList.toggle("dropping", on);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    highlight(true);
  });
  addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || highlight(false));
  addEventListener("drop", async (event) => {
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!items.length) return;
    event.preventDefault();
    highlight(false);
    // The items must be opened before the first `await`, after which the browser withdraws them.
    const found = await Promise.all(items.map(filesOfItem));
    const { importer } = await import("./importer.js");
    importer(session).offer(found.flat());
    location.hash = "transfer";
  });
}

function filesOfItem(item) {
  const entry = item.webkitGetAsEntry();
  const file = item.getAsFile();
  return entry?.isDirectory ? filesOf(entry) : [[file.name, file]];
}

/** [path, file] for everything in a file system entry. */
async function filesOf(entry) {
  if (entry.isFile)
    return [[entry.fullPath.slice(1), await new Promise((...settle) => entry.file(...settle))]];
  const reader = entry.createReader();
  const found = [];
  // A folder's entries come a hundred at a time.
  for (let some; (some = await new Promise((...settle) => reader.readEntries(...settle))).length;) {
    found.push(await Promise.all(some.map(filesOf)));
  }
  return found.flat(2);
}
