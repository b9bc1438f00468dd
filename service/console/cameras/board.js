// The board to print, and its measurements as printed.

import { url } from "../api.js";
import { h } from "../ui/dom.js";
import { icon } from "../ui/icons.js";
import { allValid, numberInput } from "../ui/number.js";
import { card, field } from "../ui/parts.js";

const PAPERS = Object.entries({ a4: "A4", letter: "Letter" });
const HELP =
  "Print it at 100%, and stick it on something flat and stiff. Printers scale, so measure a row of seven squares and enter a seventh of that.";
/** They hold for as long as the page is open. One that is not given is left to the service, which may know better. */
const measured = {};

/** Give the element, and `read()`, which gives the board as the service takes it, or null if a box is wrong. */
export function boardCard() {
  function input(name, min, placeholder) {
    const onCommit = (value) => (measured[name] = value ?? undefined);
    return numberInput({ value: measured[name], min, max: 500, step: 0.1, optional: true, placeholder, onCommit });
  }
  const download = ([paper, text]) =>
    h(
      "a.button",
      { href: url("v1/calibration/board", { paper, format: "pdf" }), download: true },
      icon("download"),
      text,
    );
  const element = card(
    ["The board", h("div.row", PAPERS.map(download))],
    h("p.hint", HELP),
    h(
      "div.two-fields",
      field("A square's side, mm", input("square_mm", 2, "35")),
      field("Thickness, mm", input("thickness_mm", 0, "0")),
    ),
  );
  return { element, read: () => (allValid(element) ? { ...measured } : null) };
}
