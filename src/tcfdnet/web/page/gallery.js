// What the gallery holds now. Other tabs, the commands and the retention period change it too, so it is polled.

import { call } from "./api.js";
import { $ } from "./dom.js";

const POLL_MS = 2000;
const listeners = { changed: [], corrected: [] };
let latest = Promise.resolve();

export let summary;

/** `changed` is anything. `corrected` is what can make a name in an earlier answer wrong, or erased. */
export const on = (event, listener) => listeners[event].push(listener);

/** One at a time, so that an old answer never overtakes a newer one. */
export const refresh = () => (latest = latest.then(look));

async function look() {
  try {
    const [before, now] = [summary, await call("GET", "gallery")];
    if (JSON.stringify(before) === JSON.stringify(now) && !$("#offline").textContent) return;
    summary = now;
    if (before && before.changes.corrected !== now.changes.corrected) listeners.corrected.forEach((tell) => tell());
    await Promise.all(listeners.changed.map((tell) => tell()));
    $("#offline").textContent = "";
  } catch (error) {
    const text = `${error.message} What this page shows may be out of date.`;
    if ($("#offline").textContent !== text) $("#offline").textContent = text;
  }
}

export async function keepFresh() {
  document.onvisibilitychange = refresh;
  for (;;) {
    await new Promise((wake) => setTimeout(wake, POLL_MS));
    if (!document.hidden) await refresh();
  }
}
