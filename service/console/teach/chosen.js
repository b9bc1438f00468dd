// Which pictures the Teach screen shows and adds to: `{kind, label}`, as GET /v1/images takes them.

import { notify, objectNames, state } from "../state.js";

const choices = new Map();

/** Give the open model's choice, or null while it has no object. */
export function chosen() {
  const names = objectNames();
  const choice = choices.get(state.model.name);
  if (choice && (choice.kind !== "example" || names.includes(choice.label))) return choice;
  return names.length ? { kind: "example", label: names[0] } : null;
}

export function choose(kind, label) {
  choices.set(state.model.name, { kind, label });
  // An object stays in the list when its last picture is deleted, to be taught afresh.
  if (kind === "example") state.drafts.add(label);
  notify();
}

/** Give the query of POST /v1/images that adds to a choice. */
export function meaningFor({ kind, label }) {
  if (kind === "check") return { check: true, background: true };
  if (kind === "bad-check") return { bad: true, check: true };
  return kind === "example" ? { label } : { [kind]: true };
}

export function countOf({ kind, label }) {
  if (kind !== "example") return state.model.images[kind] ?? 0;
  return state.model.labels.find((item) => item.label === label)?.images ?? 0;
}

export const BAD_HELP = "Parts that inspection must fail. Teach them with a label: robosight teach --bad --label NAME.";

export const KINDS = {
  background: {
    title: "Distractors",
    symbol: "ban",
    help: "Things that must never be named: the empty table, a hand, look-alike objects. They make “unknown” more reliable.",
  },
  scene: {
    title: "Scenes",
    symbol: "boxes",
    help: "Pictures of several objects, with a box that you draw around each. They teach the model to find objects in clutter.",
  },
  check: {
    title: "Check pictures",
    symbol: "check",
    help: "Pictures that are never fitted. A training that does clearly worse on them is not activated.",
    optional: true,
  },
  calibration: {
    title: "Calibration",
    symbol: "tune",
    help: "Pictures that only set the thresholds. Those added here are of things that must not be named.",
    optional: true,
  },
  bad: { title: "Bad parts", symbol: "ban", help: BAD_HELP, optional: true },
  "bad-check": { title: "Bad check pictures", symbol: "check", help: BAD_HELP, optional: true },
};
