// The API's reference page, drawn from its OpenAPI document. Each call can be tried in place.

import { call } from "./api.js";
import { button, field, fill, h, table } from "./dom.js";
import { shellWord } from "./format.js";

const spec = await (await fetch("/api/openapi.json")).json();
const task = new URLSearchParams(location.search).get("task") ?? (await call("ListTasks")).suggested;
document.querySelector('.top nav a[href="/"]').search = new URLSearchParams({ task });
const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({
    path,
    method: method.toUpperCase(),
    ...operation,
  })),
);

const nameOf = (schema) => schema.$ref?.split("/").at(-1);
const resolve = (schema) => spec.components.schemas[nameOf(schema)] ?? schema;
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

function typeOf(schema) {
  if (schema.items) return `list of ${typeOf(schema.items)}`;
  return (
    nameOf(schema) ??
    schema.enum?.slice(1).join(" | ") ??
    schema.format ??
    schema.contentEncoding ??
    schema.type
  );
}

/** A table of the fields. One that holds a message can be unfolded. */
function fields(properties) {
  const row = ([name, schema]) => {
    const inner = resolve(schema.items ?? schema);
    const nested = h("details", {}, h("summary", {}, typeOf(schema)));
    nested.addEventListener("toggle", () => nested.append(fields(inner.properties)), { once: true });
    return [
      h("code", {}, name),
      [
        inner.properties ? nested : h("span", { class: "muted" }, typeOf(schema)),
        h("p", {}, prose(schema.description)),
      ],
    ];
  };
  const rows = Object.entries(properties).map(row);
  return rows.length ? table(["Field", "Type and meaning"], rows) : h("p", { class: "muted" }, "No fields.");
}

function body(content = {}) {
  return Object.entries(content).map(([type, { schema }]) => {
    const { description, properties } = resolve(schema);
    return properties
      ? [h("p", {}, prose(description)), fields(properties)]
      : h("p", {}, "A file: ", h("code", {}, type));
  });
}

function trial({ path, method, parameters, requestBody, responses }) {
  const schema = requestBody?.content["application/json"]?.schema;
  const names = schema ? Object.keys(resolve(schema).properties ?? {}) : parameters?.map(({ name }) => name);
  // An example that is sent as it stands must not be one that deletes the task.
  const example = names?.includes("task") && !path.endsWith("/DeleteTask") ? { task } : {};
  const query = parameters && h("input", { value: new URLSearchParams(example) });
  const json = schema && h("textarea", { rows: 3 }, JSON.stringify(example));
  const image = requestBody && !json && h("input", { type: "file" });
  const [command, result] = [h("code", { class: "command" }), h("pre", { tabindex: 0, hidden: true })];
  const answersJson = responses[200].content["application/json"];
  const address = () => (query?.value ? `${path}?${query.value}` : path);
  async function send() {
    if (!answersJson) return open(address());
    const response = await fetch(address(), { method, body: json?.value ?? image?.files[0] });
    fill(result, `${response.status}\n${JSON.stringify(await response.json(), null, 2)}`).hidden = false;
  }
  function write() {
    const words = [
      'curl --fail-with-body -H "Authorization: Bearer $TOKEN"',
      shellWord(new URL(address(), location).href),
      json && `--data-raw ${shellWord(json.value)}`,
      image && `--data-binary ${shellWord(`@${image.files[0]?.name ?? "photo.jpg"}`)}`,
      !answersJson && "-o download",
    ];
    fill(command, words.filter(Boolean).join(" "));
  }
  write();
  const inputs = [
    query && field("Query", query),
    json && field("JSON", json),
    image && field("Image", image),
  ];
  return [h("div", { oninput: write }, inputs), command, button("Send", send, { class: "primary" }), result];
}

function describe(operation) {
  const { path, method, description, parameters, requestBody, responses } = operation;
  const title = h(
    "summary",
    {},
    h("span", { class: "pill" }, method),
    h("code", {}, path),
    h("span", {}, prose(description)),
  );
  return h(
    "details",
    { class: "operation" },
    title,
    h("h3", {}, "Request"),
    parameters && fields(Object.fromEntries(parameters.map(({ name, schema }) => [name, schema]))),
    body(requestBody?.content),
    h("h3", {}, "Response"),
    body(responses[200].content),
    h("h3", {}, "Try it on this server's data"),
    trial(operation),
  );
}

const services = spec.tags.map(({ name, description }) => {
  const calls = operations.filter(({ tags }) => tags.includes(name)).map(describe);
  return h("section", { class: "card" }, h("h2", {}, name), h("p", { class: "muted" }, description), calls);
});
const introduction = [
  "The examples need a token in `TOKEN`, which `huntaway token create` makes.",
  location.protocol === "https:" &&
    "If the server made its own certificate, give curl `--cacert authority.pem`.",
  "The same calls are served over gRPC.",
  spec.info.description,
]
  .filter(Boolean)
  .join(" ");
const heading = h("header", { class: "heading" }, h("h1", {}, "API"));
fill(
  document.querySelector("main"),
  h("div", { class: "view" }, heading, h("p", {}, prose(introduction)), services),
).ariaBusy = "false";
