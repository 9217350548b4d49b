// One person's walk: what they looked like, where they were, and who they are.

import { call, loadImage } from "./api.js";
import { ask, enrolmentFields } from "./dialog.js";
import { SENSORS, count, make } from "./dom.js";
import { filmOf } from "./film.js";
import { on, refresh, summary } from "./gallery.js";
import { reporting } from "./notice.js";
import { hasRemedy, reworded } from "./options.js";

const span = ({ start_s, end_s }) => `${start_s.toFixed(1)} to ${end_s.toFixed(1)} s`;

export const missedCard = (pass, why) =>
  make("article.missed", make("h4", `No usable walk, ${span(pass)}`), why);

/** `withRemedies` turns a message into text and buttons. `expired` is called if the server has dropped the upload. */
export function cardOf(upload, found, { options, withRemedies, expired }) {
  const which = { upload: upload.id, person: found.person };
  const result = make("div.result", { role: "status" });
  const noteOf = (warning) => make("div.note", withRemedies(warning));
  const held = (path, parameters) => call("POST", path, { ...which, ...parameters }).catch((error) => {
    if (error.status === 404) expired();
    if (hasRemedy(error.message)) result.replaceChildren(make("div.note.bad", withRemedies(error.message)));
    throw Object.assign(error, { message: reworded(error.message) });
  });

  async function identify() {
    await refresh();
    if (!summary.people) throw new Error("The gallery is empty. Enrol someone first.");
    result.replaceChildren(...answerOf((await held("identify"))[0], withRemedies));
  }

  const enrol = () => ask({
    title: `Enrol person ${found.person} of ${upload.source}`,
    body: enrolmentFields(),
    verb: "Enrol",
    action: async (values) => {
      const enrolled = await held("enroll", values);
      await refresh();
      const shown = [...upload.warnings, ...found.warnings, ...upload.missed.map(({ reason }) => reason)];
      const news = enrolled.warnings.filter((warning) => !shown.some((text) => warning.endsWith(text)));
      result.replaceChildren(make("p.verdict.named", outcomeOf(enrolled)), ...news.map(noteOf));
      return `${outcomeOf(enrolled)}.`;
    },
  });

  const rate = `${Number(found.fps.toFixed(1))} a second`;
  const about = make(
    "div.about",
    make("h4", `Person ${found.person} `, make("span.muted", span(found))),
    make("p.muted", `${SENSORS[found.modality]}, ${found.frames} frames at ${rate}`),
    make("p.muted", options),
    make(
      "div.row",
      reporting(make("button.primary.identify", "Identify"), identify),
      (summary.sample || !upload.simulated) && make("button", { onclick: enrol }, "Enrol"),
    ),
  );
  const film = filmOf(`uploads/${upload.id}/frames.png`, { person: found.person });
  const pictures = make("div.pictures", film, found.scene && sceneOf(which, found));
  return make("article.card", pictures, about, found.warnings.map(noteOf), result);
}

function outcomeOf({ name, new_person, walk_ids }) {
  if (new_person) return `Enrolled ${name} as a new person`;
  return walk_ids.length ? `Added this walk to ${name}` : `${name} has this walk already`;
}

function answerOf({ match, chance, reason, candidates }, withRemedies) {
  const fullScale = Math.max(1, ...candidates.map(({ score }) => score));
  const rowOf = ({ name, score }) => {
    const bar = make("div.bar");
    bar.style.width = `${(100 * Math.max(0, score)) / fullScale}%`;
    return make("tr", make("td", name), make("td", bar), make("td", score.toFixed(2)));
  };
  const heading = make("tr", make("th", "Name"), make("td"), make("th", "Score"));
  const nearest = make(
    "details",
    make("summary", `The ${count(candidates.length, "nearest person", "nearest people")}`),
    make("table", make("thead", heading), make("tbody", candidates.map(rowOf))),
  );
  return [
    make(match === null ? "p.verdict" : "p.verdict.named", match ?? (chance == null ? "Undecided" : "Unknown")),
    make("div.reason", withRemedies(reason)),
    candidates.length ? nearest : "",
  ];
}

function sceneOf({ upload, person }, { modality }) {
  const alt = modality === "lidar" ? "Their path, seen from above" : "Where they were in the picture";
  const image = make("img", { alt, title: alt });
  const scene = make("button.scene", { ariaLabel: "Enlarge the scene", ariaPressed: false }, image);
  scene.onclick = () => (scene.ariaPressed = scene.ariaPressed === "false");
  loadImage(image, `uploads/${upload}/scene.jpg`, { person }).catch(() => scene.remove());
  return scene;
}

on("corrected", () => {
  for (const result of document.querySelectorAll(".result:not(:empty)")) {
    result.replaceChildren(make("p.muted", "The gallery was corrected, so this answer was cleared."));
  }
});
