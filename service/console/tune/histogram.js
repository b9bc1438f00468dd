// The held-out scores: those that should get a name point up, and those that should not point down.

import { h, setStyle } from "../ui/dom.js";
import { count, score } from "../ui/format.js";

const BINS = 40;

/** Give the element, and `show({accept, reject})`, which moves the three zones. */
export function histogram({ right, wrong, untaught }) {
  const zone = (name) => h(`div.zone.${name}`, h("span", name));
  const description = `Scores of ${right.length} right, ${wrong.length} wrong and ${untaught.length} untaught pictures`;
  const plot = h(
    "div.plot",
    { role: "img", "aria-label": description },
    h("div.zones", zone("unknown"), zone("uncertain"), zone("match")),
    bars("up", { right }),
    bars("down", { wrong, untaught }),
  );
  const axis = h(
    "div.axis",
    [0, 0.25, 0.5, 0.75, 1].map((value) => h("span", value)),
  );
  const entry = (kind, text, scores) => h("span", h(`span.swatch.${kind}`), `${text} (${scores.length})`);
  const legend = h(
    "div.row.legend.hint",
    entry("right", "Right object first", right),
    entry("wrong", "Wrong object first", wrong),
    entry("untaught", "Untaught object", untaught),
  );
  return {
    legend,
    element: h("div.histogram", plot, axis),
    show: ({ accept, reject }) => setStyle(plot, { "--accept": accept, "--reject": reject }),
  };
}

/** Each half has its own scale. Heights are square roots, or the few scores near a threshold would not show. */
function bars(direction, series) {
  const counts = Array.from({ length: BINS }, () => new Map(Object.keys(series).map((kind) => [kind, 0])));
  for (const [kind, scores] of Object.entries(series)) {
    for (const value of scores) {
      const bin = counts[Math.min(BINS - 1, Math.floor(value * BINS))];
      bin.set(kind, bin.get(kind) + 1);
    }
  }
  const total = (bin) => [...bin.values()].reduce((sum, amount) => sum + amount);
  const tallest = Math.max(...counts.map(total));
  const column = (bin, index) =>
    h(
      "div.bin",
      { title: `${score(index / BINS)} to ${score((index + 1) / BINS)}: ${count(total(bin), "picture")}` },
      [...bin].map(
        ([kind, amount]) =>
          amount > 0 &&
          h(`span.${kind}`, { style: { "--share": (amount / total(bin)) * Math.sqrt(total(bin) / tallest) } }),
      ),
    );
  return h(`div.bars.${direction}`, counts.map(column));
}
