// Releases: what the gate made of each, and which one edges use.

import { keepFresh } from "../api.js";
import { button, card, emptyState, fill, fillFor, h, scrolling, table } from "../dom.js";
import { number, time } from "../format.js";
import { accuracyText } from "../reports/accuracy.js";
import { refresher } from "../turns.js";
import { compare } from "./comparison.js";
import { Decisions } from "./decisions.js";
import { heldBack } from "./held.js";
import { rolloutCard } from "./rollout.js";
import { askSettings } from "./settings.js";
import { tradeOffCard } from "./trade-off.js";
import { trainingCard } from "./training.js";

const REFRESH_MS = 2000;
const PAGE = 50;
const MOST = 1000;
const STANDINGS = {
  STANDING_PASSED: ["passed", ""],
  STANDING_UNCHECKED: ["not yet checked", "warn"],
  STANDING_HELD: ["held back", "bad"],
  STANDING_WAITING: ["waits for approval", "warn"],
  STANDING_APPROVED: ["approved", ""],
  STANDING_SKIPPED: ["skipped", ""],
  STANDING_NOT_BETTER: ["not better", ""],
};

export async function show({ root, session, signal }) {
  const refresh = refresher(root, read, draw);
  const decisions = new Decisions(session, refresh);
  const [state, trade, training, history] = [h("div", { class: "stack" }), h("div"), h("div"), h("div")];
  let limit = PAGE;

  function read() {
    return Promise.all([
      session.insist("ListReleases", { limit }, signal),
      session.insist("ListTrainings", {}, signal),
      // A release whose files are damaged must still be listed.
      session.call("GetTradeOff").catch(() => ({ points: [] })),
      session.readStatus(),
    ]);
  }

  function draw([listed, { trainings }, tradeOff]) {
    const older = () => ((limit = Math.min(4 * limit, MOST)), refresh());
    const mayHaveOlder = listed.records.length === limit && limit < MOST;
    fillFor(state, listed, () => [
      heldBack(session, listed, decisions),
      rolloutCard(session, listed, decisions),
      pins(session, listed, decisions),
    ]);
    fillFor(trade, tradeOff.points, () => tradeOffCard(session, tradeOff, refresh));
    fillFor(
      training,
      [trainings, !listed.live],
      () => listed.live > 0 && trainingCard(session, trainings, refresh),
    );
    fillFor(history, listed, () =>
      listed.records.length
        ? card(
            "History",
            releaseTable(session, listed, decisions),
            listed.records[0].verdict.standing === "STANDING_UNCHECKED" &&
              h("p", { class: "muted" }, "Releases are checked once the task has 30 audit labels."),
            mayHaveOlder && button("Show older", older),
          )
        : emptyState("No release yet", h("p", {}, "The first is made as soon as you have labelled a batch.")),
    );
  }

  await Promise.all([refresh(), session.readClasses(signal)]);
  const controls = session.admin && [
    button("Roll back…", () => decisions.rollBack()),
    button("Settings…", () => askSettings(session).then(refresh)),
  ];
  fill(
    root,
    h("header", { class: "heading" }, h("h1", {}, "Releases"), h("div", { class: "actions" }, controls)),
    state,
    trade,
    history,
    training,
  );
  keepFresh(refresh, REFRESH_MS, signal);
}

function pins(session, listed, decisions) {
  const row = (pin) => [
    pin.edge ? `The edge ${pin.edge}` : "The whole task",
    pin.release,
    pin.by,
    time(pin.time),
    session.admin &&
      button("Unpin", () => decisions.unpin(pin), { "aria-label": `Unpin ${pin.edge || "the task"}` }),
  ];
  return (
    listed.pins.length > 0 &&
    card(
      "Pinned",
      h(
        "p",
        { class: "muted" },
        "Learning goes on, but these stay on their release until they are unpinned.",
      ),
      table(
        ["What", "Release", "By", "Since", h("span", { class: "unseen" }, "Actions")],
        listed.pins.map(row),
      ),
    )
  );
}

function releaseTable(session, { records, live, best, passed, pins, rollout }, decisions) {
  const passedBackbone = records.find(({ release }) => release.number === passed)?.release.backbone.sha256;
  const row = (record) => {
    const { release, verdict, kept } = record;
    const [standing, tone] = STANDINGS[verdict.standing];
    const pill = (text, kind = "", title) => [h("span", { class: `pill ${kind}`, title }, text), " "];
    const action = (verb, act) =>
      button(verb, act, { class: "quiet", "aria-label": `${verb} release ${release.number}` });
    const open = !["STANDING_PASSED", "STANDING_UNCHECKED", "STANDING_APPROVED"].includes(verdict.standing);
    // Going back is for a pin, which can be lifted. Only another backbone has something new to offer.
    const overtaken = release.number < passed && release.backbone.sha256 === passedBackbone;
    const pinned = pins.filter((pin) => pin.release === release.number);
    return [
      release.number,
      time(release.created),
      number(release.labels),
      accuracyText(release.accuracy),
      [
        release.number === live && pill("live", "good"),
        release.number === rollout?.release && rollout.edges.length > 0 && pill("on the canaries", "warn"),
        pinned.map(({ edge }) => pill(edge ? `pinned for ${edge}` : "pinned", "warn")),
        pill(standing, tone, verdict.reason || undefined),
        release.number === best && pill("best"),
        release.training > 0 && pill("deep"),
        !kept && pill("pruned"),
      ],
      kept && [
        live > 0 && release.number !== live && action("Compare", () => compare(session, release.number)),
        session.admin && action("Pin", () => decisions.pin(record)),
        session.admin && open && !overtaken && action("Approve", () => decisions.approve(record)),
      ],
    ];
  };
  const headings = ["Release", "Made", "Labels learnt", "Accuracy when made", "Standing"];
  return scrolling(
    "Releases",
    table([...headings, h("span", { class: "unseen" }, "Actions")], records.map(row)),
  );
}
