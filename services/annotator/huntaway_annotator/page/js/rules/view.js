// Rules: what to be told of, where, and what has been sent.

import { keepFresh } from "../api.js";
import { ask } from "../dialogs.js";
import { button, card, emptyState, fill, fillFor, h } from "../dom.js";
import { count, time } from "../format.js";
import { refresher } from "../turns.js";
import { askRule } from "./form.js";
import { askTarget, targetsCard } from "./targets.js";

const REFRESH_MS = 2000;
const PAGE = 50;
const MOST = 1000;
const DELIVERIES = {
  DELIVERY_WAITING: ["waiting", "warn"],
  DELIVERY_SENDING: ["sending", ""],
  DELIVERY_SENT: ["sent", "good"],
  DELIVERY_FAILED: ["failed", "bad"],
};

export async function show({ root, session, signal }) {
  if (!session.admin) return fill(root, emptyState("Rules are for admins"));
  const [ruleList, targetList, history] = [h("div"), h("div"), h("div")];
  let limit = PAGE;
  let listed;
  const refresh = refresher(root, read, draw);

  function read() {
    return Promise.all([
      session.insist("ListRules", {}, signal),
      session.insist("ListNotifications", { limit }, signal),
    ]);
  }

  function draw([latest, { notifications }]) {
    listed = latest;
    const older = () => ((limit = Math.min(4 * limit, MOST)), refresh());
    const mayHaveOlder = notifications.length === limit && limit < MOST;
    fillFor(ruleList, listed.rules, () => rulesCard(session, listed.rules, edit, refresh));
    fillFor(targetList, listed.targets, () => targetsCard(session, listed.targets, refresh));
    fillFor(
      history,
      notifications,
      () =>
        notifications.length > 0 &&
        card(
          "History",
          historyList(notifications, listed.targets),
          mayHaveOlder && button("Show older", older),
        ),
    );
  }

  // The form takes a moment to open, in which a second click would open another.
  let editing = false;
  async function edit(id) {
    if (editing) return;
    editing = true;
    try {
      await refresh();
      if (!listed.targets.length && (await askTarget(session, []))) await refresh();
      const rule = listed.rules.find((each) => each.rule.id === id)?.rule;
      if (listed.targets.length && (rule || !id)) await askRule(session, listed.targets, rule);
    } finally {
      editing = false;
    }
    await refresh();
  }

  await refresh();
  const add = button("Add a rule…", () => edit(), { class: "primary" });
  fill(root, h("header", { class: "heading" }, h("h1", {}, "Rules"), add), ruleList, targetList, history);
  keepFresh(refresh, REFRESH_MS, signal);
}

function rulesCard(session, records, edit, refresh) {
  if (!records.length) {
    const example = "Be told when a fox enters the run at night, at most once in ten minutes.";
    return emptyState("No rule yet", h("p", {}, example));
  }

  /** Over the rule as it is by now, which another tab may have changed. */
  async function setPaused(id, paused) {
    const rule = (await session.call("ListRules")).rules.find((each) => each.rule.id === id)?.rule;
    if (rule) await session.call("SaveRule", { rule: { ...rule, paused } });
    await refresh();
    document.querySelector(`[data-rule="${id}"] .pausing`)?.focus();
  }

  async function remove({ rule, sentence }) {
    const act = () => session.call("DeleteRule", { rule_id: rule.id });
    if (await ask("Delete this rule?", h("p", {}, sentence), { verb: "Delete", danger: true, act }))
      refresh();
  }

  const item = (record) => {
    const { rule, sentence, problems, fired } = record;
    const action = (verb, act, name = "") =>
      button(verb, act, { class: `quiet ${name}`, "aria-describedby": `rule-${rule.id}` });
    return h(
      "li",
      { "data-rule": rule.id },
      h(
        "div",
        {},
        h("p", { class: "sentence", id: `rule-${rule.id}` }, sentence),
        problems.length > 0 && h("p", { class: "problem-text" }, problems.join(" ")),
        h(
          "p",
          { class: "muted" },
          rule.paused && [h("span", { class: "pill warn" }, "paused"), " "],
          fired ? `Last fired ${time(fired)}` : "Has not fired yet",
        ),
      ),
      h(
        "div",
        { class: "actions" },
        action("Edit", () => edit(rule.id)),
        action(rule.paused ? "Resume" : "Pause", () => setPaused(rule.id, !rule.paused), "pausing"),
        action("Delete", () => remove(record)),
      ),
    );
  };
  return h(
    "section",
    { class: "card", "aria-label": "Rules" },
    h("ul", { class: "rows" }, records.map(item)),
  );
}

function historyList(notifications, targets) {
  const names = new Map(targets.map(({ id, name }) => [id, name]));
  const item = ({ time: queued, target_id, text, link, sightings, delivery, attempts, problem }) => {
    const [word, tone] = DELIVERIES[delivery];
    const tries = attempts === 1 ? "once" : count(attempts, "time");
    return h(
      "li",
      {},
      h(
        "div",
        {},
        h("p", { class: "message" }, sightings ? h("a", { href: link }, text) : text),
        h("p", { class: "muted" }, `${time(queued)}, to ${names.get(target_id) ?? "a new target"}`),
        problem &&
          h("p", { class: tone === "good" ? "muted" : "problem-text" }, `Tried ${tries}. ${problem}`),
      ),
      h("span", { class: `pill ${tone}` }, word),
    );
  };
  return h("ul", { class: "rows" }, notifications.map(item));
}
