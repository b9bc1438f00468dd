// A model as one file, out and in.

import { call, get, post } from "../api.js";
import { MODEL_NAME } from "../models.js";
import { linkTo } from "../store/model.js";
import { askText, confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { fileButton } from "../ui/parts.js";
import { sleep } from "../ui/timing.js";
import { toast, withProgress } from "../ui/toasts.js";

const NOTICED_MS = 500;

export function exportVersion(model, version) {
  return dialog(`Export version ${version}`, (close) => {
    // A link, so that the browser streams a large file to disk. The cookie lets it in.
    const choice = (text, hint, examples) => {
      const link = { href: model.url("v1/export", { version, examples }), download: true, onclick: () => close() };
      return h("div.stack.tight", h("a.button", link, text), h("p.hint", hint));
    };
    return [
      choice("For a robot", "This version and your thresholds. It answers the same elsewhere.", false),
      choice("With its pictures", "Larger. The copy can be taught and trained further.", true),
    ];
  });
}

export const importButton = () => fileButton("Import a model", {}, ([file]) => importModel(file), { symbol: "upload" });

async function importModel(file) {
  const value = file.name
    .replace(/(-\d+(-with-pictures)?)?( ?\(\d+\))?\.[^.]*$/, "")
    .replace(/[^\w-]/g, "_")
    .slice(0, 64);
  const model = await askText({ title: "Import a model", label: "Name", action: "Import", value, ...MODEL_NAME });
  if (!model) return;
  const before = await listed(model);
  const loss = "A model of this name exists. Its pictures will be deleted. Its versions stay, so you can roll back.";
  if (before && !(await confirm(`Replace “${model}”?`, loss, "Replace"))) return;
  let news = `Imported “${model}”.`;
  try {
    await withProgress(`Importing ${file.name}`, 1, (advance, signal) =>
      post("v1/import", { model, replace: Boolean(before) }, { body: file, signal, timeout: Infinity }),
    );
  } catch (error) {
    if (error.unanswered) error.message += " The model may or may not have been imported.";
    if (error.name !== "AbortError") throw error;
    // The service gives up once it sees the connection close, unless it is already committing.
    // The PUT changes nothing, but as a write it waits for that commit.
    await sleep(NOTICED_MS);
    const after = await (before ? call("PUT", `v1/models/${model}`) : listed(model));
    if (after?.version === before?.version) return toast("The import was stopped. Nothing was changed.");
    news = `It was too late to stop: “${model}” has been imported.`;
  }
  location.hash = linkTo(model, "train");
  toast(news);
}

const listed = async (model) => (await get("v1/models")).models.find(({ name }) => name === model);
