// What the recognizer saw, and the taught pictures that lie nearest to it.

import { openImage } from "../pictures/details.js";
import { thumbnail } from "../pictures/examples.js";
import { fill, h } from "../ui/dom.js";
import { card } from "../ui/parts.js";

const NEAREST = 4;
const BLOCKY_BELOW = 100;

export function evidence(model) {
  const canvas = h("canvas", { role: "img", "aria-label": "What the recognizer saw" });
  const size = h("span.hint");
  const slots = Array.from({ length: NEAREST }, () => slot(model));
  const seen = h("div.exhibit.seen", h("span.picture", canvas), h("strong", "It saw"), size);
  const element = card(
    "What it saw, and the nearest examples",
    h(
      "div.evidence",
      seen,
      slots.map((one) => one.element),
    ),
  );
  element.hidden = true;

  function show(image, nearest) {
    const { width, height } = image;
    element.hidden = false;
    Object.assign(canvas, { width, height }).getContext("2d").drawImage(image, 0, 0);
    canvas.classList.toggle("blocky", width < BLOCKY_BELOW);
    image.close();
    fill(size, `${width}×${height}`);
    slots.forEach((one, rank) => one.show(nearest[rank]));
  }
  return { element, show };
}

/** A button that stays in place while its example changes, so that it can be clicked during live answers. */
function slot(model) {
  const [picture, name, distance] = [h("span.picture"), h("strong"), h("span.hint", { title: "Distance" })];
  let id = null;
  const element = h("button.exhibit", { type: "button", onclick: () => openImage(model, id) }, picture, name, distance);

  function show(example) {
    element.hidden = !example;
    if (!example) return;
    // A model that was imported without its pictures gives the id 0.
    if (example.id !== id) fill(picture, example.id > 0 && thumbnail(model, example.id));
    id = example.id;
    element.disabled = !id;
    name.textContent = example.label ?? "Distractor";
    distance.textContent = `${example.distance.toPrecision(2)} away`;
  }
  return { element, show };
}
