// Which pictures the Teach screen shows and adds to: `{kind, label}`, as GET /v1/images takes them.

const choices = new WeakMap();

/** Give a model's choice, or null while it has no object. */
export function chosen(model) {
  const names = model.objectNames;
  const { kind, label } = choices.get(model) ?? {};
  if (kind && (kind !== "example" || names.includes(label.name))) return { kind, label: label?.name };
  return names.length ? { kind: "example", label: names[0] } : null;
}

export function choose(model, kind, name) {
  const isObject = kind === "example";
  choices.set(model, { kind, label: isObject ? model.label(name) : undefined });
  // An object stays in the list when its last picture is deleted, to be taught afresh.
  if (isObject) model.drafts.add(name);
  model.notify();
}

export function countOf(model, { kind, label }) {
  if (kind !== "example") return model.images[kind];
  return model.labels.find((item) => item.label === label)?.images ?? 0;
}

/**
 * What can be chosen besides an object. One that is not `offered` is listed only while it holds pictures.
 * Each picture of a kind that is `labelled` is of some object, or else shows what `unlabelled` says.
 */
export const KINDS = {
  background: {
    title: "Distractors",
    symbol: "ban",
    help: "Things that must never be named: the empty table, a hand, look-alike objects. They make “unknown” more reliable.",
    offered: () => true,
  },
  scene: {
    title: "Scenes",
    symbol: "boxes",
    help: "Pictures of several objects, with a box that you draw around each. They teach the model to find objects in clutter.",
    offered: (model) => !model.holds_vectors,
  },
  check: {
    title: "Check pictures",
    symbol: "check",
    help: "Pictures that are never learnt from. Each training is tried on them, and is held back if it does clearly worse. Take them on another day than the examples.",
    offered: (model) => model.version,
    labelled: true,
    unlabelled: "Nothing that is taught",
  },
  calibration: {
    title: "Calibration",
    symbol: "tune",
    help: "Pictures that only set the thresholds.",
    labelled: true,
    unlabelled: "Nothing that is taught",
  },
  bad: {
    title: "Bad parts",
    symbol: "alert",
    help: "Parts that inspection must fail. It needs none, but learns from those that it let pass.",
    offered: (model) => model.inspects,
    labelled: true,
  },
  "bad-check": {
    title: "Bad check pictures",
    symbol: "check",
    help: "Bad parts that are never learnt from. A training that lets clearly more of them pass is held back.",
    offered: (model) => model.inspects,
    labelled: true,
  },
};
