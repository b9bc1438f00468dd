// Gathering views of the board, with the service's advice on what to show it next.

import { Problem } from "../api.js";
import { inConsoleWords } from "../store/wording.js";
import { confirm } from "../ui/dialogs.js";
import { fill, h, refill } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { whenStill } from "../ui/guards.js";
import { allValid, numberInput } from "../ui/number.js";
import { button, card, choice, field } from "../ui/parts.js";
import { repeat } from "../ui/timing.js";
import { MOUNTINGS, parsePose, parsePosition, poseInput, positionInput } from "./pose.js";

const SESSION = "calibration/session";
const BY_ITSELF_MS = 1500;
const FINISH_MS = 120_000;
const TITLES = { lens: "Measuring the lens", hand_eye: "Measuring hand-eye", touch: "Measuring hand-eye by touch" };
const HELP = {
  lens: "Hold the board still before the camera: near and far, tilted each way, and in every corner of the picture.",
  fixed: "Fix the board to the tool. Move the arm, let it stop, then enter its pose and take a view.",
  wrist: "Lay the board on the table. Move the arm, let it stop, then enter its pose and take a view.",
  touch: "Lay the board on the table and take a view. Then touch its numbered corners in turn with the tool's tip.",
};
const SCRIPTED = " Views that a script or the robot's controller adds show here too.";

/** Give the element, and `show(state)`. */
export function sessionCard({ kind, mounting, board }, { change, showResult }, signal) {
  const [tally, advice, refusal] = [
    h("span.hint"),
    h("p.guidance", { role: "status" }),
    h("p.refusal", { role: "status" }),
  ];
  const taken = h("div.chips.optional");
  const arm = (kind === "hand_eye" || (kind === "touch" && mounting === "wrist")) && poseInput();
  const tip = kind === "touch" && positionInput();
  const byItself = kind === "lens" && h("input", { type: "checkbox" });
  // The arm's motion can show that either was given wrongly. They are put right without new views.
  // A size that is sent counts as measured, and may go unchecked, so only one that was typed here is.
  let measured = null;
  const [square, mounted] = [
    numberInput({ value: board.square_mm, min: 2, max: 500, step: 0.1, onCommit: (value) => (measured = value) }),
    choice(MOUNTINGS, mounting),
  ];
  const settings = h(
    "details",
    { hidden: kind === "lens" },
    h("summary", "Settings"),
    h("div.stack.tight", field("A square's side, mm", square), field("The camera is", mounted)),
  );
  let state = null;

  /** A view that is of no use is part of the work, so the reason is shown in place. */
  async function attempt(work) {
    try {
      await work();
      fill(refusal);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      fill(refusal, error.message);
    }
  }

  // A pose is cleared once it is used: the next view with the same one would spoil the calibration.
  async function addView() {
    await change("POST", `${SESSION}/views`, { arm: arm ? parsePose(arm.input.value) : null });
    if (arm) arm.input.value = "";
  }

  async function addTouch() {
    await change("POST", `${SESSION}/touches`, {}, { json: { position: parsePosition(tip.input.value) } });
    tip.input.value = "";
  }

  async function finish() {
    if (byItself) byItself.checked = false;
    if (!allValid(settings)) return;
    const corrections = kind === "lens" ? {} : { square_mm: measured, mounting: mounted.value };
    showResult(await change("POST", `${SESSION}/finish`, corrections, { timeout: FINISH_MS }));
  }

  async function cancel() {
    const gathered = state.views.length + state.touches.length;
    const text = "What was gathered is dropped. The calibration that is stored stays as it is.";
    if (!gathered || (await confirm("Stop measuring?", text, "Stop"))) await change("DELETE", SESSION);
  }

  const redraw = whenStill(taken, () => {
    const chip =
      (noun) =>
      ({ number, mark }) => {
        const name = `Drop ${noun.toLowerCase()} ${number}`;
        async function drop() {
          if (!(await confirm(`${name}?`, "It would have to be taken again.", "Drop"))) return;
          await change("DELETE", `${SESSION}/views/${number}`);
          redraw(true);
        }
        const text = `${noun} ${number}${mark ? `: corner ${mark}` : ""}`;
        return button(text, drop, { symbol: "close", "aria-label": name, title: name, "data-key": name });
      };
    refill(taken, state.views.map(chip("View")), state.touches.map(chip("Touch")));
  });

  const take = button("Take a view", () => attempt(addView), { symbol: "camera" });
  const touch = tip && button("Add the touch", () => attempt(addTouch), { symbol: "plus" });
  const done = button("Finish", () => attempt(finish));
  for (const [entry, action] of [
    [arm, take],
    [tip, touch],
  ])
    entry.input?.addEventListener("keydown", ({ key }) => key === "Enter" && action.click());
  if (byItself) repeat(signal, BY_ITSELF_MS, () => byItself.checked && attempt(addView));

  function show(now) {
    state = now;
    fill(tally, count(state.views.length, "view"), tip && `, ${state.touches.length} touched`);
    const words = inConsoleWords(state.advice);
    if (advice.textContent !== words) fill(advice, words);
    done.disabled = !state.ready;
    done.classList.toggle("primary", state.ready);
    take.classList.toggle("primary", !state.ready && !(tip && state.views.length));
    redraw();
  }

  const element = card(
    [TITLES[kind], tally],
    h("p.hint", HELP[kind] ?? HELP[mounting], kind !== "lens" && SCRIPTED),
    arm.field,
    h("div.row", take, byItself && h("label.switch", byItself, "Take them automatically")),
    tip && [tip.field, h("div.row", touch)],
    advice,
    refusal,
    h("div.row.end", button("Cancel", cancel), done),
    taken,
    settings,
  );
  return { element, show };
}
