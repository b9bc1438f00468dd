// One frame of the review queue. Once it is taught or discarded it says so in the same place, with an Undo.

import { chooseAnnotation, describe, DISTRACTOR } from "../pictures/examples.js";
import { fill, h, refill } from "../ui/dom.js";
import { capitalised, moment, score } from "../ui/format.js";
import { button, iconButton } from "../ui/parts.js";

const THUMBNAIL = 320;

/** Give the element, and `follow(frame)`, which takes the frame as it is listed now, or nothing if it is not. */
export function reviewTile(model, { id, created_at, answer, suggestion }, reread) {
  const path = `v1/review/${id}`;
  const src = model.url(`${path}/thumbnail`, { size: THUMBNAIL });
  const [likeliest, outcome] = [h("div.likeliest"), h("div.outcome.optional")];
  /** What this page has done to the frame, or null. */
  let done = null;
  let busy = false;
  let suggested;

  /** One action at a time: a second button must not be pressed while the first is on a slow link. */
  const action = (work) => async () => {
    if (busy) return;
    busy = true;
    element.ariaBusy = true;
    try {
      await work();
    } finally {
      busy = false;
      element.ariaBusy = null;
      reread();
    }
  };

  const teach = (choose) =>
    action(async () => {
      const annotation = await choose();
      if (!annotation) return;
      const { added } = await model.change("POST", `${path}/teach`, annotation);
      settle(`${added ? "Added to" : "It was already in"} ${describe(annotation)}.`);
    });
  const discard = action(() => model.change("DELETE", path).then(() => settle("Discarded.")));
  const undo = action(() => model.change("POST", `${path}/restore`).then(() => settle(null)));

  function settle(text) {
    done = text;
    show(text && [h("span", { role: "status" }, text), button("Undo", undo, { symbol: "undo" })]);
    (text ? outcome : choices).querySelector("button").focus({ preventScroll: true });
  }

  function show(content) {
    fill(outcome, content);
    choices.inert = Boolean(content);
    element.classList.toggle("settled", Boolean(content));
  }

  function suggest(name) {
    if (name === suggested) return;
    suggested = name;
    const annotation = { label: name !== null && model.label(name) };
    const it = teach(() => annotation);
    refill(likeliest, name !== null && button(`It is “${name}”`, it, { "data-key": "it" }));
  }

  function follow(frame) {
    if (frame) suggest(frame.suggestion);
    if (busy || (done && !frame)) return;
    done = null;
    show(!frame && h("span", "It is no longer waiting."));
  }

  const choices = h(
    "div.choices",
    h(
      "div.bar",
      h(`span.pill.${answer.status}`, capitalised(answer.status)),
      h("span.hint.grow", score(answer.score)),
      iconButton("trash", "Discard the frame", discard),
    ),
    likeliest,
    h(
      "div.halves",
      button(
        "Distractor",
        teach(() => DISTRACTOR),
      ),
      button(
        "Other…",
        teach(() => chooseAnnotation(model, "What is in the picture?")),
      ),
    ),
  );
  const picture = h("div.picture", h("img", { alt: "", src, title: moment(created_at) }));
  const element = h("div.review-frame", { role: "group", "aria-label": `Frame ${id}` }, picture, choices, outcome);
  suggest(suggestion);
  return { element, follow };
}
