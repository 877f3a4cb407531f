// Short messages that float at the foot of the page, above the dock if there is one.

import { button, h } from "./dom.js";

const SHOWN_MS = 4000;
const PROBLEM_SHOWN_MS = 12000;

/** A notice replaces the one before it, unless that was a problem. A lasting one stays until it is removed. */
export function notify(text, { problem = false, lasting = false } = {}) {
  const area = document.getElementById("notices");
  const same = [...area.querySelectorAll(".lasting")].find((old) => old.textContent === text);
  if (same) return same;
  for (const old of [...area.children]) {
    if (!old.matches(".problem") || old.firstChild.textContent === text) old.remove();
  }
  const close =
    !lasting && problem && button("×", () => notice.remove(), { class: "quiet", "aria-label": "Dismiss" });
  const notice = h("div", { class: problem ? "notice problem" : "notice" }, h("span", {}, text), close);
  notice.classList.toggle("lasting", lasting);
  area.append(notice);
  if (!lasting) setTimeout(() => notice.remove(), problem ? PROBLEM_SHOWN_MS : SHOWN_MS);
  return notice;
}
