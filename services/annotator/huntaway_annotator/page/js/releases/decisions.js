// People's decisions about releases. Each is confirmed first, as it changes what cameras do.

import { ask } from "../dialogs.js";
import { field, h, select } from "../dom.js";
import { count } from "../format.js";
import { notify } from "../notices.js";

export class Decisions {
  constructor(session, refresh) {
    this.session = session;
    this.refresh = refresh;
  }

  rollBack() {
    const edge = this.#edges();
    const text = "Goes back to the release before the one in use, and stays there until it is unpinned.";
    return this.#ask("Roll back", [h("p", {}, text), field("For", edge)], "Roll back", async () => {
      const { pin } = await this.#call("RollBack", { edge: edge.value });
      return `Rolled back to release ${pin.release}.`;
    });
  }

  pin(release) {
    const edge = this.#edges();
    const text = "It stays in use, whatever is learnt meanwhile, until it is unpinned.";
    return this.#ask(`Pin release ${release}`, [h("p", {}, text), field("For", edge)], "Pin", async () => {
      await this.#call("PinRelease", { release, edge: edge.value });
      return `Release ${release} is pinned.`;
    });
  }

  unpin({ edge }) {
    const text = edge
      ? "It will use the task's live release."
      : "The newest release that has passed goes live.";
    return this.#ask(`Unpin ${edge || "the task"}`, h("p", {}, text), "Unpin", async () => {
      const { release } = await this.session.call("UnpinRelease", { edge });
      return release ? `Release ${release} is in use.` : "There is no release.";
    });
  }

  approve(release, { reason }) {
    const text = [reason, "Once it is approved, later releases are judged against it."].join(" ");
    return this.#ask(`Approve release ${release}`, h("p", {}, text), "Approve", async () => {
      const { live } = await this.#call("ApproveRelease", { release });
      return live === release ? `Release ${live} is live.` : `The task is still pinned to release ${live}.`;
    });
  }

  retract({ id, person, labels }) {
    const text = `Takes back ${count(labels, "label")} that ${person} gave at once. Each sample gets the label it had before.`;
    return this.#ask("Retract labels", h("p", {}, text), "Retract", async () => {
      const { retracted } = await this.#call("RetractLabels", { submission_id: id });
      return `${count(retracted, "label")} taken back.`;
    });
  }

  #edges() {
    const edges = this.session.status.edges.map(({ name }) => [name, `The edge ${name}`]);
    return select([["", "The whole task"], ...edges], "");
  }

  #call(name, fields) {
    return this.session.call(name, { ...fields, by: this.session.person });
  }

  async #ask(title, content, verb, act) {
    if (await ask(title, content, { verb, act: async () => notify(await act()) })) await this.refresh();
  }
}
