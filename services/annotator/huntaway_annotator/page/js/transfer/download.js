// Downloading an export. Left to itself, a browser shows nothing until the first byte, and hides why one failed.

import { ApiError } from "../api.js";
import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { notify } from "../notices.js";

const KEPT_MS = 60 * 1000;
// By address, as a download goes on when its view is left.
const links = new Map();

/** Returns the `link`, and an element that shows its `state`. */
export function downloadLink(text, name, href) {
  if (links.has(href)) return links.get(href);
  const state = h("p", { role: "status" });
  const link = h("a", { class: "button", href, download: true, "aria-label": name, onclick: start }, text);

  async function start(event) {
    event.preventDefault();
    if (link.ariaDisabled) return;
    const warn = (leaving) => leaving.preventDefault();
    addEventListener("beforeunload", warn);
    link.ariaDisabled = "true";
    fill(state, `Making the ${text} file…`).className = "";
    try {
      const saved = await download(href, (bytes) =>
        fill(state, `${number(Math.round(bytes / 1e5) / 10)} MB so far…`),
      );
      fill(state, `Downloaded ${saved}.`);
    } catch (error) {
      const why = error instanceof ApiError ? error.message : "The download was cut short. Try again.";
      fill(state, `The export failed. ${why}`).className = "problem-text";
      if (!state.isConnected) notify(state.textContent, { problem: true });
    } finally {
      link.ariaDisabled = null;
      removeEventListener("beforeunload", warn);
    }
  }

  return links.set(href, { link, state }).get(href);
}

/** Resolves to the file's name. */
async function download(address, progress) {
  const response = await fetch(address);
  if (!response.ok) throw new ApiError(await response.json());
  let bytes = 0;
  const transform = (chunk, output) => {
    progress((bytes += chunk.length));
    output.enqueue(chunk);
  };
  // Browsers keep a large blob on disk.
  const counted = response.body.pipeThrough(new TransformStream({ transform }));
  const href = URL.createObjectURL(await new Response(counted, { headers: response.headers }).blob());
  const name = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  return name;
}
