// Every action says how it ended, here.

import { $, make } from "./dom.js";
import { on, refresh } from "./gallery.js";

const notice = $("#notice");

export function announce(content, kind = "good") {
  notice.className = kind;
  $("[role=status]", notice).replaceChildren(...[content].flat().filter(Boolean));
}

export const dismiss = () => announce([], "empty");

/** Announce what `action` returns, or its refusal, once the page shows the gallery as it then is. */
export async function report(action) {
  const [content, kind] = await action().then((said) => [said, "good"], (error) => [error.message, "bad"]);
  await refresh();
  if (content) announce(content, kind);
}

/** A disabled button would drop the keyboard's focus, so a busy one only says that it is. */
export function reporting(button, action) {
  button.onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await report(async () => action());
    button.ariaDisabled = null;
  };
  return button;
}

/** A small button in a list. Its label says which row it is for. */
export const rowButton = (text, label, action, kind = "") =>
  reporting(make(`button.quiet${kind}`, { ariaLabel: label }, text), action);

$("button", notice).onclick = dismiss;
on("corrected", dismiss);
