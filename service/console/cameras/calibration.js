// What is stored for a camera: its lens, its table and its place on the robot. Each is measured from here.

import { inConsoleWords } from "../store/wording.js";
import { confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { button, card, choice, field, iconButton } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { MOUNTINGS, parsePose, poseInput } from "./pose.js";

const METHODS = { hand_eye: "Moving the arm to about 20 poses", touch: "Touching the board's corners with the tool" };
const LOSS = "Robots get no answer that needs it until it is measured again.";
const digits = (value) => +value.toPrecision(2);

const PARTS = [
  {
    title: "Lens",
    route: "lens",
    stored: ({ lens }) => lens,
    purpose: "Turns pixels into directions. Picks need it.",
    facts: ({ intrinsics: { fx, size }, error_px }) => [
      `Focal length ${Math.round(fx)} px at ${size.join("×")}.`,
      error_px != null && ` Error ${digits(error_px)} px.`,
    ],
    measure: (calibration, board, { change }) => open(change, { kind: "lens", board }),
  },
  {
    title: "Table",
    route: "table",
    purpose: "Gives objects a place on the table. It takes one picture of the board, once the lens is known.",
    stored: ({ table, hand_eye }) => (hand_eye?.table ? { outdated: hand_eye.outdated, plane: hand_eye } : table),
    facts: ({ plane, points, errors, units }) =>
      plane
        ? "Its plane is known in the robot's base frame."
        : `From ${count(points.length, "point")}. The worst is ${digits(Math.max(...errors))} ${units} off.`,
    measure: measureTable,
  },
  {
    title: "Hand-eye",
    route: "hand-eye",
    stored: ({ hand_eye }) => hand_eye,
    purpose: "Puts picks in the robot's base frame. It measures the lens too, if need be.",
    facts: ({ mounting, error_mm, error_deg, worst_mm }) => [
      `${MOUNTINGS[mounting]}.`,
      error_mm != null && ` Error ${digits(error_mm)} mm`,
      error_mm != null && [error_deg != null && ` and ${digits(error_deg)}°`, `, at worst ${digits(worst_mm)} mm.`],
    ],
    measure: measureHandEye,
  },
  {
    title: "Landmarks",
    route: "landmarks",
    needed: ({ table, hand_eye }) => table || hand_eye?.mounting === "fixed",
    stored: ({ landmarks }) => landmarks.hand_eye ?? landmarks.table,
    purpose: "They let the service notice that the camera has been knocked.",
    loss: "A knock to the camera will not be noticed.",
    facts: () => "If all that the camera sees shifts, robots get no positions until it is back or measured again.",
    measure: measureLandmarks,
  },
];

export function calibrationCard(calibration, board, actions) {
  function row({ title, route, stored, purpose, loss = LOSS, facts, measure }) {
    const saved = stored(calibration);
    async function start() {
      const measured = board.read();
      if (!measured) return;
      actions.showResult(null);
      await measure(calibration, measured, actions);
    }
    const noun = route === "landmarks" ? route : `${title.toLowerCase()} calibration`;
    async function forget() {
      if (!(await confirm(`Forget the ${noun} of “${actions.camera}”?`, loss, "Forget"))) return;
      await actions.change("DELETE", route);
      actions.showResult(null);
      toast(`Forgot the ${noun}.`);
    }
    const [kind, state] = !saved
      ? ["unknown", "Not measured"]
      : saved.outdated
        ? ["bad", "Outdated"]
        : ["good", "In use"];
    // A wrist camera's table is part of its hand-eye calibration.
    const separate = saved && saved.plane?.mounting !== "wrist";
    return h(
      "div.part",
      { role: "group", "aria-label": title },
      h(
        "div.row",
        h("h3", title),
        h(`span.pill.${kind}`, state),
        h("span.grow"),
        separate && iconButton("trash", "Forget", forget),
        button("Measure", start),
      ),
      h("p.hint", !saved ? purpose : saved.outdated ? inConsoleWords(saved.outdated) : facts(saved)),
    );
  }
  return card("Calibration", PARTS.filter(({ needed }) => !needed || needed(calibration)).map(row));
}

const open = (change, json) => change("POST", "calibration/session", {}, { json });

/** A form in a dialog, which stays open if `send()` throws. */
function ask(title, action, fields, send) {
  return dialog(title, (close) => {
    const go = button(action, async () => close(await send()), { kind: "primary" });
    const onsubmit = (event) => (event.preventDefault(), go.click());
    return h("form.stack", { onsubmit }, fields, h("div.row.end", button("Cancel", close), go));
  });
}

function measureTable({ hand_eye }, board, { change, showResult }) {
  const arm = hand_eye?.mounting === "wrist" && poseInput();
  const help = h("p", "Lay the board flat on the table, wholly in view. The camera then takes one picture of it.");
  return ask("Measure the table", "Take the picture", [help, arm.field], async () =>
    showResult(await change("POST", "table/board", { ...board, arm: arm ? parsePose(arm.input.value) : null })),
  );
}

function measureLandmarks(calibration, board, { change }) {
  const help = h("p", "Only if the camera is where it was when it was calibrated. Take the board and any tray away.");
  return ask("Take new landmarks", "Take the picture", help, () => change("POST", "landmarks"));
}

function measureHandEye({ hand_eye }, board, { change }) {
  const [mounting, kind] = [choice(MOUNTINGS, hand_eye?.mounting ?? "fixed"), choice(METHODS, "hand_eye")];
  const fields = [field("The camera is", mounting), field("Measure by", kind)];
  return ask("Measure hand-eye", "Start", fields, () =>
    open(change, { kind: kind.value, mounting: mounting.value, board }),
  );
}
