// Each takes a person as `{ name, id }`. The server refuses if that name has passed to someone else.

import { call } from "./api.js";
import { ask, field, nameField } from "./dialog.js";
import { bullets, count, make } from "./dom.js";

export function rename(who) {
  ask({
    title: `Rename ${who.name}`,
    body: field("New name", { name: "new_name", value: who.name, required: true, maxLength: 200 }),
    verb: "Rename",
    action: async (values) => `Renamed to ${(await call("PATCH", "person", { ...who, ...values })).name}.`,
  });
}

export function merge(who) {
  ask({
    title: `Merge ${who.name} into another person`,
    body: [
      make("p", "For one person who was enrolled under two names. Their walks and log are joined, and this name goes."),
      nameField("The name that stays", "into"),
    ],
    verb: "Merge",
    action: async ({ into }) => {
      const { name, moved_walks } = await call("POST", "person/merge", { ...who, into });
      return `Merged into ${name}, who gained ${count(moved_walks, "walk")}.`;
    },
  });
}

export function moveWalk(owner, walk, likely = "") {
  ask({
    title: `Move walk ${walk} from ${owner}`,
    body: [nameField("Whose walk is it?", "name", likely), make("p.muted", "Whoever is left without a walk is erased.")],
    verb: "Move",
    action: async (values) => {
      const { name, new_person } = await call("PATCH", "walk", { walk, ...values });
      return `Moved walk ${walk} to ${name}${new_person ? ", a new person" : ""}.`;
    },
  });
}

export async function erase(who) {
  const erases = (await call("GET", "person/walks", who)).length;
  ask({
    title: `Remove ${who.name}?`,
    body: make("p", `Their name and ${count(erases, "walk")} are erased, with their passes. This cannot be undone.`),
    verb: "Erase",
    danger: true,
    action: async () => erased(await call("DELETE", "person", { ...who, erases })),
  });
}

export async function eraseWalk(who, walk) {
  const isLast = (await call("GET", "person/walks", who)).length === 1;
  ask({
    title: `Remove walk ${walk} of ${who.name}?`,
    body: make("p", `${isLast ? "It is their only walk, so their name is erased too. " : ""}This cannot be undone.`),
    verb: "Erase",
    danger: true,
    action: async () => {
      const answer = await call("DELETE", "person", { ...who, walk });
      return answer.held_elsewhere ? erased(answer) : `Erased walk ${walk}.`;
    },
  });
}

function erased({ erased_walks, held_elsewhere }) {
  return [`Erased 1 person and their ${count(erased_walks, "walk")}. This does not reach:`, bullets(held_elsewhere)];
}
