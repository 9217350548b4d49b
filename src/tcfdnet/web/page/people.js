// The list of people, and each one's walks.

import { call, download, rowsOf } from "./api.js";
import { erase, eraseWalk, merge, moveWalk, rename } from "./corrections.js";
import { $, SENSORS, count, make, when } from "./dom.js";
import { on } from "./gallery.js";
import { report, reporting, rowButton } from "./notice.js";
import { paged } from "./pages.js";

const filter = $("#filter");
const opened = new Set(); // the numbers of the people whose walks are shown

async function load(part) {
  const { rows, total } = await rowsOf("people", { containing: filter.value, ...part });
  // Someone may be erased between the two requests. The next refresh then drops their row.
  const withWalks = async (person) => ({
    ...person,
    walks: opened.has(person.id) && (await call("GET", "person/walks", whoIs(person)).catch(() => false)),
  });
  return { rows: await Promise.all(rows.map(withWalks)), total };
}

const whoIs = ({ name, id }) => ({ name, id });

const show = paged({
  nav: $("#people-pages"),
  list: $("#people"),
  load,
  rowOf,
  empty: () => (filter.value.trim() ? "No name contains that." : "No one is enrolled."),
});

function rowOf(person) {
  const { name, id, walks } = person;
  const counts = Object.entries(SENSORS)
    .filter(([key]) => person[`${key}_walks`])
    .map(([key, sensor]) => count(person[`${key}_walks`], `${sensor} walk`));
  const toggle = make("button.who", { ariaLabel: `Walks of ${name}`, ariaExpanded: !!walks }, make("strong", name));
  const facts = make("p.muted.facts", [...counts, person.basis].filter(Boolean).join(" · "));
  const actions = make(
    "div.actions",
    rowButton("Rename", `Rename ${name}`, () => rename(whoIs(person))),
    rowButton("Export", `Export ${name}`, () => exportRecord(person)),
    rowButton("Remove", `Remove ${name}`, () => erase(whoIs(person)), ".danger"),
  );
  toggle.onclick = () => {
    if (!opened.delete(id)) opened.add(id);
    report(show);
  };
  return make("li", toggle, actions, facts, walks && walksOf(whoIs(person), walks));
}

function walksOf(who, walks) {
  const rowOfWalk = ({ id, sensor, enrolled_at, basis, kept }) => make(
    "li",
    make(
      "div",
      make("p", `Walk ${id}, ${SENSORS[sensor] ?? sensor}`),
      make("p.muted", [when(enrolled_at), basis, kept && "frames kept"].filter(Boolean).join(" · ")),
    ),
    make(
      "div.actions",
      rowButton("Move", `Move walk ${id}`, () => moveWalk(who.name, id)),
      rowButton("Remove", `Remove walk ${id}`, () => eraseWalk(who, id), ".danger"),
    ),
  );
  const merging = rowButton("Merge into another person", `Merge ${who.name} into another person`, () => merge(who));
  return make("div.walks", make("ul.list", walks.map(rowOfWalk)), merging);
}

async function exportRecord(person) {
  await download(`${person.name} - gait record.json`, "person", whoIs(person));
  return `Exported the record of ${person.name}. Erasing them does not reach that file.`;
}

filter.oninput = () => report(() => show(1));
reporting($("#csv"), async () => {
  await download("people.csv", "people.csv", { containing: filter.value });
  return `Downloaded the list of ${filter.value.trim() ? "the people found" : "everyone"} as people.csv.`;
});
on("changed", () => show());
