// One page's result: the picture with its outlines, the list of words, and the chosen word.

import { cancel, post } from "./api.js";
import { byId, html, svg } from "./dom.js";

let shown = null; // { file, fields, row, words, buttons, outlines }

const grade = ({ confidence }) => (confidence >= 0.9 ? "sure" : confidence >= 0.5 ? "fair" : "poor");
const percent = ({ confidence }) => (confidence < 0.01 ? "under 1%" : `${Math.floor(100 * confidence + 1e-6)}%`);

export const wordsOf = (row) => row.words ?? (row.text ? [row] : []);

/** `file` and `fields` are what was sent, and `ifEmpty` is what to say if there are no words. */
export function showWords(file, fields, row, preview, ifEmpty) {
  cancel("explain");
  const words = wordsOf(row);
  const outlines = drawPhoto(preview, words, row.unread ?? []);
  shown = { file, fields, row, words, buttons: listWords(words, ifEmpty), outlines };
  byId("words").scrollTop = byId("picture").scrollTop = 0;
  byId("word").hidden = true;
  byId("hint").hidden = !words.length;
  if (words.length === 1) choose(0);
}

function drawPhoto({ image, size: [width, height] } = { size: [4, 1] }, words, unread) {
  const outlines = words.map((word, n) => {
    const title = svg("title", {}, `${word.text} (${percent(word)})`);
    const outline = svg("polygon", { points: word.polygon.join(" "), class: grade(word) }, title);
    outline.onclick = () => choose(n, true);
    return outline;
  });
  const gaps = unread.map((polygon) =>
    svg("polygon", { points: polygon.join(" "), class: "unread" }, svg("title", {}, "Could not be read")),
  );
  byId("unread").hidden = !gaps.length;
  const photo = byId("photo");
  photo.setAttribute("viewBox", `0 0 ${width} ${height}`);
  photo.classList.toggle("long", height > 2.5 * width && height > 2000); // a screenshot scrolls
  const picture = image ? [svg("image", { href: image, width, height, preserveAspectRatio: "none" })] : [];
  photo.replaceChildren(...picture, ...gaps, ...outlines);
  return outlines;
}

function listWords(words, ifEmpty) {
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
  byId("words").replaceChildren(...(words.length ? lines.values() : [html("p", { class: "faint" }, ifEmpty)]));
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

function choose(n, reveal = false) {
  const { file, fields, row, words, buttons, outlines } = shown;
  const word = words[n];
  buttons.forEach((button, other) => {
    button.tabIndex = other === n ? 0 : -1;
    button.ariaPressed = other === n;
    outlines[other].classList.toggle("chosen", other === n);
  });
  scrollWithin(byId("words"), buttons[n]);

  const none = grade(word) === "sure" ? "No other reading comes close." : "None is listed, but this one is unsure.";
  const others = word.alternatives.map((other) => html("li", {}, html("code", {}, other.text), ` ${percent(other)}`));
  const crop = html("div", { class: "crop" });
  const maps = html("div", { class: "maps" }, html("p", { class: "faint" }, "Drawing the attention maps…"));
  byId("word").replaceChildren(
    html("h2", {}, html("code", {}, word.text), " ", html("span", { class: grade(word) }, `${percent(word)} sure`)),
    crop,
    html("h3", {}, "Alternatives"),
    others.length ? html("ol", {}, ...others) : html("p", { class: "faint" }, none),
    maps,
  );
  byId("word").hidden = false;
  byId("hint").hidden = true;

  const asked = {
    text: word.text,
    ...(row.words && { polygon: JSON.stringify(word.polygon) }),
    ...(row.page && { page: row.page }),
    ...(fields.model && { model: fields.model }),
  };
  post("explain", file, asked, (reply) => {
    if (reply.error) return maps.replaceChildren(html("p", { class: "error", role: "alert" }, reply.error));
    crop.append(html("img", { src: reply.crop, alt: "The word's crop" }));
    const note = reply.note ? `${reply.note[0].toUpperCase()}${reply.note.slice(1)}.` : "";
    maps.replaceChildren(...reply.panels.flatMap(drawPanel), html("p", { class: "faint" }, note));
    if (reveal) crop.scrollIntoView({ block: "nearest" });
  });
}

/** Unlike `scrollIntoView`, it leaves the page where it is. */
function scrollWithin(list, { offsetTop, offsetHeight }) {
  list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
}

function drawPanel({ title, tiles }) {
  const figures = tiles.map(({ label, image }) =>
    html("figure", {}, html("img", { src: image, alt: `${title}: ${label}` }), html("figcaption", {}, label)),
  );
  return [html("h3", {}, title), html("div", { class: "tiles" }, ...figures)];
}
