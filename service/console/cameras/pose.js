// How a camera is mounted, and an arm's pose or position as it is copied from a pendant or a script.

import { Problem } from "../api.js";
import { h } from "../ui/dom.js";
import { parseNumber } from "../ui/number.js";
import { field } from "../ui/parts.js";

export const MOUNTINGS = { fixed: "Fixed, looking at the robot", wrist: "On the arm's wrist" };
const POSE = "x, y, z in metres, then the quaternion x, y, z, w";
const POSITION = "x, y, z in metres";

/** Numbers are parted by commas. With only spaces or semicolons between them, a comma is a decimal one. */
function numbers(text, amount, what) {
  const bare = text.replace(/[[\]()]/g, " ").trim();
  const readings = [/\s*,\s*/, /[\s;]+/].map((gap) => bare.split(gap).map(parseNumber));
  const found = readings.find((values) => values.length === amount && values.every(Number.isFinite));
  if (!found) throw new Problem({ detail: `Enter ${amount} numbers: ${what}.` });
  return found;
}

export const parsePose = (text) => numbers(text, 7, POSE);
export const parsePosition = (text) => numbers(text, 3, POSITION);

function entry(title, placeholder, hint, attributes) {
  const input = h("input.mono", { placeholder, autocomplete: "off", spellcheck: "false", ...attributes });
  return { input, field: field(title, input, hint) };
}

export const poseInput = (attributes) => entry("The arm's pose", "x, y, z, qx, qy, qz, qw", `${POSE}.`, attributes);
export const positionInput = (attributes) => entry("The tool tip's position", "x, y, z", `${POSITION}.`, attributes);
