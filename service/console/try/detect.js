// Where is everything? Outlines and headings on the picture, and the list of the objects.

import { followSaved } from "../cameras/saved.js";
import { newScene } from "../pictures/scenes.js";
import { hueOf } from "../pictures/stage.js";
import { fill, h, svg } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { button, card, table } from "../ui/parts.js";
import { option } from "./options.js";
import { timing } from "./verdict.js";

const ARROW_HEAD = 0.3;
const HELP = "Wrong, or one missed? Make this a scene to learn from.";
const ARROWS = "An arrow shows the heading. It points right when the object lies as in its first example.";
const options = { unknown: false };

export function detecting(model, viewer, signal) {
  const { stage, camera } = viewer;
  const headline = h("div.verdict", h("span.hint", "Looking…"));
  const took = h("span.hint");
  const list = h("div.stack.tight.optional");
  const calibration = camera && followSaved(model, camera, "calibration", signal);
  let boxes = null;

  async function correct() {
    const found = boxes;
    await newScene(model, await viewer.frame.file(), found);
  }
  const correction = button("Correct the boxes", correct, { symbol: "pencil", disabled: true });
  // The list's length changes with every frame, so the button goes above it.
  const element = card(["Objects", took], headline, h("div.row", h("p.hint.grow", HELP), correction), list);

  async function ask(frame, signal) {
    const saved = camera && (await calibration()).table;
    const query = { ...options, table: saved && !saved.outdated ? camera : null };
    const answer = await model.post("v1/detect", query, { body: await frame.file(), signal });
    return { show: () => show(answer) };
  }

  function show(answer) {
    const { objects, version } = answer;
    const names = model.active?.labels ?? [];
    const look = ({ label }) => (label === null ? { kind: "unknown" } : { kind: "coloured", hue: hueOf(label, names) });
    boxes = objects.map(({ label, box }) => ({ label: label === null ? null : model.label(label, version), box }));
    correction.disabled = false;
    fill(took, timing(answer));
    const untaught = objects.filter(({ label }) => label === null).length;
    const taught = objects.length - untaught;
    fill(
      headline,
      taught ? h("strong", count(taught, "object")) : h("strong.unsure", "nothing found"),
      untaught > 0 && h("span.pill.unknown", `${untaught} untaught`),
    );
    const tag = (one) => (one.label === null ? "untaught" : `${one.label} ${score(one.score)}`);
    const box = (one) => stage.box(one.box, tag(one), { ...look(one), kind: look(one).kind + frameOf(one) });
    fill(stage.overlay, stage.shapes(objects.map((one) => marks(one, look(one)))), objects.map(box));
    const arrows = objects.some(({ heading }) => heading != null);
    fill(list, objects.length > 0 && listing(objects, look), arrows && h("p.hint", ARROWS));
  }

  return { element, ask, switches: option("Also show untaught things", options, "unknown", viewer) };
}

/** An outline takes the place of the box's own frame. */
const frameOf = ({ outline }) => (outline.length ? ".outlined" : "");

/** The outline and the centre, with an arrow for the heading, or else a line along the long axis. */
function marks({ outline, center: [x, y], angle, heading, length, box }, { kind, hue }) {
  const reach = (length ?? Math.max(box[2], box[3])) / 2;
  const head = ARROW_HEAD * reach;
  const turned = (degrees, d) => svg("path", { d, transform: `translate(${x} ${y}) rotate(${-degrees})` });
  return svg(
    `g.${kind}`,
    { style: { "--hue": hue } },
    outline.length > 0 && svg("polygon", { points: outline.join(" ") }),
    heading != null
      ? turned(heading, `M0 0H${reach}m${-head} ${-head / 2}L${reach} 0l${-head} ${head / 2}`)
      : angle != null && turned(angle, `M${-reach / 2} 0H${reach / 2}`),
    svg("path.point", { d: `M${x} ${y}h0` }),
  );
}

function listing(objects, look) {
  // Where a lens's distortion turns back, an object has no place on the table.
  const onTable = objects.find((one) => one.table)?.table;
  const degrees = (value, whole) => (value == null ? "–" : `${Math.round(value) % whole}°`);
  const place = (one) =>
    onTable ? one.table && [one.table.x, one.table.y].map(fewDigits) : one.center.map(Math.round);
  const row = (one) => [
    [
      h(`span.swatch.${one.label === null ? "untaught" : "coloured"}`, { style: { "--hue": look(one).hue } }),
      nameOf(one),
    ],
    score(one.score),
    place(one)?.join(", ") ?? "–",
    degrees(one.angle, 180),
    degrees(one.heading, 360),
  ];
  return table(
    ["Object", "Score", onTable ? `Table, ${onTable.units}` : "Centre", "Angle", "Heading"],
    objects.map(row),
  );
}

const nameOf = ({ label }) => label ?? h("span.hint", "untaught");
const fewDigits = (value) => +value.toFixed(Math.abs(value) < 10 ? 3 : 0);
