// Keeping steps and answers in the order in which they were asked for.

import { pause } from "./api.js";

const PRESS_POLL_MS = 50;

/** Returns a function that runs a step when those before it have ended. Leaving while one is `saving` asks first. */
export function inTurns() {
  let queue = Promise.resolve();
  return (step, { saving = false } = {}) => {
    const warn = (event) => event.preventDefault();
    if (saving) addEventListener("beforeunload", warn);
    const result = queue.then(step).finally(() => removeEventListener("beforeunload", warn));
    queue = result.catch(() => {});
    return result;
  };
}

/** Returns a function that hands an answer to `take`, unless one that was asked for later has overtaken it. */
export function inOrder() {
  let [asked, taken] = [0, 0];
  return async (answer, take) => {
    const turn = ++asked;
    const value = await answer;
    if (turn < taken) return;
    taken = turn;
    take(value);
  };
}

/** Returns a function that refreshes the view in `root`: it hands `draw` what `read` answers. */
export function refresher(root, read, draw) {
  const newest = inOrder();
  // A button that is replaced between its press and its release is never clicked.
  const released = async () => {
    while (root.querySelector(":active")) await pause(PRESS_POLL_MS);
  };
  return () => newest(read().finally(released), draw);
}
