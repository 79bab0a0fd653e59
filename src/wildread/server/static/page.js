// Send the file with the chosen settings, and keep what the server read.

import { post } from "./api.js";
import { byId, html } from "./dom.js";
import { watchSources } from "./sources.js";
import { showWords, wordsOf } from "./words.js";

const CONSTRAINTS = { allow: "allowed characters", pattern: "pattern", lexicon: "lexicon" };

const settings = byId("settings");
let source = null; // the file to read: { file, note }
let result = null; // what is in view: { file, fields, count, pages, at }

const chosenFields = () => Object.fromEntries([...new FormData(settings)].filter(([, value]) => value));
const constraintsIn = (fields) => Object.keys(CONSTRAINTS).filter((name) => fields[name]);
const listed = (items) => new Intl.ListFormat("en").format(items);
const allText = () => result.pages.flatMap(({ text }) => text || []).join("\n\n");

function say(status, error = "") {
  byId("status").textContent = status;
  byId("error").textContent = error;
}

function showSettings() {
  const fields = chosenFields();
  const value = (name) => (name === "lexicon" ? "" : ` ${fields[name].replace(/(.{30}).+/, "$1…")}`);
  const on = constraintsIn(fields).map((name) => CONSTRAINTS[name] + value(name));
  if (fields.crop) on.unshift("one word or line");
  byId("switched-on").textContent = `On: ${on.join("; ")}`;
  byId("active").hidden = !on.length;
}

/** Why a reading with these settings has no words. */
function whyEmpty(fields, unread) {
  const names = constraintsIn(fields).map((name) => CONSTRAINTS[name]);
  if (names.length) return `nothing matched the ${listed(names)}${fields.crop ? " as one word or line" : ""}`;
  return fields.crop ? "nothing reads as one word or line" : unread ? "no readable text" : "no text found";
}

function allowExport(allowed) {
  byId("save").disabled = !allowed;
  byId("copy").disabled = !allowed || !allText();
}

async function read() {
  showSettings();
  if (!source) return;
  const { file, note } = source;
  const next = { file, fields: chosenFields(), pages: [], at: 0 };
  let refusal = "";
  say(`Reading ${file.name}…`);
  byId("result").ariaBusy = "true";
  allowExport(false);
  const finished = await post("read", file, { ...next.fields, preview: true }, (row, count) => {
    if (row.error && !row.page) return (refusal = row.error);
    if (row.page < count) say(`Reading ${file.name}: page ${row.page + 1} of ${count}…`);
    addPage(Object.assign(next, { count }), row);
  });
  if (!finished) return;
  byId("result").ariaBusy = "false";
  allowExport(result?.file === file && (result === next || result.pages.length === result.count));
  if (refusal) say(result ? `Below is the earlier result for ${result.file.name}.` : "", refusal);
  else say(`${summary(next)}. ${note}`, failures(next));
}

/** Rows and pictures are kept as blobs, which a browser can move to disk. */
function addPage(reading, { preview, ...row }) {
  const { path, text, confidence, error, note } = row;
  const page = { path, text, confidence, error, note, words: wordsOf(row).length, unread: row.unread?.length ?? 0 };
  const [rowBlob, previewBlob] = [row, { preview }].map((value) => new Blob([JSON.stringify(value)]));
  const number = reading.pages.push({ ...page, rowBlob, previewBlob });
  if (number === 1) {
    result = reading;
    byId("page").replaceChildren();
    byId("pager").hidden = reading.count === 1;
    byId("result").ariaBusy = "false";
    byId("result").hidden = false;
    byId("empty").hidden = true;
    showPage(row, preview);
  }
  byId("page").append(html("option", {}, `Page ${number} of ${reading.count}${error ? " (failed)" : ""}`));
  updatePager();
}

function showPage(row, preview) {
  const why = whyEmpty(result.fields, row.unread?.length);
  showWords(result.file, result.fields, row, preview, row.error ?? `${why[0].toUpperCase()}${why.slice(1)}.`);
}

function updatePager() {
  byId("page").selectedIndex = result.at;
  byId("previous").disabled = !result.at;
  byId("next").disabled = result.at === result.pages.length - 1;
}

async function turnTo(at) {
  const reading = Object.assign(result, { at });
  updatePager();
  const { rowBlob, previewBlob } = reading.pages[at];
  const [row, { preview }] = await Promise.all([rowBlob, previewBlob].map((blob) => new Response(blob).json()));
  if (result === reading && reading.at === at) showPage(row, preview);
}

function summary({ fields, count, pages }) {
  const [words, unread] = ["words", "unread"].map((name) => pages.reduce((sum, page) => sum + page[name], 0));
  const found = words === 1 ? "1 result" : words ? `${words} words` : whyEmpty(fields, unread);
  const gaps = unread ? `; ${unread} ${unread === 1 ? "place" : "places"} could not be read` : "";
  const { path, note } = pages[0];
  return `${path}: ${found}${count > 1 ? ` on ${count} pages` : ""}${gaps}${note ? `; ${note}` : ""}`;
}

function failures({ pages }) {
  const errors = pages.flatMap(({ error }) => error ?? []);
  return errors.length > 1 ? `${errors.length} pages failed. The first: ${errors[0]}` : (errors[0] ?? "");
}

async function copy() {
  try {
    await navigator.clipboard.writeText(allText());
  } catch {
    // A page that came over plain HTTP from another machine has only the older way.
    const put = (event) => {
      event.clipboardData.setData("text/plain", allText());
      event.preventDefault();
    };
    document.addEventListener("copy", put);
    const copied = document.execCommand("copy");
    document.removeEventListener("copy", put);
    if (!copied) return say("", "The browser would not copy. Save the JSON instead.");
  }
  say(result.count > 1 ? "Copied the text of all pages." : "Copied the text.", failures(result));
  showCopied(true); // on a phone, the status line is out of sight
  setTimeout(() => showCopied(false), 2000);
}

function showCopied(done) {
  byId("copy").textContent = done ? "Copied" : "Copy text";
  byId("copy").classList.toggle("done", done);
}

/** The API's reply, without the pictures. */
function save() {
  const { file, count, pages } = result;
  let parts = [pages[0].rowBlob];
  if (count > 1) {
    const confidences = pages.filter(({ text }) => text).map(({ confidence }) => confidence);
    const confidence = confidences.length ? Math.min(...confidences) : 0;
    const rest = { path: pages[0].path, text: allText(), confidence, error: pages.find(({ error }) => error)?.error };
    const rows = pages.flatMap(({ rowBlob }) => [",", rowBlob]).slice(1);
    parts = ['{"pages":[', ...rows, "],", JSON.stringify(rest).slice(1)];
  }
  const href = URL.createObjectURL(new Blob([...parts, "\n"], { type: "application/json" }));
  html("a", { href, download: `${file.name.replace(/\.\w+$/, "")}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

byId("copy").onclick = copy;
byId("save").onclick = save;
byId("previous").onclick = () => turnTo(result.at - 1);
byId("next").onclick = () => turnTo(result.at + 1);
byId("page").onchange = () => turnTo(byId("page").selectedIndex);
byId("turn-off").onclick = () => {
  settings.crop.checked = false;
  for (const name of Object.keys(CONSTRAINTS)) settings[name].value = "";
  read();
};
settings.oninput = window.onpageshow = showSettings; // a browser restores the form on going back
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
