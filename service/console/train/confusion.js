// The confusion matrix. A large one shows only the objects that are confused most.

import { h } from "../ui/dom.js";
import { number } from "../ui/format.js";

const MOST_OBJECTS = 24;
const ROOMY = 8;

export function confusion({ confusion: cells, labels }) {
  if (!cells.length)
    return h("p.hint", "Nothing could be held out. Teach each object from at least two different views.");
  const all = labels.map((item) => item.label);
  const errors = cells.filter((cell) => cell.label !== cell.taken_for).sort((a, b) => b.count - a.count);
  if (all.length > MOST_OBJECTS && !errors.length) return h("p.hint", "No object was taken for another.");
  const worst = new Set(errors.flatMap((cell) => [cell.label, cell.taken_for]));
  const names = all.length > MOST_OBJECTS ? [...worst].slice(0, MOST_OBJECTS) : all;

  function row(label) {
    const counts = new Map(cells.filter((cell) => cell.label === label).map((cell) => [cell.taken_for, cell.count]));
    const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
    const cell = (other) => {
      const count = counts.get(other);
      if (!count) return h("td");
      const title = `${label} was taken for ${other}: ${count} of ${total}`;
      return h(
        other === label ? "td.right" : "td.wrong",
        { title, style: { "--share": count / total } },
        number(count),
      );
    };
    return h("tr", h("th", { scope: "row", title: label }, h("span", label)), names.map(cell));
  }

  const head = h(
    "tr",
    h("td"),
    names.map((name) => h("th", { scope: "col", title: name }, h("span", name))),
  );
  const part =
    names.length < all.length ? ` These are the ${names.length} most confused of ${number(all.length)} objects.` : "";
  return [
    h(
      "div.scroller.tall",
      { tabindex: 0 },
      h(names.length > ROOMY ? "table.matrix.dense" : "table.matrix", h("thead", head), h("tbody", names.map(row))),
    ),
    h("p.hint", `A row is what a held-out picture showed, and a column what it was taken for.${part}`),
  ];
}
