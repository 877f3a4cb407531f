// The task on show, its classes, and the person looking at it.

import { address, call, insist, newId } from "./api.js";
import { Drafts } from "./boxes/drafts.js";
import { byName } from "./format.js";
import { Pictures } from "./pictures.js";
import { Sync } from "./review/sync.js";
import { Work } from "./review/work.js";
import { inOrder } from "./turns.js";

const PERSON = "huntaway person";

/** Dispatches "status" and "classes" when those have been read again. */
export class Session extends EventTarget {
  classes = new Map();
  pictures = new Pictures(this);
  status;
  statusesAsked = 0;
  #successors = new Map();
  #classesInOrder = inOrder();
  #statusInOrder = inOrder();

  constructor(task, caller) {
    super();
    this.caller = caller;
    // The server decides what is allowed. This only spares an annotator the controls that it would refuse.
    this.admin = caller.role !== "ROLE_ANNOTATOR";
    this.task = task.name;
    this.created = task.created;
    // Even a person who gives no name gets one of their own, so that their labels can be told apart.
    this.person ??= `guest-${newId().slice(-4)}`;
    this.drafts = new Drafts(this);
    this.work = new Work(this);
    this.sync = new Sync(this, this.work);
  }

  get person() {
    return this.caller.name || localStorage.getItem(PERSON);
  }

  set person(name) {
    localStorage.setItem(PERSON, name);
  }

  /** The classes that people have named, by name. */
  get answers() {
    return [...this.classes.values()].filter((each) => each.kind === "CLASS_KIND_ANSWER").sort(byName);
  }

  builtIn(kind) {
    return [...this.classes.values()].find((each) => each.kind === kind);
  }

  /** Takes a class's id, or `{ name }` for one that is yet to be added. */
  className(id) {
    if (id === 0) return "unknown";
    return id?.name ?? this.classes.get(id)?.name ?? (this.#successors.has(id) ? "a former class" : "…");
  }

  /** The class that has this one's labels now: itself, the one that it was merged into, or 0. */
  successor(id) {
    return this.#successors.get(id) ?? id;
  }

  call(name, fields, signal) {
    return call(name, { task: this.task, ...fields }, signal);
  }

  insist(name, fields, signal) {
    return insist(name, { task: this.task, ...fields }, signal);
  }

  address(name, fields) {
    return address(name, { task: this.task, ...fields });
  }

  /** A class's confirmed examples. */
  examples(classId, attributes) {
    const ids = this.classes.get(classId)?.example_sample_ids ?? [];
    return ids.map((id) =>
      this.pictures.image(id, { title: `Confirmed as ${this.className(classId)}`, ...attributes }),
    );
  }

  /** Waits for a server that is away, which `refreshClasses` does not. */
  readClasses(signal) {
    return this.#takeClasses(this.insist("ListClasses", {}, signal));
  }

  refreshClasses() {
    return this.#takeClasses(this.call("ListClasses"));
  }

  readStatus() {
    return this.#takeStatus(this.insist("GetStatus"));
  }

  /** For the header, which can do without. */
  refreshStatus() {
    return this.#takeStatus(this.call("GetStatus")).catch(() => {});
  }

  #takeClasses(answer) {
    return this.#classesInOrder(answer, ({ classes, former_classes }) => {
      this.classes = new Map(classes.map((each) => [each.id, each]));
      this.#successors = new Map(former_classes.map(({ id, successor_id }) => [id, successor_id]));
      this.dispatchEvent(new Event("classes"));
    });
  }

  async #takeStatus(answer) {
    this.statusesAsked++;
    await this.#statusInOrder(answer, (status) => {
      this.status = status;
      this.dispatchEvent(new Event("status"));
    });
    return this.status;
  }
}
