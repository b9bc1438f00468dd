// A camera's named regions, such as the slots of a rack: drawing them, and the answer for each.

import { call, form, get, post, Problem } from "../api.js";
import { editBoxes } from "../pictures/box-editor.js";
import { addExample, chooseMeaning } from "../pictures/examples.js";
import { Stage } from "../pictures/stage.js";
import { ofModel } from "../state.js";
import { fill, h } from "../ui/dom.js";
import { count, score } from "../ui/format.js";
import { button, card, emptyState, loading, notice, table } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { timing, verdict } from "./verdict.js";

const HELP =
  "Drag a box over each place where an object may be, and name it. A robot then classifies them all in one request.";
const NO_CAMERA =
  "Choose one of the service's cameras as the source. You add one with robosight serve --camera NAME=SOURCE.";

/** `askAgain()` has a still picture answered anew. */
export function regions(viewer, signal, askAgain) {
  const { camera, stage } = viewer;
  if (!camera) {
    return {
      element: h("div.card", emptyState("boxes", "Regions belong to a camera", NO_CAMERA)),
      ask: async () => () => {},
    };
  }
  const path = `v1/cameras/${camera}/regions`;
  const took = h("span.hint");
  const body = h("div.stack", loading());
  let saved = null;
  let rows = null;
  let latest = null;

  async function edit() {
    const drawnOn = new Stage();
    drawnOn.draw(stage.canvas, stage.width, stage.height);
    async function save(boxes) {
      const named = Object.fromEntries(boxes.map(({ label, box }) => [label, box]));
      if (Object.keys(named).length < boxes.length) {
        throw new Problem({ detail: "Two regions have the same name. Give each its own." });
      }
      const json = { regions: named, size: [drawnOn.width, drawnOn.height] };
      saved = await call("PUT", path, {}, { json, ifMatch: saved.etag });
      askAgain();
      toast(`Saved ${count(boxes.length, "region")} for “${camera}”.`);
    }
    saved = await get(path);
    const boxes = Object.entries(saved.regions).map(([label, box]) => ({ label, box }));
    await editBoxes({ title: `Regions of “${camera}”`, help: HELP, stage: drawnOn, boxes, nameNext, save });
  }

  async function teach(name, box) {
    const file = latest;
    const meaning = await chooseMeaning(`What is in “${name}”?`);
    if (meaning) await addExample(file, meaning, box);
  }

  /** The rows are made once for a set of regions, so that their buttons can be clicked during live answers. */
  function layOut(fits) {
    const entries = Object.entries(saved.regions);
    const cells = new Map(entries.map(([name]) => [name, h("div.verdict.small")]));
    rows = { saved, fits, cells };
    const draw = button(entries.length ? "Edit the regions" : "Draw regions", edit, {
      symbol: "pencil",
      kind: entries.length ? null : "primary",
    });
    if (!entries.length)
      return fill(
        body,
        emptyState(
          "boxes",
          "No regions yet",
          "A region is a fixed part of this camera's picture, such as a slot in a rack.",
          draw,
        ),
      );
    if (!fits)
      return fill(
        body,
        notice(
          "warn",
          `The regions were drawn on a frame of ${saved.size.join("×")}, and the camera now gives ${stage.width}×${stage.height}.`,
        ),
        draw,
      );
    const row = ([name, box]) => [
      name,
      cells.get(name),
      button("Teach as…", () => teach(name, box), { kind: "plain" }),
    ];
    fill(body, table(["Region", "Answer", h("span.unseen", "Correction")], entries.map(row)), h("div.row", draw));
  }

  async function ask(file) {
    const asked = (saved ??= await get(path, {}, { signal }));
    const fits = String(asked.size) === String([stage.width, stage.height]);
    const some = fits && Object.keys(asked.regions).length > 0;
    const batch =
      some &&
      (await post("v1/classify/batch", ofModel({ top: 1 }), { body: form([file], { boxes: asked.regions }), signal }));
    return () => {
      if (asked !== saved) return;
      if (rows?.saved !== saved || rows.fits !== fits) layOut(fits);
      latest = file;
      const results = batch ? batch.results : [];
      fill(took, batch && timing(batch));
      for (const result of results) fill(rows.cells.get(result.name), verdict(result));
      const text = ({ name, label, status, score: value }) =>
        `${name}: ${label === null ? status : `${label} ${score(value)}`}`;
      fill(
        stage.overlay,
        results.map((result) => stage.box(result.box, text(result), { kind: `${result.status}.region` })),
      );
    };
  }

  return { element: card(["Regions", took], body), ask };
}

function nameNext(boxes) {
  let number = boxes.length + 1;
  while (boxes.some(({ label }) => label === `slot ${number}`)) number++;
  return `slot ${number}`;
}
