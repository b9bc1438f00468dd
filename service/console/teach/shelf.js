// The pictures of the chosen object, newest first, and what can be done to them and to it.

import { openImage } from "../pictures/details.js";
import { chooseDestination, deleteImages, relabel } from "../pictures/examples.js";
import { importButton } from "../tune/transfer.js";
import { askText, confirm } from "../ui/dialogs.js";
import { fill, h, refill } from "../ui/dom.js";
import { withPaths } from "../ui/drop.js";
import { count, number } from "../ui/format.js";
import { button, emptyState, fileButton, iconButton, loading, notice } from "../ui/parts.js";
import { childOf, oneAtATime } from "../ui/timing.js";
import { choose, chosen, countOf, KINDS } from "./chosen.js";
import { Grid } from "./grid.js";
import { upload } from "./upload.js";

const LONGEST_PAGE = 50_000;
const OBJECT_HELP = "Record with the camera, or drop pictures here. Ten from different sides are a good start.";
const NUMBER_HELP = "The number by which a PLC or an arm knows this object.";

export function shelf(model, signal) {
  const element = h("section.card.stack.shelf", { "aria-label": "Taught pictures" });
  let shown = null;
  model.watch(
    signal,
    () => chosen(model),
    () => {
      shown?.abort();
      shown = childOf(signal);
      fill(element, chosen(model) ? pictures(model, chosen(model), shown.signal) : welcome(model));
    },
  );
  return element;
}

function adders(model) {
  if (model.holds_vectors) return null;
  const take = (files) => upload(model, withPaths(files));
  return [
    fileButton("Add files", { multiple: true }, take, { symbol: "upload" }),
    fileButton("Add a folder", { webkitdirectory: true }, take, { symbol: "folder" }),
  ];
}

function welcome(model) {
  const step = (title, text) => h("li", h("strong", title), h("span.hint", text));
  return h(
    "div.welcome",
    h("h2", "Teach your robot to see"),
    h(
      "ol",
      step("Name an object", "Type it under Objects, such as “mug”, and press Enter."),
      step("Show it", "Hold the record button while you turn it, or drop pictures of it."),
      step("Add another, then train", "You get a report of how good the model is, and live answers."),
    ),
    h(
      "div.dropzone",
      emptyState(
        "folder",
        "Have pictures already?",
        "Drop a folder or a ZIP: one folder for each object, or a data set from a labelling tool.",
        adders(model),
        importButton(),
      ),
    ),
  );
}

function pictures(model, choice, signal) {
  const { kind, label } = choice;
  const tools = h("div.row.tools");
  const amount = h("span.hint");
  const body = h("div.holder", loading());
  const grid = new Grid(model, signal, {
    open: (image) => openImage(model, image.id),
    remove: (some) => deleteImages(model, some),
    onSelect: showTools,
  });
  let images = [];
  let toolsFor = null;

  function showTools() {
    const { size } = grid.selected;
    if (toolsFor === (toolsFor = String([size, size < images.length, grid.selection.some((image) => image.boxes)])))
      return;
    const tool = (text, action, options) => button(text, action, { "data-key": text, ...options });
    const all = size < images.length && tool("Select all", () => grid.select(), { kind: "plain" });
    async function move() {
      const { selection } = grid;
      const annotation = await chooseDestination(model, `Move ${count(selection.length, "picture")} to`, kind);
      if (annotation) await relabel(model, selection, annotation);
    }
    if (!size) return refill(tools, images.length > 0 && [adders(model), h("span.grow"), all]);
    refill(
      tools,
      h("strong", `${number(size)} selected`),
      !grid.selection.some((image) => image.boxes) && tool("Move to…", move),
      tool("Delete", () => deleteImages(model, grid.selection), { kind: "risky", symbol: "trash" }),
      h("span.grow"),
      all,
      tool("Clear", () => grid.select([]), { kind: "plain" }),
    );
  }

  let editsSeen = null;
  async function load() {
    const page = (offset) => model.get("v1/images", { kind, label, offset, limit: LONGEST_PAGE }, { signal });
    const { edits } = model;
    // While pictures only come in, the list grows at its end, and the rest need not be read again.
    let fresh = edits === editsSeen ? images : [];
    for (let total = countOf(model, choice); fresh.length < total;) {
      const next = await page(fresh.length);
      fresh = fresh.concat(next.images);
      total = next.total;
    }
    [images, editsSeen] = [fresh, edits];
    const content = images.length ? grid.element : h("div.dropzone", nothingYet(model, choice));
    if (body.firstChild !== content) fill(body, content);
    const { number: code } = stored(model, label);
    fill(
      amount,
      count(images.length, kind === "scene" ? "scene" : "picture"),
      code && h("span", { title: NUMBER_HELP }, ` · no. ${code}`),
    );
    grid.show(images.toReversed());
  }
  const reload = oneAtATime(() =>
    load().catch((error) => fill(body, notice("bad", error.message, button("Try again", reload)))),
  );
  model.follow(signal, ["pictures"], reload);

  const own = kind === "example" && [
    iconButton("pencil", "Rename the object", () => rename(model, label)),
    iconButton("trash", "Delete the object", () => remove(model, label)),
  ];
  return [
    h("div.bar", h("div.title", h("h2", label ?? KINDS[kind].title), amount), h("div.row.tight", own)),
    tools,
    body,
  ];
}

function nothingYet(model, { kind, label }) {
  if (kind !== "example") return emptyState(KINDS[kind].symbol, "None yet", KINDS[kind].help, adders(model));
  const { boxes } = stored(model, label);
  const title = boxes ? `Boxed ${count(boxes, "time")} in scenes, with no close-ups` : "No pictures yet";
  return emptyState("teach", title, OBJECT_HELP, adders(model));
}

const stored = (model, label) => model.labels.find((item) => item.label === label) ?? { images: 0, boxes: 0 };

async function rename(model, value) {
  const label = model.label(value);
  const hint = "Answers use the new name after the next training.";
  const name = await askText({ title: "Rename the object", label: "Name", action: "Rename", value, hint });
  if (!name || name === label.name) return;
  const { etag } = model;
  const merging = `“${name}” exists already. The two will become one object, which cannot be undone.`;
  if (model.objectNames.includes(name) && !(await confirm("Merge the objects?", merging, "Merge"))) return;
  const { images, boxes } = stored(model, label.name);
  if (images + boxes) await model.change("PATCH", "v1/labels", { label }, { json: { label: name }, ifMatch: etag });
  model.drafts.delete(label.name);
  choose(model, "example", name);
}

async function remove(model, label) {
  const { images, boxes } = stored(model, label);
  if (images + boxes) {
    const { etag } = model;
    const text = `This deletes its ${count(images, "picture")}${boxes ? ", and its boxes in scenes" : ""}, with any check pictures and bad parts of it. It cannot be undone.`;
    if (!(await confirm(`Delete “${label}”?`, text, "Delete object"))) return;
    await model.change("DELETE", "v1/labels", { label }, { ifMatch: etag });
  }
  model.drafts.delete(label);
  model.notify();
}
