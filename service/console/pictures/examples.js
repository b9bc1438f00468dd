// Adding, relabelling and deleting stored pictures.
//
// An annotation says what a picture is taught as, in the API's words: `{label}` or `{background: true}`.
// Its label is held, as `model.label()` gives it, so that it still means the same object after a rename.

import { askText, confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { count, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";
import { showError, toast, withProgress } from "../ui/toasts.js";

export const DISTRACTOR = { background: true };
const AT_ONCE = 4;
const GONE_OR_CHANGED = ["no_such_image", "changed_meanwhile"];

export const annotationOf = (model, { label }) => (label == null ? DISTRACTOR : { label: model.label(label) });

/** Give the query of POST /v1/images that adds a picture of a `kind` with this annotation. */
export function taughtAs(kind, annotation) {
  if (kind === "calibration") return { calibration: true, label: annotation.label };
  return {
    ...annotation,
    ...(kind.endsWith("check") && { check: true }),
    ...(kind.startsWith("bad") && { bad: true }),
  };
}

/** Name the place that an annotation, or such a query, puts a picture in. */
export function describe({ label, check, bad, calibration }) {
  if (!(check || bad || calibration)) return label == null ? "the distractors" : `“${label}”`;
  const pictures = calibration ? "calibration pictures" : check ? `${bad ? "bad " : ""}check pictures` : "bad parts";
  return `the ${pictures} of ${label == null ? "nothing that is taught" : `“${label}”`}`;
}

/** A stored picture. It may have been deleted since a version was trained on it. */
export function thumbnail(model, id, size = 192) {
  const onerror = () => image.replaceWith(h("span.gone", icon("ban")));
  const src = model.url(`v1/images/${id}/thumbnail`, { size });
  const image = h("img", { alt: "", loading: "lazy", draggable: "false", onerror, src });
  return image;
}

/** Add one picture, or the part of it in `box`. If that very one is taught as something else, it is moved. */
export async function addExample(model, file, annotation, box) {
  let ids;
  try {
    ({ ids } = await model.change("POST", "v1/images", { ...annotation, box }, { files: [file] }));
  } catch (error) {
    const twin = error.code === "conflicting_labels" && (await taughtFrom(model, file, box));
    if (!twin) throw error;
    return void (await relabel(model, [twin], annotation));
  }
  if (ids.length) toast(`Added to ${describe(annotation)}.`, () => takeBack(model, ids));
  else toast(`That picture is already in ${describe(annotation)}.`);
}

async function taughtFrom(model, file, box) {
  const { stored, width, height } = await model.post("v1/images/describe", { size: 16 }, { body: file });
  const area = (one) => String(one ?? [0, 0, width, height]);
  return stored.find((image) => ["example", "background"].includes(image.kind) && area(image.box) === area(box));
}

/** Undo the adding of pictures. Gives what a toast should say if not all of them went. */
export async function takeBack(model, ids) {
  const remove = (id) => model.call("DELETE", `v1/images/${id}`).catch(unless("no_such_image"));
  const outcome = await forEach(model, ids, "Deleting", remove);
  return outcome.done.length < ids.length && summary(outcome, (some) => `Removed ${some} again.`);
}

const unless = (code) => (error) => error.code === code || Promise.reject(error);

/** Delete pictures as they were listed, if the user confirms it, and tell whether any went. */
export async function deleteImages(model, images) {
  const text = "This cannot be undone. Versions that are already trained do not change.";
  if (!(await confirm(`Delete ${count(images.length, "picture")}?`, text, "Delete"))) return false;
  const remove = ({ id, etag }) => model.call("DELETE", `v1/images/${id}`, {}, { ifMatch: etag });
  const outcome = await forEach(model, images, "Deleting", remove);
  tell(outcome, (some) => `Deleted ${some}.`);
  return outcome.done.length > 0;
}

/** Move pictures as they were listed, and tell whether any were moved. */
export async function relabel(model, images, annotation) {
  const patch = ({ id, etag }, json) => model.call("PATCH", `v1/images/${id}`, {}, { json, ifMatch: etag });
  const moves = images.map((image) => ({ image, from: annotationOf(model, image) }));
  const outcome = await forEach(model, moves, "Moving", ({ image }) => patch(image, annotation), annotation);

  /** A rename changes a picture's tag, so it is read again. One that has moved on since stays where it is. */
  async function moveBack({ image, from }) {
    const now = await model.get(`v1/images/${image.id}`);
    await patch(describe(now) === describe(annotation) ? now : image, from);
  }
  async function undo() {
    const back = await forEach(model, outcome.done, "Moving", moveBack, [annotation, moves.map(({ from }) => from)]);
    return back.done.length < outcome.done.length && summary(back, (some) => `Moved ${some} back.`);
  }
  tell(outcome, (some) => `Moved ${some} to ${describe(taughtAs(images[0].kind, annotation))}.`, undo);
  return outcome.done.length > 0;
}

/** Ask which object something is. Resolves with an annotation, or null. */
export function chooseAnnotation(model, title, { distractor = "Distractor" } = {}) {
  return dialog(title, (close) => {
    async function another() {
      const name = await askText({ title: "New object", label: "Name", action: "Add" });
      if (name) close({ label: model.label(name) });
    }
    const chip = (label) => button(label.name, () => close({ label }), { title: label.name });
    return [
      h(
        "div.chips.scroller",
        model.objectNames.map((name) => chip(model.label(name))),
      ),
      h(
        "div.row",
        distractor && button(distractor, () => close(DISTRACTOR), { symbol: "ban" }),
        button("New object…", another, { symbol: "plus" }),
      ),
    ];
  });
}

/** Ask where pictures of a `kind` go. They keep their kind, and a bad part is always some object's. */
export function chooseDestination(model, title, kind) {
  if (["example", "background"].includes(kind)) return chooseAnnotation(model, title);
  return chooseAnnotation(model, title, { distractor: kind.startsWith("bad") ? null : "Nothing that is taught" });
}

/** Send one request for each item, a few at a time. An error ends it, and is part of the outcome. */
async function forEach(model, items, verb, send, held) {
  const waiting = items.values();
  const outcome = { done: [], changed: 0, total: items.length, error: null };
  async function work(advance, stop) {
    async function lane() {
      for (const item of waiting) {
        if (stop.aborted || outcome.error) return;
        try {
          await send(item);
          outcome.done.push(item);
        } catch (error) {
          if (GONE_OR_CHANGED.includes(error.code)) outcome.changed++;
          else outcome.error = error;
        }
        advance(1);
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, lane));
  }
  await model.changing(() => withProgress(`${verb} ${count(items.length, "picture")}`, items.length, work), held);
  return outcome;
}

function summary({ done, changed, total, error }, sentence) {
  const some = done.length < total ? `${number(done.length)} of ${count(total, "picture")}` : count(total, "picture");
  const left =
    changed > 0 && `${number(changed)} had been changed elsewhere, and ${changed > 1 ? "were" : "was"} left alone.`;
  const doubt = error?.unanswered && "A few more may have been done.";
  return [sentence(some), left, error?.message, doubt].filter(Boolean).join(" ");
}

function tell(outcome, sentence, undo) {
  const message = summary(outcome, sentence);
  if (!outcome.done.length) showError({ message });
  else toast(message, undo, { failed: outcome.done.length < outcome.total });
}
