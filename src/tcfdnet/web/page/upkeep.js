// The retention period, and the check for walks under a wrong name.

import { call } from "./api.js";
import { eraseWalk, moveWalk } from "./corrections.js";
import { ask, field } from "./dialog.js";
import { $, SENSORS, count, make } from "./dom.js";
import { on, refresh, summary } from "./gallery.js";
import { reporting, rowButton } from "./notice.js";
import { paged } from "./pages.js";

const NAMES_SHOWN = 8;

const rule = (days) => (days ? `Walks are erased after ${count(days, "day")}.` : "Walks are kept until removed.");

function askForPeriod() {
  const shown = summary.retention_days;
  // A number field would drop the letters of "6 months" unseen. As text, the server sees them and refuses.
  const days = field("Days", { name: "days", value: shown ?? "", inputMode: "decimal", placeholder: "such as 180" });
  const never = make("input", { type: "checkbox", name: "never" });
  never.onchange = () => ($("input", days).disabled = never.checked);
  ask({
    title: "Retention period",
    body: [
      make("p", `${rule(shown)} Set how many days after its enrolment each walk is erased.`),
      days,
      make("label.tick", never, "No limit: keep walks until they are removed"),
    ],
    verb: "Apply",
    action: async (values) => {
      const change = { days: values.never ? "never" : values.days, replaces: shown ?? "never" };
      const due = await call("PUT", "retention", { ...change, dry_run: true });
      if (!due.erased_walks) return apply(change, due);
      setTimeout(confirmErasure, 0, change, due); // once this dialog has closed
    },
  });
}

function confirmErasure(change, due) {
  const { erased_walks: walks, erased_people: people } = due;
  const more = people.length > NAMES_SHOWN ? `, and ${(people.length - NAMES_SHOWN).toLocaleString()} more` : "";
  ask({
    title: `Erase ${count(walks, "walk")} now?`,
    body: [
      make("p", `They were enrolled more than ${count(due.days, "day")} ago. This cannot be undone.`),
      people.length && make(
        "p.note.bad",
        make("strong", `${count(people.length, "person", "people")} would be erased altogether: `),
        `${people.slice(0, NAMES_SHOWN).join(", ")}${more}.`,
      ),
    ],
    verb: "Erase",
    danger: true,
    action: () => apply(change, due),
  });
}

async function apply(change, due) {
  const { erased_walks } = await call("PUT", "retention", { ...change, erases: due.erased_walks });
  return `${rule(due.days)} ${erased_walks ? `Erased ${count(erased_walks, "walk")}` : "Nothing was erased"}.`;
}

let misfits = [];

const showMisfits = paged({
  nav: $("#misfit-pages"),
  list: $("#misfits"),
  load: async ({ limit, offset }) => ({ rows: misfits.slice(offset, offset + limit), total: misfits.length }),
  rowOf: ({ name, walk, sensor, fits }) => make(
    "li",
    make(
      "div",
      make("p", make("strong", name), ` · walk ${walk}, ${SENSORS[sensor] ?? sensor}`),
      make("p.muted", `Fits ${fits} better`),
    ),
    make(
      "div.actions",
      rowButton("Move", `Move walk ${walk}`, () => moveWalk(name, walk, fits)),
      rowButton("Remove", `Remove walk ${walk}`, () => eraseWalk({ name }, walk), ".danger"),
    ),
  ),
  empty: () => "",
});

function setMisfits(found) {
  misfits = found;
  $("#misfit-pages").hidden = !found.length;
  return showMisfits(1);
}

reporting($("#retention"), () => refresh().then(askForPeriod));
reporting($("#check"), async () => {
  await refresh();
  await setMisfits(await call("GET", "misfits"));
  if (!misfits.length) return "No walk fits someone else clearly better.";
  return `Found ${count(misfits.length, "doubtful walk")}. Of a pair that fit each other, only one may be wrong.`;
});
on("changed", () => ($("#period").textContent = rule(summary.retention_days)));
on("corrected", () => setMisfits([]));
