// How one recording is read. Options belong to their recording alone, so none changes a later one unseen.

import { field } from "./dialog.js";
import { make } from "./dom.js";

const OPTIONS = {
  fps: { label: "Frames a second", placeholder: "the file's own", inputMode: "decimal" },
  units: { label: "Units", choices: ["m", "cm", "mm", "ft"] },
  up: { label: "Up axis", choices: ["z", "-z", "y", "-y", "x", "-x"] },
  sensor_at: { label: "Sensor at", placeholder: "x y z" },
  topic: { label: "Bag topic", placeholder: "automatic" },
  invert: { label: "Dark person on light", choices: ["false", "true"], words: { false: "no", true: "yes" } },
};

// An option as the server's messages give it, such as `--units mm`, with any placeholder for its value.
const VALUE = /(?: (mm|cm|ft|m|-?[xyz]|\d+(?:\.\d+)?)\b| X Y Z| TOPIC)?/.source;
const FLAG = new RegExp(`(\\b[Pp]ass )?--(fps|units|up|sensor-at|topic|invert)${VALUE}`, "g");

const keyOf = (flag) => flag.replace("-", "_");
const wordFor = (key, value) => OPTIONS[key].words?.[value] ?? value;
const setting = (key, value) => `${OPTIONS[key].label}: ${wordFor(key, value)}`;

/** A message in the page's words instead of the command line's. */
export function reworded(message) {
  const inThePage = message.replace(/pass (--segmenter learned)/g, "use the command line, with $1");
  return inThePage.replace(FLAG, (_, pass, flag, value) => {
    const verb = pass ? pass.replace("Pass", "Set").replace("pass", "set") : "";
    const { label } = OPTIONS[keyOf(flag)];
    return `${verb}“${value ? setting(keyOf(flag), value) : label}”`;
  });
}

export const hasRemedy = (message) => message.search(FLAG) >= 0;

/** A button for each remedy in a message: one that applies it, or else one that leads to its field. */
export function remedies(message, apply, edit) {
  const mentions = new Map([...message.matchAll(FLAG)].map(([, , flag, given]) => [flag + given, [flag, given]]));
  const buttons = [...mentions.values()].map(([flag, given]) => {
    const [key, value] = [keyOf(flag), flag === "invert" ? "true" : given];
    return value
      ? make("button", { onclick: () => apply({ [key]: value }) }, `Read again with ${setting(key, value)}`)
      : make("button", { onclick: () => edit(key) }, `Set “${OPTIONS[key].label}”`);
  });
  return buttons.length ? make("div.row", buttons) : null;
}

export function inForce(options) {
  const settings = Object.entries(options).map(([key, value]) => setting(key, value));
  return settings.length ? `Read with ${settings.join(", ")}` : "Read with the default options";
}

/** `apply` is given the options that differ from the defaults. */
export function optionsForm(options, apply) {
  const controls = Object.entries(OPTIONS).map(([name, { label, choices, placeholder, inputMode = "text" }]) => {
    if (!choices) return field(label, { name, placeholder, inputMode, value: options[name] ?? "" });
    const listed = choices.map((value) => new Option(wordFor(name, value), value, false, value === options[name]));
    return make("label", label, make("select", { name }, listed));
  });
  const form = make("form.options", controls, make("button", "Read again"));
  form.onsubmit = (event) => {
    event.preventDefault();
    const isSet = ([key, value]) => value.trim() && value !== OPTIONS[key].choices?.[0];
    apply(Object.fromEntries([...new FormData(form)].filter(isSet)));
  };
  return make("details", make("summary", "Reading options"), form);
}
