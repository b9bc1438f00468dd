// Line icons on a grid of 24, each one path.

import { svg } from "./dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const CORNERS = "M4 9V5h4M16 5h4v4M20 15v4h-4M8 19H4v-4";

const PATHS = {
  teach: `M4 5h16v14H4zM4 16l5-5 5 5 2-2 4 4${ring(15.5, 9, 1)}`,
  train: "M13 3 5 13.5h6L10.5 21 19 10.5h-6z",
  try: CORNERS + ring(12, 12, 3),
  tune: `M4 8h9M18 8h2M4 16h2M11 16h9${ring(15.5, 8, 2.5)}${ring(8.5, 16, 2.5)}`,
  use: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.2v.1",
  info: `${ring(12, 12, 9)}M12 11v5M12 8v.1`,
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6 6 18",
  plus: "M12 5v14M5 12h14",
  camera: `M3 8h4l2-3h6l2 3h4v11H3z${ring(12, 13, 3.2)}`,
  folder: "M3 6h6l2 2.5h10V19H3z",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
  pencil: "M4 20l1-4.5L16 4.5 19.5 8 8.5 19zM13.5 7l3.5 3.5",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  pause: "M8 5v14M16 5v14",
  play: "M7 5l12 7-12 7z",
  ban: `${ring(12, 12, 8.5)}M6 6l12 12`,
  boxes: "M4 4h8v9H4zM15 11h5v9h-9v-4",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M19 12H9",
  undo: "M8 5 4 9l4 4M4 9h10.5a5 5 0 0 1 0 10H10",
  next: "M5 12h14M13 6l6 6-6 6",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
}
