// The task on show, its classes, and the person looking at it.

import { address, call, insist, newId } from "./api.js";
import { byName } from "./format.js";
import { Pictures } from "./pictures.js";

const PERSON = "huntaway person";

/** Dispatches "status" when `status` has been read again. */
export class Session extends EventTarget {
  classes = new Map();
  pictures = new Pictures(this);
  status;

  constructor(task, caller) {
    super();
    this.caller = caller;
    // The server decides what is allowed. This only spares an annotator the controls that it would refuse.
    this.admin = caller.role !== "ROLE_ANNOTATOR";
    this.task = task.name;
    // Another data folder may be served here later, with the same task name and sample ids.
    this.identity = `${task.name} ${task.created}`;
    // Even a person who gives no name gets one of their own, so that their labels can be told apart.
    this.person ??= `guest-${newId().slice(-4)}`;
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

  className(id) {
    return this.classes.get(id)?.name ?? "a former class";
  }

  call(name, fields) {
    return call(name, { task: this.task, ...fields });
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

  async readClasses(signal) {
    const { classes } = await this.insist("ListClasses", {}, signal);
    this.classes = new Map(classes.map((each) => [each.id, each]));
  }

  async readStatus() {
    this.status = await this.insist("GetStatus");
    this.dispatchEvent(new Event("status"));
    return this.status;
  }
}
