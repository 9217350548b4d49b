import { call } from "./api.js";
import { $, bullets, make } from "./dom.js";
import { refresh } from "./gallery.js";
import { announce, dismiss } from "./notice.js";

/**
 * Ask, then run `action` on the fields' values, and announce what it returns.
 *
 * A request that was sent cannot be called back. So Cancel and Escape are off while it runs, and the outcome is
 * announced even if the browser closes the dialog regardless.
 */
export function ask({ title, body, verb, danger = false, action }) {
  const problem = make("div.problem", { role: "alert", tabIndex: -1 });
  const cancel = make("button", { type: "button", autofocus: danger, onclick: () => busy || dialog.close() }, "Cancel");
  const go = make(danger ? "button.primary.danger" : "button.primary", verb);
  const form = make("form", make("h2", title), body, problem, make("div.row", cancel, go));
  const dialog = make("dialog", { ariaLabel: title }, form);
  let busy = false;
  let confirm = false;

  function setBusy(now) {
    busy = now;
    cancel.ariaDisabled = go.ariaDisabled = now ? "true" : null;
    go.textContent = now ? "Working…" : confirm ? `${verb} anyway` : verb;
  }

  async function refused({ message, doubts, status }) {
    const isStale = status === 409 && !doubts;
    if (isStale || !dialog.open) {
      await finish(doubts ? `Nothing was stored. ${doubts.join(" ")}` : message, "bad");
      return;
    }
    confirm = Boolean(doubts);
    setBusy(false);
    problem.replaceChildren(doubts ? make("div.note", "Is this right?", bullets(doubts)) : make("p.note.bad", message));
    if (doubts) problem.focus(); // so that a second Enter does not confirm it unread
  }

  async function finish(content, kind) {
    dialog.close();
    await refresh();
    if (content) announce(content, kind);
    if (document.activeElement === document.body) $("#gallery-title").focus();
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    action({ ...Object.fromEntries(new FormData(form)), confirm }).then(finish, refused);
  };
  form.oninput = () => {
    if (busy) return;
    confirm = false;
    problem.replaceChildren();
    setBusy(false);
  };
  dialog.oncancel = (event) => {
    if (busy) event.preventDefault();
  };
  dialog.onclose = () => dialog.remove();
  dismiss();
  document.body.append(dialog);
  dialog.showModal();
}

export const field = (label, properties) =>
  make("label", label, make("input", { autocomplete: "off", ...properties }));

/** A field for a name, which suggests those in the gallery. */
export function nameField(label, name, value = "") {
  const known = make("datalist", { id: `names-${crypto.randomUUID()}` });
  const whole = field(label, { name, value, required: true, maxLength: 200, autofocus: true });
  const input = $("input", whole);
  input.setAttribute("list", known.id);
  input.oninput = async () => {
    const containing = input.value;
    const people = await call("GET", "people", { containing, limit: 8 }).catch(() => []);
    if (containing === input.value) known.replaceChildren(...people.map(({ name }) => new Option("", name)));
  };
  return make("div", whole, known);
}

export const enrolmentFields = (name = "") => [
  nameField("Name", "name", name),
  field("Consent or legal basis", { name: "basis", maxLength: 2000, placeholder: "optional" }),
  make(
    "label.tick",
    make("input", { type: "checkbox", name: "keep_walks", value: "true" }),
    "Keep the frames too, so that they can move to a new model",
  ),
];
