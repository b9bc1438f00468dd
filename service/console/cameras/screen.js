// Cameras: what ties a camera's pixels to the table and the robot, and measuring it with a printed board.

import { call, get } from "../api.js";
import { Viewer } from "../pictures/viewer.js";
import { fill, h, svg } from "../ui/dom.js";
import { card, emptyState, loading, reader } from "../ui/parts.js";
import { childOf } from "../ui/timing.js";
import { boardCard } from "./board.js";
import { calibrationCard } from "./calibration.js";
import { resultCard } from "./result.js";
import { sessionCard } from "./session.js";

const NONE = "Whoever starts the service adds its cameras. Each can then be calibrated here.";

export function camerasScreen(model, signal) {
  if (!model.cameras.length) return h("div.card", emptyState("camera", "This service has no camera", NONE));
  const viewer = new Viewer(model, signal);
  const [facts, side] = [h("p.hint"), h("div.stack")];
  const board = boardCard();
  let camera = null;
  let life = null;

  function open() {
    if (camera === (camera = viewer.camera)) return;
    life?.abort();
    life = childOf(signal);
    fill(side, workbench(model, viewer, board, life.signal));
    const state = () => model.cameras.find(({ name }) => name === camera);
    model.watch(
      life.signal,
      () => describe(state()),
      () => fill(facts, describe(state())),
    );
  }
  viewer.addEventListener("change", open);
  open();
  return h("div.try", card(["Camera", viewer.picker], viewer.element, facts), side);
}

function describe({ source, width, height, warnings = [] } = {}) {
  return [source, width && `${width}×${height}`, ...warnings].filter(Boolean).join(" · ");
}

/** One camera's calibration, or its open session. A script on the robot may be adding to that at the same time. */
function workbench(model, viewer, board, signal) {
  const { camera, stage } = viewer;
  const path = (route) => `v1/cameras/${camera}/${route}`;
  const [fault, result, main] = [h("div.optional", loading()), h("div.optional"), h("div.stack")];
  let session = null;
  let drawn = null;
  let outlines = [];

  const actions = {
    camera,
    /** Change something of the camera's, and show how it then stands. */
    async change(method, route, query, request) {
      const reply = await model.changing(() => call(method, path(route), query, request));
      await read();
      return reply;
    },
    showResult: (calibrated) => fill(result, calibrated && resultCard(calibrated, () => fill(result))),
  };

  const none = (error) => (error.code === "no_session" ? null : Promise.reject(error));
  const saved = (route) => get(path(route), {}, { signal });
  const read = reader(fault, () => Promise.all([saved("calibration"), saved("calibration/session").catch(none)]), show);

  function show([calibration, state]) {
    fill(fault);
    outlines = state?.views.map(({ outline }) => outline) ?? [];
    if (drawn !== (drawn = JSON.stringify(state?.settings ?? calibration))) {
      session?.life.abort();
      const life = childOf(signal);
      session = state && { life, ...sessionCard(state.settings, actions, life.signal) };
      fill(main, session?.element ?? [calibrationCard(calibration, board, actions), board.element]);
    }
    session?.show(state);
  }

  viewer.answerWith(async () => ({ show: () => fill(stage.overlay, boardsSeen(stage, outlines)) }));
  model.follow(signal, ["cameras"], read);
  return [fault, result, main];
}

/** Where the board has been, so that the user sees which parts of the picture still lack a view. */
function boardsSeen(stage, outlines) {
  const shape = (outline) =>
    svg(`g.${outline === outlines.at(-1) ? "good" : "info"}`, svg("polygon", { points: outline.join(" ") }));
  const mark = ([x, y], index) => stage.box([x, y, 0, 0], index + 1, { kind: "good" });
  return [stage.shapes(outlines.map(shape)), outlines.at(-1)?.map(mark)];
}
