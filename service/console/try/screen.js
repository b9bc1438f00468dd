// Try: ask the model about a live camera or a picture, and correct it.

import { Problem } from "../api.js";
import { Viewer } from "../pictures/viewer.js";
import { untrained } from "../train/job.js";
import { driftWarning } from "../tune/drift.js";
import { fill, h, refill } from "../ui/dom.js";
import { acceptDrops } from "../ui/drop.js";
import { button, emptyState, fileButton, notice, segments } from "../ui/parts.js";
import { childOf } from "../ui/timing.js";
import { classifying } from "./classify.js";
import { detecting } from "./detect.js";
import { inspecting } from "./inspect.js";
import { picking } from "./pick.js";
import { regions } from "./regions.js";

/**
 * `start(model, viewer, signal)` gives `{element, controls, switches, ask}`, where `ask` is as `Viewer.answerWith` takes it.
 * While there is no answer, `element` is hidden. The `controls` above it and the `switches` below the picture stay.
 */
const TASKS = new Map([
  ["classify", { title: "Classify", start: classifying }],
  ["detect", { title: "Detect", start: detecting }],
  ["inspect", { title: "Inspect", start: inspecting, offered: (model) => model.inspects }],
  ["regions", { title: "Regions", start: regions, needsNoVersion: true }],
  ["pick", { title: "Pick", start: picking, offered: (model) => model.cameras.length > 0 && model.can_detect }],
]);
const AFTER_FAULT_MS = 2000;
const WHILE_OFF = "Drop or paste a picture here, or use this device's webcam.";
const UNTRAINED = "Once it is, its live answers show here.";
const NO_PICTURE = "The answer shows here as soon as there is a picture to look at.";
const VECTORS = "It takes lists of numbers and not pictures, so a program asks it. The Use screen shows how.";
let preferred = null;

export function tryScreen(model, signal) {
  const element = h("div");
  // A camera's regions are drawn before anything is taught in them.
  const usable = () => Boolean(model.version || model.cameras.length);
  let shown = null;
  model.watch(
    signal,
    () => [usable(), model.holds_vectors],
    () => {
      shown?.abort();
      shown = childOf(signal);
      if (model.holds_vectors) fill(element, h("div.card", emptyState("use", "This is a model of vectors", VECTORS)));
      else fill(element, usable() ? bench(model, shown.signal) : untrained(model, UNTRAINED));
    },
  );
  return element;
}

function bench(model, signal) {
  const viewer = new Viewer(model, signal, WHILE_OFF);
  const [questions, pause, answers] = [h("div"), h("div.row"), h("div.stack.answers")];
  const switches = h("div.row.switches.grow.end");
  const offered = () => [...TASKS].filter(([, task]) => !task.offered || task.offered(model));
  const usual = () => (model.inspects ? "inspect" : "classify");
  const chosen = () => (offered().some(([name]) => name === preferred) ? preferred : usual());
  let life = null;

  function restart() {
    life?.abort();
    life = childOf(signal);
    showPause();
    const { start, needsNoVersion } = TASKS.get(chosen());
    let task;
    if (!model.version && !needsNoVersion) task = { element: untrained(model, UNTRAINED) };
    else if (!viewer.frame) task = { element: h("div.card", emptyState("try", "No picture yet", NO_PICTURE)) };
    else task = start(model, viewer, life.signal);
    const fault = h("div.optional");
    fill(switches, task.switches);
    fill(answers, task.controls, fault, task.element);
    viewer.answerWith(task.ask ? tellingFaults(task, fault, viewer) : null);
  }

  function showPause() {
    const options = { symbol: viewer.paused ? "play" : "pause", kind: viewer.paused && "primary", "data-key": "pause" };
    const toggle = button(viewer.paused ? "Resume" : "Pause", () => viewer.pause(!viewer.paused), options);
    refill(pause, viewer.isLive && viewer.frame && toggle);
  }

  function choose(name) {
    preferred = name;
    restart();
  }

  viewer.addEventListener("change", restart);
  viewer.addEventListener("pause", showPause);
  const titles = () => offered().map(([name, { title }]) => [name, title]);
  model.watch(
    signal,
    () => [titles(), Boolean(model.version)],
    () => {
      refill(questions, segments("Question", titles(), chosen(), choose));
      restart();
    },
  );
  model.follow(signal, ["active", "thresholds", "cameras"], () => viewer.askAgain());
  const open = fileButton("Open a picture", {}, ([file]) => viewer.showFile(file), { symbol: "upload" });
  const picture = h(
    "section.card.stack",
    { "aria-label": "Picture" },
    h("div.bar", questions, viewer.picker),
    viewer.element,
    h("div.row", pause, open, h("span.hint.wide-only", "or drop or paste one"), switches),
    driftWarning(model, viewer, signal),
  );
  const element = h("div.try", picture, answers);
  acceptDrops(element, signal, ([first]) => first && viewer.showFile(first.file));
  return element;
}

/** A frame that gets no answer is shown with the reason, and never beside an older frame's answer. */
function tellingFaults(task, fault, viewer) {
  let failure = null;
  let retryAt = 0;

  function show(message) {
    task.element.hidden = Boolean(message);
    if (fault.textContent !== (message ?? "")) fill(fault, message && notice("bad", message));
    if (message) viewer.askAgain();
  }

  return async function ask(frame, signal) {
    try {
      if (performance.now() >= retryAt) {
        const answer = await task.ask(frame, signal);
        return { ...answer, show: () => (show(null), answer.show()) };
      }
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      failure = error.message;
      retryAt = performance.now() + AFTER_FAULT_MS;
    }
    return { show: () => show(failure) };
  };
}
