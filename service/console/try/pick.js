// How can the arm take it? Each pick's fingers or cup on the picture, and why the other parts have none.

import { parsePose, poseInput } from "../cameras/pose.js";
import { followSaved } from "../cameras/saved.js";
import { bitmapOf } from "../pictures/stage.js";
import { fill, h, svg } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { numberInput } from "../ui/number.js";
import { card, emptyState, field, notice, segments, table } from "../ui/parts.js";
import { timing } from "./verdict.js";

const MM = 1000;
const GRIPPERS = Object.entries({ fingers: "Fingers", suction: "Suction" });
const FRAMES = { base: "the robot's base frame", table: "the table's frame", camera: "the camera's frame" };
const REASONS = {
  cut_off: ["cut off", "It is not wholly in view."],
  no_depth: ["no depth", "The camera measures no depth on it."],
  no_height: ["no height", "Its height is not known. Give the parts' height above."],
  below_table: ["below the table", "It seems to lie below the table. Measure the table again."],
  covered: ["covered", "Something lies on it, stands over it or hides a part of it."],
  outside_area: ["outside the area", "It lies outside the work area."],
  no_heading: ["no heading", "Which way it points cannot be seen."],
  too_wide: ["too wide", "The fingers do not open so far."],
  no_flat_spot: ["not flat", "It has no flat spot as large as the cup."],
  crowded: ["crowded", "The gripper would touch something beside it."],
};
const NO_CAMERA = "Choose one of the service's cameras as the source.";
const NO_LENS = "A pick is a place in metres, so the camera's lens and the table must be measured first.";
const AT_POSE = " They hold only while the arm is at the pose above.";
const options = { gripper: "fingers", part_height: null, stroke: null, cup: null };

export function picking(model, viewer, signal) {
  const { camera, stage } = viewer;
  if (!camera) return { element: h("div.card", emptyState("camera", "Picks need a calibrated camera", NO_CAMERA)) };
  const calibration = followSaved(model, camera, "calibration", signal);
  const { element: controls, arm } = pickControls(viewer);
  const took = h("span.hint");
  const body = h("div.stack", h("span.hint", "Looking…"));
  const calibrate = h("a.button.primary", { href: model.link("cameras") }, "Calibrate the camera");
  const uncalibrated = emptyState("camera", `“${camera}” is not calibrated`, NO_LENS, calibrate);
  const instead = (content) => ({ show: () => body.firstChild === content || (fill(took), fill(body, content)) });

  async function ask(frame, signal) {
    const { lens, hand_eye } = await calibration();
    const { depth: hasDepth, kind } = model.cameras.find(({ name }) => name === camera) ?? {};
    controls.hidden = !lens && kind !== "realsense"; // That brings its own lens.
    if (controls.hidden) return instead(uncalibrated);
    arm.field.hidden = hand_eye?.mounting !== "wrist";
    if (!arm.field.hidden && !arm.entered)
      return instead(notice("info", "The camera rides on the arm, so enter the arm's pose."));
    const query = { ...options, arm: arm.field.hidden ? null : parsePose(arm.entered) };
    if (!hasDepth) {
      const answer = await model.post("v1/pick", { ...query, as_camera: camera }, { body: await frame.file(), signal });
      return { show: () => (show(answer), fill(stage.overlay, drawn(stage, answer))) };
    }
    // Depth stays in the service. So it takes the frame itself, and sends it back with the picks drawn on it.
    if (viewer.paused) return instead(notice("info", "Picks from depth are planned on live frames. Press Resume."));
    const answer = await model.post("v1/pick", { ...query, camera, annotate: "base64" }, { signal });
    return { picture: await bitmapOf(answer.picture), show: () => show(answer) };
  }

  function show(answer) {
    const { picks, left_out, frame_id } = answer;
    const millimetres = (metres) => (metres == null ? "–" : Math.round(metres * MM));
    const row = ({ label, position, opening }, rank) => [
      `${rank + 1}. ${label}`,
      position.map(millimetres).join(", "),
      millimetres(opening),
    ];
    const reason = ([code, parts]) => h("li", h("strong", `${parts} ${REASONS[code][0]}. `), REASONS[code][1]);
    const reasons = Object.entries(left_out);
    fill(took, timing(answer));
    fill(
      body,
      h("div.verdict", picks.length ? h("strong", count(picks.length, "pick")) : h("strong.unsure", "no pick")),
      picks.length > 0 && [
        table(["Part", "x, y, z", "Opening"], picks.map(row)),
        h("p.hint", `Millimetres, in ${FRAMES[frame_id]}. The best pick is first.`, !arm.field.hidden && AT_POSE),
      ],
      reasons.length > 0 && h("div.stack.tight", h("h3", "Left out"), h("ul.advice", reasons.map(reason))),
    );
  }

  return { element: card(["Picks", took], body), controls, ask };
}

function drawn(stage, { picks, skipped }) {
  const kind = (rank) => (rank ? "info" : "good");
  const contacts = ({ contacts: polygons, pixel }, rank) =>
    svg(
      `g.${kind(rank)}`,
      polygons.map((points) => svg("polygon.contact", { points: points.join(" ") })),
      svg("path.point", { d: `M${pixel}h0` }),
    );
  return [
    skipped.map(({ box, label, reason }) => stage.box(box, `${label}: ${REASONS[reason][0]}`, { kind: "warn" })),
    stage.shapes(picks.map(contacts)),
    picks.map(({ box, label }, rank) => stage.box(box, `${rank + 1}. ${label}`, { kind: `${kind(rank)}.outlined` })),
  ];
}

function pickControls(viewer) {
  function length(title, name, placeholder) {
    function onCommit(value) {
      options[name] = value && value / MM;
      viewer.askAgain();
    }
    const value = options[name] && options[name] * MM;
    return field(title, numberInput({ value, min: 0.1, max: MM, step: 1, optional: true, placeholder, onCommit }));
  }
  const sizes = { fingers: length("Widest opening, mm", "stroke", "any"), suction: length("Cup, mm", "cup", "15") };
  function choose(gripper) {
    options.gripper = gripper;
    for (const [name, size] of Object.entries(sizes)) size.hidden = name !== gripper;
    viewer.askAgain();
  }
  choose(options.gripper);
  // Half of a pose would give wrong positions, so it counts once it is entered.
  function onchange() {
    arm.entered = arm.input.value.trim();
    viewer.askAgain();
  }
  const arm = poseInput({ onchange });
  arm.field.hidden = true;
  const element = card(
    ["Gripper", segments("Gripper", GRIPPERS, options.gripper, choose)],
    h("div.two-fields", Object.values(sizes), length("Parts' height, mm", "part_height", "as saved")),
    arm.field,
  );
  element.hidden = true;
  return { element, arm };
}
