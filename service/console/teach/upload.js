// Dropped files, folders and ZIPs: what each is to be taught as.

import { chooseAnnotation, describe, DISTRACTOR, taughtAs } from "../pictures/examples.js";
import { newScenes } from "../pictures/scenes.js";
import { askText } from "../ui/dialogs.js";
import { count } from "../ui/format.js";
import { showError, withProgress } from "../ui/toasts.js";
import { choose, chosen, KINDS } from "./chosen.js";
import { confirmUpload } from "./preview.js";
import { batches, Parcel, send } from "./sending.js";

const isImage = ({ file }) => file.type.startsWith("image/");
const isPacked = ({ path }) => /\.(zip|tm)$/i.test(path.at(-1));
const isLoose = (entry) => entry.path.length === 1 && !isPacked(entry);

/**
 * Teach a list of `{path, file}`. What its folders and label files mean is the service's to say.
 * It is `aimed` if it was dropped on the very row of the chosen object.
 */
export async function upload(model, dropped, { aimed = false } = {}) {
  const entries = dropped.filter(({ path }) => !path.some((part) => part.startsWith(".")));
  if (!entries.length) return showError({ message: "There were no files to add." });
  const choice = chosen(model);
  const target = choice && { kind: choice.kind, label: choice.label && model.label(choice.label) };
  const parcel = new Parcel(entries);
  if (choice?.kind.startsWith("bad") || entries.every((entry) => isLoose(entry) && isImage(entry)))
    return addAllTo(model, target, parcel);

  try {
    const options = { check: choice?.kind === "check" };
    const reading = (_, stop) => parcel.preview(model, options, stop);
    const preview = await withProgress(`Reading ${count(entries.length, "file")}`, null, reading);
    const unlabelled = !preview.files.length && preview.formats.join() === "label folders";
    if (unlabelled && entries.every(isLoose)) return await addAllTo(model, target, parcel);
    const { place, ...ways } = waysToRead(model, target, entries, preview, aimed);
    const answer = await confirmUpload(model, parcel, preview, options, ways);
    if (answer === "all") await addAllTo(model, place, parcel);
    else if (answer) await addAsRead(model, parcel, answer);
  } finally {
    parcel.release();
  }
}

/**
 * Folders may name objects, or only sort one object's pictures, as in `coke/day1`. Give the `place` of the pictures
 * in the second case with its `text`, and which of the two is `likely`, or null if only the user can tell.
 */
function waysToRead(model, target, entries, preview, aimed) {
  const labels = new Set(preview.labels.map((row) => row.label));
  const around = (name) => (entry) =>
    entry.path.some((part) => part.replace(/\.zip$/i, "").toLowerCase() === name.toLowerCase());
  const enclosing = model.objectNames.find((name) => !labels.has(name) && entries.every(around(name)));
  const checking = target?.kind === "check";
  const place = enclosing && !aimed && !checking ? { kind: "example", label: model.label(enclosing) } : target;

  const hasBoxes = preview.files.some((file) => file.scene);
  const known = model.objectNames.some((name) => labels.has(name));
  let likely = null;
  if (hasBoxes || !place || checking) likely = "read";
  else if (aimed || enclosing || !preview.files.length) likely = "all";
  else if (known && place.kind === "example") likely = "read";

  if (place?.kind === "scene" && entries.some(isPacked)) return { likely: "read" };
  if (place?.kind === "scene") return { place, likely, text: "Draw boxes on each" };
  if (!place || KINDS[place.kind]?.labelled) return { place, likely, text: "All as one object" };
  return { place, likely, text: `All to ${describe(place)}` };
}

async function addAllTo(model, place, parcel) {
  const { entries } = parcel;
  if (place?.kind === "scene") {
    const files = entries.map((entry) => entry.file).filter((file) => !/\.(json|txt|xml|ya?ml|csv)$/i.test(file.name));
    return newScenes(model, files);
  }
  const annotation = await annotationIn(model, place, entries[0].path);
  if (!annotation) return;
  if (!place || place.label) choose(model, "example", annotation.label.name);
  const parcels = parcel.kept ? [parcel] : batches(entries);
  await send(
    model,
    parcels.map((one) => [annotation, one]),
    { where: describe(annotation) },
  );
}

async function annotationIn(model, place, path) {
  const title = "What do these pictures show?";
  if (!place) {
    const value = path.length > 1 ? path[0] : "";
    const name = await askText({ title, label: "Object", action: "Add", value });
    return name && { label: model.label(name) };
  }
  const { labelled, unlabelled } = KINDS[place.kind] ?? {};
  if (!labelled) return place.label ? { label: place.label } : DISTRACTOR;
  const [only, ...others] = model.objectNames;
  const obvious = !unlabelled && only && !others.length;
  const annotation = obvious
    ? { label: model.label(only) }
    : await chooseAnnotation(model, title, { distractor: unlabelled ?? null });
  return annotation && taughtAs(place.kind, annotation);
}

async function addAsRead(model, parcel, { preview, options }) {
  const byName = new Map(parcel.entries.map((entry) => [entry.path.join("/"), entry]));
  const [first, ...others] = preview.labels;
  if (first?.images && !others.length) choose(model, "example", first.label);
  // Boxes need their label files, and a ZIP cannot be taken apart here.
  if (preview.files.some(({ name, scene }) => scene || !byName.has(name)))
    return send(model, [[options, parcel]], { total: preview.files.length });
  const groups = new Map();
  for (const { name, kind, label } of preview.files) {
    const key = JSON.stringify([kind, label]);
    const annotation = label === null ? DISTRACTOR : { label: model.label(label) };
    if (!groups.has(key)) groups.set(key, { query: taughtAs(kind, annotation), entries: [] });
    groups.get(key).entries.push(byName.get(name));
  }
  const requests = [...groups.values()].flatMap(({ query, entries }) => batches(entries).map((one) => [query, one]));
  return send(model, requests, { refused: preview.rejected });
}
