import { $, count, make } from "./dom.js";
import { acceptFiles } from "./drop.js";
import { keepFresh, on, refresh, summary } from "./gallery.js";
import "./log.js";
import { reporting } from "./notice.js";
import { followPasses } from "./passes.js";
import "./people.js";
import { showFiles, showSample } from "./recording.js";
import "./upkeep.js";

const tabs = [...document.querySelectorAll("[role=tab]")];
let samplesShown = 0;

function select(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    $(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== chosen;
  }
}

function showSummary() {
  const { file, people, walks, sample, model } = summary;
  $("#summary").textContent = `${file}: ${count(people, "person", "people")}, ${count(walks, "walk")}`;
  $("#temporary").hidden = $("#sample").hidden = !sample;
  $("#simulated").hidden = !summary.simulated_model;
  $("#first-steps").hidden = people > 0;
  $("#gallery").hidden = model === null;
  $("#warnings").replaceChildren(...summary.warnings.map((warning) => make("p.note", warning)));
}

tabs.forEach((tab, place) => {
  tab.onclick = () => select(tab);
  tab.onkeydown = ({ key }) => {
    const next = tabs.at({ ArrowLeft: place - 1, ArrowRight: (place + 1) % tabs.length }[key] ?? place);
    select(next);
    next.focus();
  };
});
select(tabs[0]);
acceptFiles(showFiles);
reporting($("#sample"), () => showSample(samplesShown++));
on("changed", showSummary);

await refresh();
const isWatched = await followPasses();
if (summary?.sample && !isWatched) $("#sample").click();
keepFresh();
