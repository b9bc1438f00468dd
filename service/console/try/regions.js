// A camera's named regions, such as the slots of a rack: drawing them, and the answer for each.

import { call, Problem } from "../api.js";
import { followSaved } from "../cameras/saved.js";
import { editBoxes } from "../pictures/box-editor.js";
import { chooseAnnotation } from "../pictures/examples.js";
import { Stage } from "../pictures/stage.js";
import { fill, h, refill } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { button, card, emptyState, loading, notice, table } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { teachShown } from "./correct.js";
import { timing, verdict } from "./verdict.js";

const HELP =
  "Drag a box over each place where an object may be, and name it. A robot then classifies them all in one request.";
const NO_CAMERA = "Choose one of the service's cameras as the source. Whoever starts the service can add one.";
const NO_REGIONS = "A region is a fixed part of this camera's picture, such as a slot in a rack.";
const UNTRAINED = "Teach what each region holds, then train, and their answers show here.";

export function regions(model, viewer, signal) {
  const { camera, stage } = viewer;
  if (!camera) return { element: h("div.card", emptyState("boxes", "Regions belong to a camera", NO_CAMERA)) };
  const read = followSaved(model, camera, "regions", signal);
  const took = h("span.hint");
  const body = h("div.stack.slots", loading());
  let laidOut = null;
  let cells = null;

  function teach(name, box) {
    return teachShown(model, viewer, () => chooseAnnotation(model, `What is in “${name}”?`), { box });
  }

  /** The rows are made once for a set of regions, so that their buttons can be clicked during live answers. */
  function layOut(saved, misfit) {
    const entries = Object.entries(saved.regions);
    cells = new Map(entries.map(([name]) => [name, h("div.verdict.small", h("span.hint", "–"))]));
    const draw = button(entries.length ? "Edit the regions" : "Draw regions", () => edit(model, viewer, saved), {
      symbol: "pencil",
      kind: entries.length ? null : "primary",
      "data-key": "draw",
    });
    if (!entries.length) return refill(body, emptyState("boxes", "No regions yet", NO_REGIONS, draw));
    if (misfit) return refill(body, notice("warn", misfit), draw);
    const row = ([name, box]) => [
      name,
      cells.get(name),
      button("Teach as…", () => teach(name, box), { kind: "plain" }),
    ];
    refill(
      body,
      table(["Region", "Answer", h("span.unseen", "Correction")], entries.map(row)),
      !model.version && h("p.hint", UNTRAINED),
      h("div.row", draw),
    );
  }

  async function ask(frame, signal) {
    const saved = await read();
    const misfit = misfitOf(saved, frame);
    const boxes = misfit ? [] : Object.entries(saved.regions);
    const request = async () => ({ files: [await frame.file()], fields: { boxes: saved.regions }, signal });
    const batch = boxes.length && model.version && (await model.post("v1/classify/batch", { top: 1 }, await request()));

    function show() {
      if (laidOut !== (laidOut = JSON.stringify([saved.etag, misfit]))) layOut(saved, misfit);
      fill(took, batch ? timing(batch) : null);
      const named = ([name, box]) => stage.box(box, name, { kind: "unknown.region" });
      if (!batch) return fill(stage.overlay, boxes.map(named));
      for (const result of batch.results) fill(cells.get(result.name), verdict(result));
      const text = ({ name, label, status, score: value }) =>
        `${name}: ${label === null ? status : `${label} ${score(value)}`}`;
      fill(
        stage.overlay,
        batch.results.map((result) => stage.box(result.box, text(result), { kind: `${result.status}.region` })),
      );
    }
    return { show };
  }

  return { element: card(["Regions", took], body), ask };
}

/** Say why saved regions do not fit the camera's frames, if they do not. */
function misfitOf({ regions: boxes, size, outdated }, { width, height }) {
  if (!Object.keys(boxes).length) return null;
  if (size && String(size) !== String([width, height]))
    return `The regions were drawn on a frame of ${size.join("×")}, and the camera now gives ${width}×${height}.`;
  return outdated ?? null;
}

function edit(model, { camera, frame }, saved) {
  const path = `v1/cameras/${camera}/regions`;
  const stage = new Stage();
  stage.draw(frame.image, frame.width, frame.height);
  const put = (json, ifMatch) => model.changing(() => call("PUT", path, {}, { json, ifMatch }));

  async function save(boxes) {
    const drawn = new Map(boxes.map(({ label, box }) => [String(label), box]));
    if (drawn.size < boxes.length) throw new Problem({ detail: "Two regions have the same name. Give each its own." });
    const now = await call("GET", path);
    const kept = Object.fromEntries(merged(saved.regions, drawn, now.regions));
    const stored = await put({ regions: kept, size: [frame.width, frame.height] }, now.etag);
    const others = now.etag === saved.etag ? "" : " What was changed elsewhere meanwhile is kept.";
    toast(`Saved ${count(Object.keys(kept).length, "region")} for “${camera}”.${others}`, () => put(now, stored.etag));
  }
  const boxes = Object.entries(saved.regions).map(([label, box]) => ({ label, box }));
  return editBoxes({ title: `Regions of “${camera}”`, help: HELP, stage, boxes, nameNext, save });
}

/** Lay the user's changes over what is saved now, so that neither their work nor another's is lost. */
function merged(openedWith, drawn, savedNow) {
  const [before, result] = [openedWith, savedNow].map((boxes) => new Map(Object.entries(boxes)));
  for (const name of before.keys()) if (!drawn.has(name)) result.delete(name);
  for (const [name, box] of drawn) if (String(box) !== String(before.get(name))) result.set(name, box);
  return result;
}

function nameNext(boxes) {
  let number = boxes.length + 1;
  while (boxes.some(({ label }) => label === `slot ${number}`)) number++;
  return `slot ${number}`;
}
