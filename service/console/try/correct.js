// One click makes the picture on show an example of the right object, and the next click can put that right.

import { addExample, chooseAnnotation, DISTRACTOR } from "../pictures/examples.js";
import { h, refill } from "../ui/dom.js";
import { whenStill } from "../ui/guards.js";
import { button, card } from "../ui/parts.js";

const MOST_CHIPS = 16;
let earlier = Promise.resolve();

/**
 * Teach the frame on show, or its part in `box`, as what `choose()` gives: an annotation, or null.
 * The picture is paused, so that another click is about the same frame and takes this one's place.
 */
export async function teachShown(model, viewer, choose, { box, teach = addExample } = {}) {
  viewer.pause();
  const [file, annotation] = await Promise.all([viewer.frame.file(), choose()]);
  if (!annotation) return;
  // On a slow link the second click must find what the first has stored.
  const teaching = earlier.then(() => teach(model, file, annotation, box));
  earlier = teaching.catch(() => {});
  await teaching;
}

/** The buttons beside a classified picture. A model of many objects offers the likeliest. */
export function corrections(model, viewer, signal) {
  const chips = h("div.chips");
  const element = card("Wrong? Teach this picture as", chips);
  const teachAs = (choose) => () => teachShown(model, viewer, choose);
  let likely = [];
  let drawn = null;

  const names = () => (model.objectNames.length > MOST_CHIPS ? likely : model.objectNames);
  const redraw = whenStill(chips, () => {
    if (drawn === (drawn = JSON.stringify([names(), model.renamings.at(-1)]))) return;
    const chip = (text, annotation, options) =>
      button(
        text,
        teachAs(() => annotation),
        { "data-key": text, title: text, ...options },
      );
    const other = teachAs(() => chooseAnnotation(model, "What is in the picture?"));
    refill(
      chips,
      names().map((name) => chip(name, { label: model.label(name) })),
      chip("None of them", DISTRACTOR, { symbol: "ban" }),
      button("Other…", other, { kind: "plain" }),
    );
  });

  function show({ candidates, version }) {
    const known = new Set(model.objectNames);
    const today = candidates.map(({ label }) => model.label(label, version).name);
    likely = [...new Set(today)].filter((name) => known.has(name)).sort();
    if (!chips.matches(":has(:focus-visible)")) redraw(element.hidden);
    element.hidden = false;
  }

  model.watch(signal, () => [model.objectNames, model.renamings.at(-1)], redraw);
  element.hidden = true;
  return { element, show };
}
