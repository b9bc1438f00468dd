// Thresholds of single objects, which win over the model's.

import { fill, h } from "../ui/dom.js";
import { number } from "../ui/format.js";
import { numberInput } from "../ui/number.js";
import { table } from "../ui/parts.js";

const NAMES = ["accept", "reject"];
const HEADINGS = ["Object", "Accept", "Reject", "Missed", "Misnamed"];
const HELP =
  "A value here wins over the sliders, and an empty box shows the one that the object would get. " +
  "“Missed” counts its own pictures that are refused, and “Misnamed” other pictures that get its name.";

/** Give the element, `show(labels, own)` for the user's values, and `count(labels)` for an estimate's. */
export function perObject(edit, onTyping) {
  const holder = h("div");
  let rows = new Map();

  function rowOf(label) {
    const input = (name) => {
      const onCommit = (value) => edit(label, name, value);
      const rules = { min: 0, max: 1, digits: 3, optional: true, "aria-label": `${name} for ${label}` };
      return numberInput({ ...rules, onCommit, onTyping });
    };
    return { accept: input("accept"), reject: input("reject"), refused: h("span"), misnamed: h("span") };
  }

  function show(labels, own) {
    if (JSON.stringify(labels) !== JSON.stringify([...rows.keys()])) {
      rows = new Map(labels.map((label) => [label, rows.get(label) ?? rowOf(label)]));
      const cells = ([label, row]) => [label, ...Object.values(row)];
      fill(holder, table(HEADINGS, [...rows].map(cells)));
    }
    for (const [label, row] of rows)
      for (const name of NAMES) row[name].show(Object.hasOwn(own, label) ? own[label][name] : null);
  }

  function count(estimates) {
    for (const { label, refused, misnamed, ...thresholds } of estimates) {
      const row = rows.get(label);
      if (!row) continue;
      for (const name of NAMES) row[name].placeholder = +thresholds[name].toFixed(3);
      fill(row.refused, refused.of ? `${number(refused.count)} of ${number(refused.of)}` : "–");
      fill(row.misnamed, number(misnamed));
    }
  }

  return { element: h("div.stack.tight.per-object", h("p.hint", HELP), holder), show, count };
}
