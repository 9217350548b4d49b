// Who passed, as it happens.

import { call, download, rowsOf } from "./api.js";
import { ask, enrolmentFields, nameField } from "./dialog.js";
import { $, count, make } from "./dom.js";
import { filmOf } from "./film.js";
import { on, summary } from "./gallery.js";
import { reporting, rowButton } from "./notice.js";
import { paged } from "./pages.js";
import { lasting, sensorCard } from "./sensors.js";

const POLL_MS = 1000;
const ARROWS = { left: "←", right: "→", toward: "↓", away: "↑", in: "↘", out: "↗" };
const CLOCKS = { file: "the file's own date", name: "the file's name", modified: "when the file last changed" };

const [day, sensor, name, unknown] = ["day", "sensor", "name", "unknown"].map((id) => $(`#pass-${id}`));
const today = () => new Date().toLocaleDateString("sv");
const clock = (iso) => new Date(iso).toLocaleTimeString([], { hourCycle: "h23" });
let [followsToday, gaps, cards] = [true, [], ""];

/** The day is the viewer's, wherever the server is. */
function chosenDay() {
  if (followsToday && document.activeElement !== day) day.value = today();
  const [since, until] = [0, 1].map(() => new Date(`${day.value || today()}T00:00`));
  until.setDate(until.getDate() + 1);
  return { since, until };
}

function filters() {
  const { since, until } = chosenDay();
  const who = unknown.checked ? { unknown: true } : { containing: name.value };
  return { since: since.toISOString(), until: until.toISOString(), sensor: sensor.value, ...who };
}

const show = paged({
  nav: $("#pass-pages"),
  list: $("#passes"),
  load: (part) => rowsOf("passes", { ...filters(), ...part, newest_first: true }),
  between: withGaps,
  rowOf: (row) => (row.id ? passRow(row) : gapRow(row)),
  empty: () => "No pass was recorded.",
});

function withGaps(passes, isFirstPage, isLastPage) {
  const time = ({ at, since }) => new Date(at ?? since);
  const within = (gap) =>
    (isFirstPage || time(gap) <= time(passes[0])) && (isLastPage || time(gap) >= time(passes.at(-1)));
  // One that is still going on would change at every look.
  const steady = (gap) => (Date.now() - new Date(gap.until) < 2 * POLL_MS ? { ...gap, until: null, seconds: null } : gap);
  const shown = gaps.filter((gap) => within(gap) && [gap.sensor, ""].includes(sensor.value)).slice(-12).map(steady);
  return [...passes, ...shown].sort((one, other) => time(other) - time(one));
}

function gapRow({ sensor, since, until, seconds, reason }) {
  const span = until ? `for ${lasting(seconds)}` : "from then on";
  return make("li.unseen", make("time", clock(since)), make("p", make("strong", sensor), ` saw nothing ${span}. ${reason}`));
}

function passRow(pass) {
  const { id, at, sensor, match, reason, direction, review, same_as, kept_until, nearest } = pass;
  const facts = [
    sensor,
    direction && `${ARROWS[direction]} ${direction}`,
    `${pass.seconds.toFixed(1)}\u00a0s`,
    same_as && "seen by two sensors",
    CLOCKS[pass.clock] && `timed by ${CLOCKS[pass.clock]}`,
  ];
  const likely = match ?? nearest;
  const button = (text, action) => rowButton(text, `${text} pass ${id}`, action);
  return make(
    "li.pass",
    make("time", { dateTime: at }, clock(at)),
    make(
      "div",
      make(
        "p",
        make(match ? "strong.named" : "strong", match ?? "Unknown"),
        nearest && make("span.muted", " · nearest: ", make("strong", nearest)),
        review && make("span.review", review),
      ),
      make("details", make("summary", facts.filter(Boolean).join(" · "), make("span", "Why?")), make("p.muted", reason)),
    ),
    kept_until && filmOf("pass/frames.png", { pass: id }),
    make(
      "div.actions",
      likely && !review && button("Confirm", () => confirm(pass, likely)),
      button("Correct", () => correct(pass)),
      kept_until && button("Enrol", () => enrol(pass)),
    ),
  );
}

const title = ({ sensor, at }) => `${sensor} at ${clock(at)}`;

async function confirm(pass, name) {
  return `Confirmed ${(await call("PATCH", "pass", { pass: pass.id, name })).match}, ${title(pass)}.`;
}

function correct(pass) {
  const who = nameField("Who was it?", "name");
  const stranger = make("input", { type: "checkbox", name: "unknown", value: "true" });
  stranger.onchange = () => ($("input", who).disabled = stranger.checked);
  ask({
    title: `Who passed ${title(pass)}?`,
    body: [who, make("label.tick", stranger, "Someone who is not enrolled")],
    verb: "Save",
    action: async (values) => {
      const { match } = await call("PATCH", "pass", { pass: pass.id, ...values });
      return `Recorded ${match ?? "an unknown person"}, ${title(pass)}.`;
    },
  });
}

function enrol(pass) {
  ask({
    title: `Enrol whoever passed ${title(pass)}`,
    body: enrolmentFields(pass.match ?? ""),
    verb: "Enrol",
    action: async (values) => (await call("POST", "pass/enroll", { pass: pass.id, ...values })).message,
  });
}

async function look() {
  const sensors = await call("GET", "watched");
  $("#live").hidden = !sensors.length;
  if (!sensors.length) return;
  const timeline = await call("GET", "timeline", { ...filters(), sensor: "" });
  gaps = timeline.offline;
  const listed = [...sensor.options].map(({ value }) => value);
  sensor.append(...sensors.filter((one) => !listed.includes(one.sensor)).map((one) => new Option(one.sensor, one.sensor)));
  const fresh = sensors.map((one) => sensorCard(one, timeline, chosenDay()));
  // Left alone while they read the same, so that their text can be selected.
  const text = JSON.stringify([day.value, timeline.counts, new Date().getMinutes(), fresh.map((card) => card.textContent)]);
  if (cards !== (cards = text)) $("#sensors").replaceChildren(...fresh);
  await show();
}

const lookQuietly = () => look().catch(() => {}); // the gallery's own poll says when the server is gone

/** Resolves after the first look, to whether any sensor is watched. */
export async function followPasses() {
  await lookQuietly();
  (async () => {
    for (;;) {
      await new Promise((wake) => setTimeout(wake, $("#live").hidden ? 5 * POLL_MS : POLL_MS));
      if (!document.hidden) await lookQuietly();
    }
  })();
  return !$("#live").hidden;
}

for (const control of [day, sensor, name, unknown]) {
  control.oninput = async () => {
    followsToday = !day.value || day.value === today();
    name.disabled = unknown.checked;
    await show(1).then(look).catch(() => {});
  };
}
reporting($("#pass-csv"), async () => {
  await download(`passes ${day.value}.csv`, "passes.csv", filters());
  return "Downloaded the passes that match.";
});
on("changed", () => {
  $("#pass-period").textContent = summary.pass_days ? `Each is erased after ${count(summary.pass_days, "day")}` : "";
  return $("#live").hidden || show();
});
