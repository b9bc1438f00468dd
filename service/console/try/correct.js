// One click makes the picture that was just answered an example of the right object.

import { addExample, chooseMeaning, DISTRACTOR } from "../pictures/examples.js";
import { objectNames, watch } from "../state.js";
import { h, refill } from "../ui/dom.js";
import { button, card } from "../ui/parts.js";

const MOST_CHIPS = 16;

export function corrections(signal) {
  const chips = h("div.chips");
  let file = null;
  let likely = [];

  async function other() {
    const frame = file;
    const meaning = await chooseMeaning("What is in the picture?");
    if (meaning) await addExample(frame, meaning);
  }

  function render() {
    const names = objectNames();
    const chip = (text, meaning, options) =>
      button(text, () => addExample(file, meaning), { "data-key": text, ...options });
    refill(
      chips,
      (names.length > MOST_CHIPS ? likely : names).map((label) => chip(label, { label })),
      chip("None of them", DISTRACTOR, { symbol: "ban" }),
      button("Other…", other, { kind: "plain" }),
    );
  }

  function show(answered, { candidates }) {
    file = answered;
    element.hidden = false;
    // A button that changed under the pointer would teach the wrong object.
    if (objectNames().length <= MOST_CHIPS || chips.matches(":hover, :has(:focus-visible)")) return;
    likely = candidates.map((item) => item.label).sort();
    render();
  }

  watch(signal, objectNames, render);
  const element = card("Wrong? Teach this picture as", chips);
  element.hidden = true;
  return { element, show };
}
