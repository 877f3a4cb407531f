// The bar at the top: the task, its counts, and the person's name.

import { call, signOut } from "./api.js";
import { ask, askName } from "./dialogs.js";
import { fill, fillFor, h } from "./dom.js";
import { count } from "./format.js";

const NEW_TASK = "";

export function showHeader(session, tasks) {
  showTasks(session, tasks);
  showPerson(session);
  if (!session.admin) document.querySelector('.top nav a[href="#transfer"]').remove();
  session.addEventListener("status", () => showCounts(session.status));
}

function showTasks(session, tasks) {
  const list = document.getElementById("task");
  const options = tasks.map(({ name }) => h("option", { value: name }, name));
  const mayCreate = session.admin && !session.caller.tasks.length;
  fill(list, options, mayCreate && h("option", { value: NEW_TASK }, "New task…")).value = session.task;
  list.addEventListener("change", () => {
    const chosen = list.value;
    list.value = session.task;
    if (chosen !== NEW_TASK) open(chosen, location.hash.split("?")[0]);
    else askName("New task", { verb: "Create", act: create });
  });
}

async function create(task) {
  await call("CreateTask", { task });
  open(task, "#review");
}

function open(task, view) {
  location.assign(`/?${new URLSearchParams({ task })}${view}`);
}

function showPerson(session) {
  const name = fill(document.getElementById("person"), session.person);
  if (session.caller.name) {
    const text = [
      "Your labels are recorded under this name. To come back, open your sign-in link.",
      "Work that has not been sent waits in this browser until you do, and is shown to nobody else.",
    ].map((each) => h("p", {}, each));
    name.addEventListener("click", () => ask(session.person, text, { verb: "Sign out", act: signOut }));
    return;
  }
  const act = (given) => fill(name, (session.person = given));
  name.addEventListener("click", () => {
    askName("Who are you?", {
      label: "The name to record with your labels",
      value: session.person,
      verb: "Save",
      act,
    });
  });
}

function showCounts({ labels, corrections, release, edges, attention }) {
  const simulated = edges.some(({ sources }) => sources.some((source) => source.simulated));
  const counts = [count(labels, "label"), count(corrections, "correction"), release && `release ${release}`];
  fillFor(document.getElementById("counts"), [simulated, attention, counts], () => [
    h(
      "span",
      { class: "pills" },
      simulated && h("span", { class: "pill warn" }, "Simulated camera"),
      attention && h("a", { class: "pill warn", href: "#releases" }, attention),
    ),
    h("span", { class: "figures" }, counts.filter(Boolean).join(" · ")),
  ]);
}
