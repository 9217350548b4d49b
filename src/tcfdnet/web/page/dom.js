// Users' text reaches the page as text nodes only, never as markup.

export const SENSORS = { camera: "camera", lidar: "LiDAR" };

export const $ = (selector, within = document) => within.querySelector(selector);

/** `make("p.muted", { id: "x" }, "text", child)`. The properties are optional, and empty children are skipped. */
export function make(tagAndClasses, ...rest) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  element.append(...rest.flat().filter(Boolean));
  return element;
}

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

export const when = (iso) => new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const bullets = (lines) => make("ul.bullets", lines.map((line) => make("li", line)));

/** Replace what a list holds, and leave the keyboard's focus on the control of the same name. */
export function refill(list, children) {
  const label = list.contains(document.activeElement) && document.activeElement.ariaLabel;
  list.replaceChildren(...children);
  if (label) [...list.querySelectorAll("button")].find((button) => button.ariaLabel === label)?.focus();
}
