// Where is everything? Boxes on the picture, and the list of them.

import { post } from "../api.js";
import { newScene } from "../pictures/scenes.js";
import { hueOf } from "../pictures/stage.js";
import { objectNames, ofModel } from "../state.js";
import { fill, h } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { button, card, table } from "../ui/parts.js";
import { timing } from "./verdict.js";

export function detecting({ stage }, signal) {
  const headline = h("div.verdict", h("span.hint", "Looking…"));
  const took = h("span.hint");
  const list = h("div.optional");
  let latest = null;
  const correct = button("Correct the boxes", () => newScene(latest.file, latest.objects), {
    symbol: "pencil",
    disabled: true,
  });
  const element = h(
    "div.stack",
    card(
      "Wrong, or one missed?",
      h("p.hint", "Put the boxes right, and this picture becomes a scene to learn from."),
      h("div.row", correct),
    ),
  );
  element.prepend(card(["Objects", took], headline, list));

  async function ask(file) {
    const answer = await post("v1/detect", ofModel(), { body: file, signal });
    return () => show(file, answer);
  }

  function show(file, answer) {
    const { objects } = answer;
    const names = objectNames();
    latest = { file, objects };
    correct.disabled = false;
    fill(took, timing(answer));
    fill(headline, objects.length ? h("strong", count(objects.length, "object")) : h("strong.unsure", "nothing found"));
    fill(
      stage.overlay,
      objects.map(({ label, box, score: value }) =>
        stage.box(box, `${label} ${score(value)}`, { hue: hueOf(label, names) }),
      ),
    );
    const row = ({ label, score: value, center, angle }) => [
      [h("span.swatch", { style: { "--hue": hueOf(label, names) } }), label],
      score(value),
      center.map(Math.round).join(", "),
      angle == null ? "–" : `${Math.round(angle) % 180}°`,
    ];
    fill(list, objects.length > 0 && table(["Object", "Score", "Centre", "Angle"], objects.map(row)));
  }

  return { element, ask };
}
