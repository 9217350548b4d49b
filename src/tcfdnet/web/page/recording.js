// One file or folder on the page: its progress, its trouble, and a card for each person in it.

import { call } from "./api.js";
import { cardOf, missedCard } from "./card.js";
import { $, count, make } from "./dom.js";
import { dismiss, report, rowButton } from "./notice.js";
import { inForce, optionsForm, remedies, reworded } from "./options.js";

const POLL_MS = 250;

function start(files, options) {
  const form = new FormData();
  for (const [key, value] of Object.entries(options)) form.append(key, value);
  for (const { file, path } of files) form.append("files", file, path);
  return call("POST", "uploads", form);
}

export async function showFiles(files) {
  const limit = Number(document.body.dataset.maxBytes);
  if (files.reduce((sum, { file }) => sum + file.size, 0) > limit) {
    throw new Error(`The page takes up to ${limit / 1e6} MB at a time. Drop fewer files, or use the command line.`);
  }
  dismiss();
  const sending = make("div.recording", make("progress", { ariaLabel: "Sending" }));
  $("#found").prepend(sending);
  const { uploads } = await start(files, {}).finally(() => sending.remove());
  $("#found").prepend(...uploads.map((upload) => recordingOf(upload, upload.files.map((place) => files[place]))));
}

export async function showSample(number) {
  const recording = recordingOf(await call("POST", "uploads/sample", { number }), []);
  $("#found").prepend(recording);
  $(".identify", recording).click();
}

/** The server deletes files once read. The browser still has them, and sends them again for new options. */
function recordingOf(upload, files) {
  const [status, body] = [make("p.muted", { role: "status" }), make("div.stack")];
  const title = make("h3", { tabIndex: -1 }, upload.source);
  const heading = make("div.heading", make("div", title, status), rowButton("Close", `Close ${upload.source}`, close));
  const recording = make("div.recording", heading, body);
  let options = {};
  let turn = 0;

  const forget = () => call("DELETE", `uploads/${upload.id}`).catch(() => {}); // it expires in any case

  function close() {
    turn++;
    recording.remove();
    $("#walks-title").focus();
    forget();
  }

  function readAgain(chosen) {
    title.focus();
    report(async () => {
      const started = await start(files, chosen);
      dismiss();
      forget();
      [upload, options] = [started, chosen];
      follow();
    });
  }

  async function follow() {
    const mine = ++turn;
    const progress = make("progress", { ariaLabel: "Reading" });
    status.textContent = "Looking for people…";
    body.replaceChildren(progress);
    while (upload.state === "reading") {
      if (upload.progress) progress.value = upload.progress;
      await new Promise((wake) => setTimeout(wake, POLL_MS));
      const failed = ({ message }) => ({ ...upload, state: "failed", error: message });
      const now = await call("GET", `uploads/${upload.id}`).catch(failed);
      if (mine !== turn) return;
      upload = now;
    }
    show();
  }

  function show() {
    const form = files.length > 0 && optionsForm(options, readAgain);
    const edit = (key) => {
      form.open = true;
      $(`[name=${key}]`, form).focus();
    };
    const withRemedies = (message) =>
      [make("p", reworded(message)), form && remedies(message, (more) => readAgain({ ...options, ...more }), edit)];
    const note = (kind) => (message) => make(`div.note${kind}`, withRemedies(message));
    const expired = () => {
      const again = form && make("div.row", make("button", { onclick: () => readAgain(options) }, "Read again"));
      body.replaceChildren(make("div.note", make("p", "The server no longer holds these walks."), again));
    };
    const context = { options: inForce(options), withRemedies, expired };
    const passes = [
      ...upload.people.map((found) => [found.start_s, cardOf(upload, found, context)]),
      ...upload.missed.map((pass) => [pass.start_s, missedCard(pass, withRemedies(pass.reason))]),
    ];
    const missed = upload.missed.length ? `, and ${count(upload.missed.length, "pass", "passes")} without one` : "";
    status.textContent = upload.error ? inForce(options) : `Found ${count(upload.people.length, "walk")}${missed}`;
    body.replaceChildren(
      ...[upload.error].filter(Boolean).map(note(".bad")),
      ...upload.warnings.map(note("")),
      ...passes.sort(([a], [b]) => a - b).map(([, card]) => card),
      form || "",
    );
  }

  follow();
  return recording;
}
