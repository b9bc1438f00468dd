// Sends dropped files, folders and ZIPs to the service, a few at a time, and tells what became of them.

import { form, post } from "../api.js";
import { describe, DISTRACTOR, removeAll } from "../pictures/examples.js";
import { newScenes } from "../pictures/scenes.js";
import { objectNames, ofModel, refresh } from "../state.js";
import { askText, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { cleanLabel, count, number } from "../ui/format.js";
import { button, table } from "../ui/parts.js";
import { toast, withProgress } from "../ui/toasts.js";
import { choose, chosen, meaningFor } from "./chosen.js";
import { folderLabels, isLitter } from "./folders.js";

const BATCH_FILES = 50;
const BATCH_BYTES = 16 << 20;
const LISTED = 200;
const BACKGROUND_FOLDER = "_background";
const NO_FOLDER = "It is not in an object's folder.";
const TWO_DEEP =
  "Every picture is two folders deep, so either folder could name the object. Drop one folder that holds one folder for each object.";

const isZip = ({ path }) => path.length === 1 && /\.zip$/i.test(path[0]);

/** Teach a list of `{path, file}`. */
export async function upload(dropped) {
  const entries = dropped.filter((entry) => !isLitter(entry.path));
  if (!entries.length) return toast("There were no files to add.");
  if (chosen()?.kind === "scene" && !entries.some(isZip)) {
    return newScenes(
      entries.map((entry) => entry.file).filter((file) => !/\.(json|txt|xml|ya?ml|csv)$/i.test(file.name)),
    );
  }
  const folders = folderLabels(entries.map((entry) => entry.path));
  if (!folders) return dialog("Which folders are the objects?", () => h("p", TWO_DEEP));
  const meanings = await meaningsOf(entries, folders);
  if (!meanings) return;

  const query = ofModel();
  const outcome = { ids: [], duplicates: 0, rejected: [] };
  const groups = new Map();
  entries.forEach(({ path, file }, index) => {
    if (!meanings[index]) return outcome.rejected.push({ name: path.join("/"), reason: NO_FOLDER });
    const key = JSON.stringify(meanings[index]);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(file);
  });
  await withProgress(`Adding ${count(entries.length, "file")}`, entries.length, async (advance, stop) => {
    for (const [key, files] of groups) {
      for (const batch of batches(files)) {
        if (stop.aborted) return;
        await send({ ...query, ...JSON.parse(key) }, batch, outcome, stop);
        advance(batch.length);
      }
    }
  });
  await refresh();
  report(query, outcome);
}

/** Give each entry what it is to be taught as, asking where that is open. Gives null if the user backs out. */
async function meaningsOf(entries, folders) {
  const choice = chosen();
  let target = choice && choice.kind !== "scene" ? meaningFor(choice) : null;
  const names = [...new Set(folders.filter((folder) => folder !== null).map(cleanLabel))];
  const zips = entries.some(isZip);
  // Several folders are plainly several objects, unless it is the distractors that are open.
  const inDoubt = names.length > 1 ? choice?.kind !== "example" : names.length === 1 && names[0] !== target?.label;
  if (target && (zips || inDoubt)) {
    const byFolder = names.length > 1 ? "One object for each folder" : `To “${names[0]}”, as the folder is named`;
    const answer = await dialog("Where do these pictures go?", (close) =>
      h(
        "div.stack.tight",
        button(zips ? "One object for each folder in the ZIP" : byFolder, () => close("folders"), { autofocus: true }),
        button(`All to ${describe(target)}`, () => close("chosen")),
      ),
    );
    if (answer !== "folders") return answer && entries.map(() => target);
  }
  if (!target && !names.length && !entries.every(isZip)) {
    const label = await askText({
      title: "What do these pictures show?",
      label: "Object",
      action: "Add",
      suggestions: objectNames(),
    });
    if (!label) return null;
    choose("example", label);
    target = { label };
  }
  if (names.length === 1 && names[0] !== BACKGROUND_FOLDER) choose("example", names[0]);
  return entries.map((entry, index) => {
    const folder = folders[index];
    if (isZip(entry)) return {};
    if (folder === null) return names.length ? null : target;
    return folder === BACKGROUND_FOLDER ? DISTRACTOR : { label: folder };
  });
}

function* batches(files) {
  let batch = [];
  let bytes = 0;
  for (const file of files) {
    if (batch.length === BATCH_FILES || (batch.length && bytes + file.size > BATCH_BYTES)) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(file);
    bytes += file.size;
  }
  yield batch;
}

async function send(query, files, outcome, signal) {
  const {
    ids = [],
    duplicates = 0,
    rejected,
  } = await post("v1/images", query, { body: form(files), signal }).catch((error) => {
    if (signal.aborted) return { rejected: [] };
    // Bad files do not stop the rest, but a service that is down, locked or full does.
    if (![409, 413, 415, 422].includes(error.status)) throw error;
    return { rejected: error.rejected ?? files.map(({ name }) => ({ name, reason: error.message })) };
  });
  outcome.ids.push(...ids);
  outcome.duplicates += duplicates;
  outcome.rejected.push(...rejected);
}

function report(query, { ids, duplicates, rejected }) {
  const again = duplicates ? ` ${number(duplicates)} ${duplicates > 1 ? "were" : "was"} there already.` : "";
  const summary = `Added ${count(ids.length, "picture")}.${again}`;
  if (!rejected.length) return toast(summary, ids.length ? () => removeAll(query, ids) : null);
  const rows = rejected.slice(0, LISTED).map(({ name, reason }) => [name, reason]);
  const content = (close) => [
    h("p", summary, rejected.length > LISTED && ` The first ${LISTED} of the others are listed.`),
    table(["File", "Reason"], rows),
    h("div.row.end", button("OK", close, { kind: "primary", autofocus: true })),
  ];
  dialog(`${count(rejected.length, "file")} could not be added`, content, { size: "medium" });
}
