// Adding, relabelling and deleting stored pictures.
//
// A meaning says what a picture is taught as, in the API's words: `{label}` or `{background: true}`.

import { call, form, post, url } from "../api.js";
import { objectNames, ofModel, refresh, state } from "../state.js";
import { askText, confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";
import { toast, withProgress } from "../ui/toasts.js";

export const DISTRACTOR = { background: true };
const AT_ONCE = 4;

export const meaningOf = ({ label }) => (label == null ? DISTRACTOR : { label });
export const describe = ({ label }) => (label == null ? "the distractors" : `“${label}”`);
export const thumbnailUrl = (id, size = 192) => url(`v1/images/${id}/thumbnail`, ofModel({ size }));

/** A stored picture. It may have been deleted since a version was trained on it. */
export function thumbnail(id, size) {
  const onerror = () => image.replaceWith(h("span.gone", icon("ban")));
  const image = h("img", { alt: "", loading: "lazy", draggable: "false", onerror, src: thumbnailUrl(id, size) });
  return image;
}

/** Add one picture, or the part of it in `box`. */
export async function addExample(file, meaning, box) {
  const query = ofModel();
  const { ids } = await post("v1/images", { ...query, ...meaning, box }, { body: form([file]) });
  await refresh();
  if (ids.length) toast(`Added to ${describe(meaning)}.`, () => removeAll(query, ids));
  else toast(`That picture is already in ${describe(meaning)}.`);
}

export const removeAll = (query, ids) => forEach(ids, "Deleting", (id) => call("DELETE", `v1/images/${id}`, query));

/** Delete pictures if the user confirms it, and tell whether they did. */
export async function deleteImages(images) {
  const pictures = count(images.length, "picture");
  const text = "This cannot be undone. Versions that are already trained do not change.";
  if (!(await confirm(`Delete ${pictures}?`, text, "Delete"))) return false;
  const done = await removeAll(
    ofModel(),
    images.map((image) => image.id),
  );
  toast(`Deleted ${count(done.length, "picture")}.`);
  return true;
}

export async function relabel(images, meaning) {
  const query = ofModel();
  const change = (some, to) =>
    forEach(some, "Moving", (image) => call("PATCH", `v1/images/${image.id}`, query, { json: to(image) }));
  const done = await change(images, () => meaning);
  toast(`Moved ${count(done.length, "picture")} to ${describe(meaning)}.`, () => change(done, meaningOf));
}

/** Ask which object something is. Resolves with a meaning, or null. */
export function chooseMeaning(title) {
  return dialog(title, (close) => {
    async function another() {
      const label = await askText({ title: "New object", label: "Name", action: "Add" });
      if (label) close({ label });
    }
    return [
      h(
        "div.chips.scroller",
        objectNames().map((label) => button(label, () => close({ label }))),
      ),
      h(
        "div.row",
        button("Distractor", () => close(DISTRACTOR), { symbol: "ban" }),
        button("New object…", another, { symbol: "plus" }),
      ),
    ];
  });
}

/** Send one request for each item, a few at a time, and give the items that were done. */
async function forEach(items, verb, send) {
  const waiting = items.values();
  const done = [];
  async function work(advance, signal) {
    async function lane() {
      for (const item of waiting) {
        if (signal.aborted) return;
        await send(item);
        done.push(item);
        advance(1);
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, lane));
  }
  try {
    await withProgress(`${verb} ${count(items.length, "picture")}`, items.length, work);
  } finally {
    state.edits++;
    await refresh();
  }
  return done;
}
