// Try: ask the model about a live camera or a picture, and correct it.

import { Viewer } from "../pictures/viewer.js";
import { state, watch } from "../state.js";
import { untrained } from "../train/job.js";
import { fill, h, refill } from "../ui/dom.js";
import { acceptDrops } from "../ui/drop.js";
import { button, emptyState, fileButton, notice, segments } from "../ui/parts.js";
import { childOf, repeat, sleep } from "../ui/timing.js";
import { classifying } from "./classify.js";
import { detecting } from "./detect.js";
import { regions } from "./regions.js";

/** A task gives `{element, ask}`. `ask(file)` gives a function that shows the answer. */
const TASKS = { classify: classifying, detect: detecting, regions };
const TITLES = Object.entries({ classify: "Classify", detect: "Detect", regions: "Regions" });
const ASK_MS = 150;
const AFTER_FAULT_MS = 2000;
const WHILE_OFF = "Drop or paste a picture here, or use this device's webcam.";
let chosenTask = "classify";

export function tryScreen(signal) {
  const element = h("div");
  let shown = null;
  watch(
    signal,
    () => state.model.version !== null,
    () => {
      shown?.abort();
      shown = childOf(signal);
      fill(element, state.model.version ? bench(shown.signal) : untrained("Once it is, its live answers show here."));
    },
  );
  return element;
}

function bench(signal) {
  const viewer = new Viewer(signal, WHILE_OFF);
  const answers = h("div.stack.answers");
  const pause = h("div.row");
  let asking = null;
  /** What the answer on show was about. A still picture is asked about again only for a new version. */
  let answered = null;

  function restart() {
    asking?.abort();
    const mine = (asking = childOf(signal)).signal;
    showPause();
    fill(viewer.stage.overlay);
    answered = null;
    if (!viewer.frame)
      return fill(
        answers,
        h(
          "div.card",
          emptyState("try", "No picture yet", "The answer shows here as soon as there is a picture to look at."),
        ),
      );
    const task = TASKS[chosenTask](viewer, mine, () => (answered = null));
    const fault = h("div.optional");
    fill(answers, fault, task.element);
    repeat(mine, ASK_MS, async () => {
      const { frame } = viewer;
      const { version } = state.model;
      if (document.querySelector("dialog")) return;
      if (answered?.frame === frame && answered.version === version) return;
      answered = { frame, version };
      try {
        const show = await task.ask(await frame.file());
        if (mine.aborted) return;
        show();
        fill(fault);
        task.element.hidden = false;
      } catch (error) {
        if (mine.aborted) return;
        // An old answer beside a new picture would be a wrong one.
        task.element.hidden = true;
        fill(viewer.stage.overlay);
        fill(fault, notice("bad", error.message, button("Try again", restart)));
        await sleep(AFTER_FAULT_MS);
      }
    });
  }

  function showPause() {
    function toggle() {
      viewer.paused = !viewer.paused;
      showPause();
    }
    const options = { symbol: viewer.paused ? "play" : "pause", "data-key": "pause" };
    refill(pause, viewer.isLive && viewer.frame && button(viewer.paused ? "Resume" : "Pause", toggle, options));
  }

  function chooseTask(task) {
    chosenTask = task;
    restart();
  }

  viewer.addEventListener("change", restart);
  restart();
  const open = fileButton("Open a picture", {}, ([file]) => viewer.showFile(file), { symbol: "upload" });
  const picture = h(
    "section.card.stack",
    { "aria-label": "Picture" },
    h("div.bar", segments("Question", TITLES, chosenTask, chooseTask), viewer.picker),
    viewer.element,
    h("div.row", pause, open, h("span.hint.wide-only", "or drop or paste one")),
  );
  const element = h("div.try", picture, answers);
  acceptDrops(element, signal, ([first]) => first && viewer.showFile(first.file));
  return element;
}
