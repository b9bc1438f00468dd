// The camera, with the button that records examples for as long as it is held.

import { describe, DISTRACTOR, takeBack, taughtAs } from "../pictures/examples.js";
import { newScene } from "../pictures/scenes.js";
import { Viewer } from "../pictures/viewer.js";
import { fill, h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { button, card, field } from "../ui/parts.js";
import { sleep } from "../ui/timing.js";
import { toast } from "../ui/toasts.js";
import { chosen, KINDS } from "./chosen.js";

const PICTURE_MS = 250;
const HOLD_KEYS = [" ", "Enter"];
const WHILE_OFF = "Record with this device's webcam, or start the service with --camera NAME=SOURCE.";

export function recorder(model, signal) {
  const viewer = new Viewer(model, signal, WHILE_OFF);
  const subject = subjectPicker(model, signal, render);
  const caption = h("span");
  const hint = h("p.hint");
  const hold = h("button.primary.record", { type: "button" }, h("span.dot"), caption);
  const capture = button("Capture a scene", async () => newScene(model, await viewer.frame.file()), {
    kind: "primary.record",
    symbol: "boxes",
  });
  let held = false;
  let taken = null;

  /** Give the query that a recorded picture is added with, or null while that is not settled. */
  function annotation() {
    const { kind, label } = chosen(model) ?? {};
    if (!kind) return null;
    if (KINDS[kind]?.labelled) return subject.annotation() && taughtAs(kind, subject.annotation());
    return label ? { label: model.label(label) } : DISTRACTOR;
  }

  function render() {
    const choice = chosen(model);
    const scenes = choice?.kind === "scene";
    hold.hidden = scenes;
    capture.hidden = !scenes;
    hold.disabled = capture.disabled = !annotation() || !viewer.frame;
    viewer.element.classList.toggle("recording", Boolean(taken));
    hold.classList.toggle("recording", Boolean(taken));
    fill(caption, taken ? `Recording… ${taken.length}` : "Hold to record");
    if (!choice) fill(hint, "Name an object first.");
    else if (scenes) fill(hint, "Lay out several objects, capture them, then draw their boxes.");
    else if (choice.kind === "background")
      fill(hint, "Show the camera what it will see when no taught object is there.");
    else if (choice.label)
      fill(hint, `Fill the frame with “${choice.label}” and turn it slowly while you hold the button.`);
    else fill(hint, annotation() ? `The pictures go to ${describe(annotation())}.` : "Choose what the camera shows.");
  }

  async function takeOne(query) {
    const { camera, frame } = viewer;
    // The service keeps the sharpest frame of the stretch, with the very pixels that a robot will get.
    if (camera) return model.call("POST", "v1/images", { ...query, camera, seconds: PICTURE_MS / 1000 });
    const sending = model.call("POST", "v1/images", query, { files: [await frame.file()] });
    return (await Promise.all([sending, sleep(PICTURE_MS)]))[0];
  }

  async function record(byMouse) {
    if (hold.disabled || taken) return;
    const query = annotation();
    const ids = (taken = []);
    const added = () => `Added ${count(ids.length, "picture")} to ${describe(query)}.`;
    const undo = () => takeBack(model, ids);
    try {
      do {
        render();
        ids.push(...(await takeOne(query)).ids);
        model.refresh();
      } while (held && viewer.frame && !signal.aborted);
    } catch (error) {
      if (!ids.length) throw error;
      return toast(`${added()} Then the recording failed. ${error.message}`, undo, { failed: true });
    } finally {
      taken = null;
      render();
    }
    if (!ids.length) return toast("Nothing new was recorded: the picture has not changed.");
    toast(added(), undo);
    if (byMouse && model.objectNames.length === 1) document.getElementById("new-object")?.focus();
  }

  hold.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    hold.setPointerCapture(event.pointerId);
    held = true;
    record(event.pointerType === "mouse");
  });
  hold.addEventListener("keydown", (event) => {
    if (!HOLD_KEYS.includes(event.key)) return;
    event.preventDefault();
    held = true;
    if (!event.repeat) record();
  });
  for (const type of ["lostpointercapture", "pointerup", "keyup", "blur"])
    hold.addEventListener(type, () => (held = false));
  // A screen reader or a switch sends only a click, which takes one picture.
  hold.addEventListener("click", (event) => event.detail || record());
  hold.addEventListener("contextmenu", (event) => event.preventDefault());

  viewer.addEventListener("change", render);
  model.watch(signal, () => [chosen(model), model.objectNames], render);
  const element = card(["Camera", viewer.picker], viewer.element, subject.element, hold, capture, hint);
  element.classList.add("recorder");
  model.watch(
    signal,
    () => model.holds_vectors,
    () => (element.hidden = model.holds_vectors),
  );
  return element;
}

/** What the camera shows, for the kinds of picture that belong to some object. It starts with no choice. */
function subjectPicker(model, signal, onchange) {
  const list = h("select", { onchange });
  const element = field("The camera shows", list);
  let annotations = [];
  const annotation = () => annotations[list.selectedIndex];
  const kind = () => KINDS[chosen(model)?.kind] ?? {};
  model.watch(
    signal,
    () => [kind(), model.objectNames],
    () => {
      const before = annotation() && describe(annotation());
      const { labelled, unlabelled } = kind();
      const objects = model.objectNames.map((name) => ({ label: model.label(name) }));
      annotations = [null, ...objects, ...(unlabelled ? [DISTRACTOR] : [])];
      fill(
        list,
        annotations.map((one) => h("option", one ? (one.label?.name ?? unlabelled) : "Choose…")),
      );
      list.selectedIndex = Math.max(
        0,
        annotations.findIndex((one) => one && describe(one) === before),
      );
      element.hidden = !labelled;
    },
  );
  return { element, annotation };
}
