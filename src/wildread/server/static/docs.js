// Show the server's OpenAPI schema, with a form to try each route.

import { byId, html } from "./dom.js";

const api = await (await fetch("openapi.json")).json();

const prose = (text = "") => text.split("`").map((part, n) => (n % 2 ? html("code", {}, part) : part));
const row = (...cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, ...[cell].flat())));
const joined = (lists, between) => lists.flatMap((list, n) => (n ? [between, ...list] : list));

function typeOf(schema) {
  const name = schema.$ref?.split("/").pop();
  if (name) return [html("a", { href: `#${name}` }, name)];
  if (schema.anyOf) return joined(schema.anyOf.map(typeOf), " or ");
  if (schema.prefixItems) return ["[", ...joined(schema.prefixItems.map(typeOf), ", "), "]"];
  return schema.items ? ["list of ", ...typeOf(schema.items)] : [schema.format === "binary" ? "file" : schema.type];
}

function input(name, schema, description, required = false) {
  const type = schema.format === "binary" ? "file" : schema.type === "boolean" ? "checkbox" : "text";
  const control = html("input", { name, type, "aria-label": name, ...(type === "checkbox" && { value: true }) });
  control.required = required;
  return row(html("code", {}, name), typeOf(schema), prose(description), control);
}

async function send(method, path, form) {
  const [query, body] = [new URLSearchParams(), new FormData()];
  for (const [name, value] of new FormData(form)) {
    if (value instanceof File ? value.name : value) (value instanceof File ? body : query).append(name, value);
  }
  const url = `.${path}${query.size ? "?" : ""}${query}`;
  const reply = await fetch(url, method === "post" ? { method, body } : {});
  const short = (_, value) => (value?.startsWith?.("data:image/") ? `${value.slice(0, 40)}…` : value);
  return `${method.toUpperCase()} ${url.slice(1)}\n${reply.status}\n${JSON.stringify(await reply.json(), short, 1)}`;
}

function route(path, method, { description, parameters = [], requestBody, responses }) {
  const { properties = {}, required = [] } = requestBody?.content["multipart/form-data"].schema ?? {};
  const inputs = [
    ...Object.entries(properties).map(([name, part]) => input(name, part, part.description, required.includes(name))),
    ...parameters.map((parameter) => input(parameter.name, parameter.schema, parameter.description)),
  ];
  const replies = Object.entries(responses).map(([status, { content, description }]) =>
    row(status, typeOf(content["application/json"].schema), prose(description)),
  );
  const output = html("pre", { tabindex: 0, hidden: "" });
  const form = html("form", {}, html("table", {}, ...inputs), html("button", { class: "primary" }, "Send"), output);
  form.onsubmit = async (event) => {
    event.preventDefault();
    output.textContent = await send(method, path, form).catch(String);
    output.hidden = false;
  };
  const title = html("h2", {}, html("code", {}, `${method.toUpperCase()} ${path}`));
  const parts = [title, html("p", {}, ...prose(description)), form, html("h3", {}, "Replies")];
  return html("section", { class: "card" }, ...parts, html("table", {}, ...replies));
}

function shape([name, { description, properties }]) {
  const fields = Object.entries(properties).map(([field, schema]) =>
    row(html("code", {}, field), typeOf(schema), prose(schema.description)),
  );
  const parts = [html("h2", {}, name), html("p", {}, ...prose(description)), html("table", {}, ...fields)];
  return html("section", { class: "card", id: name }, ...parts);
}

byId("routes").append(
  html("p", {}, ...prose(api.info.description)),
  ...Object.entries(api.paths).flatMap(([path, methods]) => Object.entries(methods).map((m) => route(path, ...m))),
  ...Object.entries(api.components.schemas).map(shape),
);
