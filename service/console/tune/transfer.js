// A model as one file, out and in.

import { call, get, post, url } from "../api.js";
import { MODEL_NAME } from "../models.js";
import { link, ofModel, refresh, state } from "../state.js";
import { askText, confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { button, fileButton } from "../ui/parts.js";
import { toast, withProgress } from "../ui/toasts.js";

const NOTICED_MS = 500;

export function exportButton() {
  function content(close) {
    // A link, so that the browser streams a large file to disk. The cookie lets it in.
    const choice = (text, hint, examples) => [
      h("a.button", { href: url("v1/export", ofModel({ examples })), download: true, onclick: () => close() }, text),
      h("p.hint", hint),
    ];
    return [
      h(
        "div.stack.tight",
        choice("For a robot", "The active version and your thresholds. It answers the same elsewhere.", false),
      ),
      h("div.stack.tight", choice("With its pictures", "Larger. The copy can be taught and trained further.", true)),
    ];
  }
  return button("Export", () => dialog(`Export version ${state.model.version}`, content), { symbol: "download" });
}

export const importButton = () => fileButton("Import a model", {}, ([file]) => importModel(file), { symbol: "upload" });

async function importModel(file) {
  const value = file.name
    .replace(/(-\d+)?( \(\d+\))?\.[^.]*$/, "")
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
      post("v1/import", { model, replace: Boolean(before) }, { body: file, signal }),
    );
  } catch (error) {
    if (error.name !== "AbortError") throw error;
    // The service gives up once it sees the connection close, unless it is already committing.
    // The PUT changes nothing, but as a write it waits for that commit.
    await new Promise((resume) => setTimeout(resume, NOTICED_MS));
    const after = await (before ? call("PUT", `v1/models/${model}`) : listed(model));
    if (after?.version === before?.version) return toast("The import was stopped. Nothing was changed.");
    news = `It was too late to stop: “${model}” has been imported.`;
  }
  state.edits++;
  await refresh();
  location.hash = link("train", model);
  toast(news);
}

const listed = async (model) => (await get("v1/models")).models.find(({ name }) => name === model);
