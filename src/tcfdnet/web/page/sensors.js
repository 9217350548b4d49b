// Each sensor's state, and its day at a glance.

import { SENSORS, count, make } from "./dom.js";

const STATES = { starting: "Starting", watching: "Watching", waiting: "Awaiting files", offline: "Offline", stopped: "Stopped" };
const HOURS = [0, 6, 12, 18];

/** `day` is `{ since, until }`, as dates. */
export function sensorCard({ sensor, modality, source, state, detail, dropped }, timeline, day) {
  const [counts, gaps] = [timeline.counts, timeline.offline].map((rows) => rows.filter((row) => row.sensor === sensor));
  const [named, unknown] = ["named", "unknown"].map((kind) => counts.reduce((sum, step) => sum + step[kind], 0));
  const notes = [detail, dropped && `${count(dropped, "frame")} dropped.`];
  return make(
    `li.sensor.${state}`,
    make("div.heading", make("h3", sensor), make("span.state", STATES[state])),
    make("p.muted", [SENSORS[modality], source].filter(Boolean).join(" · ")),
    make("p.trouble", notes.filter(Boolean).join(" ")),
    strip(counts, gaps, timeline, day),
    make("div.hours", { ariaHidden: true }, HOURS.map((hour) => make("span", `${String(hour).padStart(2, "0")}:00`))),
    make(
      "p.key",
      make("span.named", `${named.toLocaleString()} named`),
      make("span.unknown", `${unknown.toLocaleString()} unknown`),
      gaps.length && make("span.gap", `${lasting(gaps.reduce((sum, { seconds }) => sum + seconds, 0))} unwatched`),
    ),
  );
}

export function lasting(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${Number((seconds / 3600).toFixed(1))} h`;
}

function strip(counts, gaps, { steps, counts: everyones }, { since, until }) {
  const share = (time) => Math.min(Math.max((new Date(time) - since) / (until - since), 0), 1);
  const most = Math.max(4, ...everyones.map(({ named, unknown }) => named + unknown));
  const placed = (element, from, to) => {
    Object.assign(element.style, { left: `${100 * from}%`, width: `${100 * (to - from)}%` });
    return element;
  };
  const barOf = ({ step, named, unknown }) => {
    const parts = Object.entries({ unknown, named }).filter(([, n]) => n).map(([kind, n]) => {
      const part = make(`span.${kind}`);
      part.style.height = `${(100 * n) / most}%`;
      return part;
    });
    return placed(make("div.passing", parts), step / steps, (step + 1) / steps);
  };
  return make(
    "div.strip",
    { role: "img", ariaLabel: "Passes through the day" },
    placed(make("div.future"), share(Date.now()), 1),
    gaps.map((gap) => placed(make("div.gap", { title: gap.reason }), share(gap.since), share(gap.until))),
    counts.map(barOf),
  );
}
