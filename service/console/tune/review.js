// The frames that got no match, each one click away from becoming an example.
//
// A frame keeps its place until the user asks for others, so that none ever slides under the pointer.

import { confirm } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { count, number } from "../ui/format.js";
import { button, card, reader } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { reviewTile } from "./review-tile.js";

const SHOWN = 12;
/** More than are shown, to tell whether those are still waiting once newer ones have come. */
const LISTED = 48;

export function reviewQueue(model, signal) {
  const [summary, fault, grid] = [h("p.hint"), h("div.optional"), h("div.review-frames.optional")];
  const next = button("Show the next", showNewest, { kind: "primary", hidden: true });
  const clear = button("Discard all", discardAll, { kind: "plain.risky", hidden: true });
  let listing = null;
  let tiles = new Map();
  const read = reader(fault, () => model.get("v1/review", { limit: LISTED }, { signal }), show);

  function show(reply) {
    listing = reply;
    fill(fault);
    if (tiles.size) render();
    else showNewest();
  }

  function showNewest() {
    tiles = new Map(listing.frames.slice(0, SHOWN).map((frame) => [frame.id, reviewTile(model, frame, read)]));
    fill(
      grid,
      [...tiles.values()].map((tile) => tile.element),
    );
    render();
  }

  function render() {
    const { capacity, total, frames } = listing;
    const listed = new Map(frames.map((frame) => [frame.id, frame]));
    const oldestKnown = total > frames.length ? frames.at(-1).id : 0;
    for (const [id, tile] of tiles) if (id >= oldestKnown) tile.follow(listed.get(id));
    next.hidden = frames.slice(0, SHOWN).every(({ id }) => tiles.has(id));
    clear.hidden = !total;
    const waits = `${number(total)} ${total === 1 ? "is" : "are"} waiting. Say what each shows, then train again.`;
    fill(summary, total ? waits : capacity ? noneWaiting(model) : switchedOff());
  }

  async function discardAll() {
    const { total, frames } = listing;
    const text = "This cannot be undone. Frames that come in the meantime are kept.";
    if (!(await confirm(`Discard ${count(total, "frame")}?`, text, "Discard"))) return;
    await model.change("DELETE", "v1/review", { through: frames[0].id });
    tiles = new Map();
    await read();
    toast("The frames are discarded.");
  }

  model.follow(signal, ["review", "pictures"], read);
  const element = card(["Uncertain frames", h("div.row.tools", next, clear)], fault, summary, grid);
  element.hidden = model.holds_vectors;
  return element;
}

const noneWaiting = (model) => [
  "None are waiting. Whenever a robot or ",
  h("a", { href: model.link("try") }, "Try"),
  " gets “uncertain” or “unknown”, the frame is kept here.",
];

const switchedOff = () => [
  "The service keeps no frames unless you ask it to. Start it with ",
  h("code", "ROBOSIGHT_REVIEW_FRAMES=200"),
  ", and those that get no match wait here for you to label.",
];
