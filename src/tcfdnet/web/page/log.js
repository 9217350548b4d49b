import { download, rowsOf } from "./api.js";
import { $, make, when } from "./dom.js";
import { on } from "./gallery.js";
import { report, reporting } from "./notice.js";
import { paged } from "./pages.js";

const ACTIONS = {
  search: "Search",
  verify: "Comparison",
  enroll: "Enrolment",
  rename: "Renaming",
  move: "Move",
  merge: "Merge",
  erase: "Erasure",
  export: "Export",
  download: "Download",
  backup: "Backup",
  migrate: "Migration",
  retention: "Retention",
  clock: "Clock",
  calibrate: "Calibration",
  watch: "Watching",
  review: "Review of a pass",
};

const [name, kind] = [$("#log-filter"), $("#log-action")];
const filters = () => ({ containing: name.value, action: kind.value });

const show = paged({
  nav: $("#log-pages"),
  list: $("#log"),
  load: (part) => rowsOf("log", { ...filters(), ...part }),
  rowOf,
  empty: () => "No entry matches.",
});

function rowOf({ at, action, person, name, note, candidates }) {
  const who = name ?? (person && `erased person ${person}`);
  const listed = candidates.length && `Listed: ${candidates.map((one) => one ?? "(erased)").join(", ")}`;
  return make(
    "li",
    make(
      "div",
      make("p", make("strong", ACTIONS[action] ?? action), [who, note].filter(Boolean).map((part) => ` · ${part}`)),
      listed && make("p.muted", listed),
    ),
    make("time.muted", { dateTime: at }, when(at)),
  );
}

kind.append(...Object.entries(ACTIONS).map(([action, label]) => new Option(label, action)));
name.oninput = kind.onchange = () => report(() => show(1));
reporting($("#log-csv"), async () => {
  await download("log.csv", "log.csv", filters());
  return `Downloaded ${name.value.trim() || kind.value ? "every entry that matches" : "the whole log"} as log.csv.`;
});
on("changed", () => show());
