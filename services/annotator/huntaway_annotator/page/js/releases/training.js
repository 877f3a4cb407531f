// Deep training: starting, following and cancelling it.

import { button, card, h, meter, table } from "../dom.js";
import { number, time } from "../format.js";

const LISTED = 5;
const UNDER_WAY = {
  TRAINING_STATE_WAITING: "Waiting for its turn, or for labelled samples to be embedded.",
  TRAINING_STATE_RUNNING: "Loading its pictures.",
  TRAINING_STATE_JUDGING: "Trained. It is embedding samples, to be judged at the gate.",
};

export function trainingCard(session, trainings, refresh) {
  const act = (name, fields) => () => session.call(name, fields).then(refresh);
  const busy = trainings[0]?.state in UNDER_WAY;
  const row = (each) => [time(each.requested), each.by || "Automatic", progress(each)];
  const explanation =
    "Fine-tunes the whole of the edges' network in the background. " +
    "The result is used only if it beats the live release on the audit samples.";
  return card(
    "Deep training",
    h("p", { class: "muted" }, explanation),
    trainings.length > 0 && table(["Asked for", "By", "State"], trainings.slice(0, LISTED).map(row)),
    session.admin &&
      (busy
        ? button("Cancel the training", act("CancelTraining"))
        : button("Train now", act("StartTraining", { by: session.person }))),
  );
}

function progress({ state, step, steps, device, outcome }) {
  if (state === "TRAINING_STATE_RUNNING" && steps)
    return [meter(step / steps), ` Step ${number(step)} of ${number(steps)}, on the ${device}.`];
  if (state === "TRAINING_STATE_FAILED") return [h("span", { class: "pill bad" }, "failed"), ` ${outcome}`];
  return UNDER_WAY[state] ?? (outcome || "Cancelled.");
}
