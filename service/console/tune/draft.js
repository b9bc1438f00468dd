// Changes to the thresholds that are not applied yet.
//
// They are kept apart from what is in force, and laid over it. So they outlast a training, and another's change.

const OTHER = { accept: "reject", reject: "accept" };

export class Draft {
  #model;
  /** `{label, name, value}`, oldest first. The label is a held one, or null for the whole model. */
  #edits = [];

  constructor(model) {
    this.#model = model;
  }

  /** `label` is as the active version has it. A value of null goes back to the calibrated one. */
  set(label, name, value) {
    const held = label === null ? null : this.#model.label(label, this.#model.version);
    this.#edits = this.#edits.filter((edit) => edit.name !== name || edit.label?.name !== held?.name);
    this.#edits.push({ label: held, name, value });
  }

  /** Give a function that forgets the changes made so far, and keeps those that come later. */
  mark() {
    const sofar = new Set(this.#edits);
    return () => (this.#edits = this.#edits.filter((edit) => !sofar.has(edit)));
  }

  differsFrom(user) {
    return JSON.stringify(this.over(user)) !== JSON.stringify(laid(user, []));
  }

  /** Give the user's thresholds with the changes made, as the service takes them. */
  over(user) {
    const edits = this.#edits.flatMap((edit) => this.#namesOf(edit.label).map((label) => ({ ...edit, label })));
    return laid(user, edits);
  }

  /** Until the next training, a renamed object answers by its old name. Its thresholds go under both. */
  #namesOf(held) {
    if (!held) return [null];
    const { labels, version } = this.#model.active;
    const old = labels.filter((label) => this.#model.label(label, version).name === held.name);
    const taught = this.#model.objectNames.includes(held.name) && !labels.includes(held.name);
    return taught ? [...old, held.name] : old;
  }
}

function laid({ labels, ...whole }, edits) {
  // A Map, since a label may be "constructor" or "__proto__".
  const own = new Map(Object.entries(labels).map(([label, thresholds]) => [label, { ...thresholds }]));
  for (const { label, name, value } of edits) {
    if (label !== null && !own.has(label)) own.set(label, {});
    const thresholds = label === null ? whole : own.get(label);
    thresholds[name] = value;
    // The one that was moved pushes the other, which springs back when it is moved away again.
    if (name in OTHER && thresholds.accept != null && thresholds.reject > thresholds.accept)
      thresholds[OTHER[name]] = value;
  }
  // The service wants both of an object's own where one of them crosses the model's other.
  for (const thresholds of own.values()) {
    if (thresholds.accept != null && whole.reject > thresholds.accept) thresholds.reject ??= thresholds.accept;
    if (whole.accept != null && thresholds.reject > whole.accept) thresholds.accept ??= thresholds.reject;
  }
  const given = (thresholds) =>
    Object.entries(thresholds)
      .filter(([, value]) => value != null)
      .sort();
  const kept = [...own].filter(([, thresholds]) => given(thresholds).length);
  const tidy = (thresholds) => Object.fromEntries(given(thresholds));
  return { ...tidy(whole), labels: Object.fromEntries(kept.map(([label, thresholds]) => [label, tidy(thresholds)])) };
}

/** Tell whether any threshold is the user's own. */
export const anySet = (user) => JSON.stringify(laid(user, [])) !== JSON.stringify({ labels: {} });
