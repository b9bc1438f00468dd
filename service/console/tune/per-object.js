// Thresholds of single objects, which win over the model's.

import { h } from "../ui/dom.js";
import { table } from "../ui/parts.js";

/** Give a table that edits `draft.labels`, and calls `onChange`. */
export function perObject(labels, draft, inForce, onChange) {
  // Maps, since a label may be "constructor" or "__proto__".
  const own = new Map(Object.entries(draft.labels));
  const effective = new Map(Object.entries(inForce.labels));

  function input(label, name) {
    function oninput({ target }) {
      const limits = { ...own.get(label), [name]: target.value === "" ? null : target.valueAsNumber };
      if (limits.accept == null && limits.reject == null) own.delete(label);
      else own.set(label, limits);
      draft.labels = Object.fromEntries(own);
      onChange();
    }
    const placeholder = +(effective.get(label) ?? inForce)[name].toFixed(3);
    const value = own.get(label)?.[name];
    return h("input", {
      type: "number",
      min: 0,
      max: 1,
      step: "any",
      "aria-label": `${name} for ${label}`,
      placeholder,
      value,
      oninput,
    });
  }

  return h(
    "div.stack.tight",
    h("p.hint", "A value here wins over the sliders. An empty box shows the value that is in force."),
    table(
      ["Object", "Accept", "Reject"],
      labels.map((label) => [label, input(label, "accept"), input(label, "reject")]),
    ),
  );
}
