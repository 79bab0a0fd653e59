// Send the image, and show what the server read.

import { byId, html, svg } from "./dom.js";
import { watchSources } from "./sources.js";

const settings = byId("settings");
const running = {}; // a route's latest request, which the next one cancels
let source = null; // the image to read: { file, note }
let shown = null; // what is on the page: { file, fields, row, words, buttons, outlines }

const grade = ({ confidence }) => (confidence >= 0.9 ? "sure" : confidence >= 0.5 ? "fair" : "poor");
const percent = ({ confidence }) => (confidence < 0.01 ? "under 1%" : `${Math.floor(100 * confidence + 1e-6)}%`);

function say(status, error = "") {
  byId("status").textContent = status;
  byId("error").textContent = error;
}

/** The reply's JSON, which has `error` if it failed. Null if a later request took its place. */
async function post(route, file, fields) {
  running[route]?.abort();
  const { signal } = (running[route] = new AbortController());
  const body = new FormData();
  for (const [name, value] of Object.entries({ ...fields, file })) body.append(name, value);
  try {
    return await (await fetch(`v1/${route}`, { method: "POST", body, signal })).json();
  } catch {
    return signal.aborted ? null : { error: `Could not send ${file.name}. Is the server running, and the file there?` };
  }
}

async function read() {
  if (!source) return;
  const { file, note } = source;
  const fields = Object.fromEntries([...new FormData(settings)].filter(([, value]) => value));
  say(`Reading ${file.name}…`);
  byId("result").ariaBusy = "true";
  const reply = await post("read", file, { ...fields, preview: true });
  if (!reply) return;
  running.explain?.abort();
  byId("result").ariaBusy = "false";
  byId("result").hidden = Boolean(reply.error);
  byId("empty").hidden = !reply.error;
  if (reply.error) return say("", reply.error);

  const { preview, ...row } = reply;
  const words = row.words ?? (row.text ? [row] : []);
  shown = { file, fields, row, words, buttons: listWords(words), outlines: drawPhoto(preview, words) };
  const found = words.length === 1 ? "1 result" : words.length ? `${words.length} words` : "no text found";
  say(`${row.path}: ${found}${row.note ? `; ${row.note}` : ""}. ${note}`);
  byId("word").hidden = true;
  byId("hint").hidden = byId("copy").disabled = !words.length;
  if (words.length === 1) choose(0);
}

function drawPhoto({ image, size: [width, height] }, words) {
  const outlines = words.map((word, n) => {
    const title = svg("title", {}, `${word.text} (${percent(word)})`);
    const outline = svg("polygon", { points: word.polygon.join(" "), class: grade(word) }, title);
    outline.onclick = () => choose(n, true);
    return outline;
  });
  const photo = byId("photo");
  photo.setAttribute("viewBox", `0 0 ${width} ${height}`);
  photo.classList.toggle("long", height > 2.5 * width && height > 2000); // a screenshot scrolls
  photo.replaceChildren(svg("image", { href: image, width, height, preserveAspectRatio: "none" }), ...outlines);
  return outlines;
}

function listWords(words) {
  const lines = new Map();
  const buttons = words.map((word, n) => {
    const label = `${word.text}, ${percent(word)} sure`;
    const button = html("button", { class: grade(word), tabindex: n ? -1 : 0, "aria-label": label }, word.text);
    button.onclick = () => choose(n, true);
    button.onkeydown = (event) => step(event, n);
    if (!lines.has(word.line)) lines.set(word.line, html("p"));
    lines.get(word.line).append(button, " ");
    return button;
  });
  byId("words").replaceChildren(...(words.length ? lines.values() : [html("p", { class: "faint" }, "No text found.")]));
  return buttons;
}

function step(event, n) {
  const { words, buttons } = shown;
  const startOf = (line) => words.findIndex((word) => word.line === line);
  const next = {
    ArrowLeft: n - 1,
    ArrowRight: n + 1,
    ArrowUp: startOf(words[n].line - 1),
    ArrowDown: startOf(words[n].line + 1),
    Home: 0,
    End: words.length - 1,
  }[event.key];
  if (next in buttons && !event.altKey) {
    event.preventDefault();
    buttons[next].focus();
    choose(next);
  }
}

async function choose(n, reveal = false) {
  const { file, fields, row, words, buttons, outlines } = shown;
  const word = words[n];
  buttons.forEach((button, other) => {
    button.tabIndex = other === n ? 0 : -1;
    button.ariaPressed = other === n;
    outlines[other].classList.toggle("chosen", other === n);
  });

  const others = word.alternatives.map((other) => html("li", {}, html("code", {}, other.text), ` ${percent(other)}`));
  const crop = html("div", { class: "crop" });
  const maps = html("div", { class: "maps" }, html("p", { class: "faint" }, "Drawing the attention maps…"));
  byId("word").replaceChildren(
    html("h2", {}, html("code", {}, word.text), " ", html("span", { class: grade(word) }, `${percent(word)} sure`)),
    crop,
    html("h3", {}, "Alternatives"),
    others.length ? html("ol", {}, ...others) : html("p", { class: "faint" }, "No other reading comes close."),
    maps,
  );
  byId("word").hidden = false;
  byId("hint").hidden = true;

  const where = row.words ? { polygon: JSON.stringify(word.polygon) } : {};
  const reply = await post("explain", file, { ...(fields.model && { model: fields.model }), ...where });
  if (!reply) return;
  if (reply.error) return maps.replaceChildren(html("p", { class: "error", role: "alert" }, reply.error));
  crop.append(html("img", { src: reply.crop, alt: "The word's crop" }));
  maps.replaceChildren(...reply.panels.flatMap(drawPanel), html("p", { class: "faint" }, reply.note ?? ""));
  if (reveal) crop.scrollIntoView({ block: "nearest" });
}

function drawPanel({ title, tiles }) {
  const figures = tiles.map(({ label, image }) =>
    html("figure", {}, html("img", { src: image, alt: `${title}: ${label}` }), html("figcaption", {}, label)),
  );
  return [html("h3", {}, title), html("div", { class: "tiles" }, ...figures)];
}

async function copy() {
  try {
    await navigator.clipboard.writeText(shown.row.text);
  } catch {
    // A page that came over plain HTTP from another machine has only the older way.
    const put = (event) => {
      event.clipboardData.setData("text/plain", shown.row.text);
      event.preventDefault();
    };
    document.addEventListener("copy", put);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", put);
    if (!copied) return say("", "The browser would not copy. Save the JSON instead.");
  }
  say("Copied the text.");
}

function save() {
  const href = URL.createObjectURL(new Blob([JSON.stringify(shown.row) + "\n"], { type: "application/json" }));
  html("a", { href, download: `${shown.file.name.replace(/\.\w+$/, "")}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("copy").onclick = copy;
byId("save").onclick = save;
settings.model.onchange = settings.crop.onchange = read;
settings.onsubmit = (event) => {
  event.preventDefault();
  read();
};
watchSources(
  (file, note) => {
    source = { file, note };
    read();
  },
  (error) => say("", error),
);
const { models } = await (await fetch("v1/models")).json();
settings.model.append(...models.map((name) => html("option", { value: name }, name)));
