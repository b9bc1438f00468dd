// A model as one file, out and in.

import { post, url } from "../api.js";
import { MODEL_NAME } from "../models.js";
import { link, ofModel, refresh, state } from "../state.js";
import { askText, confirm, dialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { button, fileButton } from "../ui/parts.js";
import { toast, withProgress } from "../ui/toasts.js";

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
  const replace = state.models.some(({ name }) => name === model);
  const loss = "A model of this name exists. All its pictures and versions will be deleted.";
  if (replace && !(await confirm(`Replace “${model}”?`, loss, "Replace"))) return;
  await withProgress(`Importing ${file.name}`, 1, (advance, signal) =>
    post("v1/import", { model, replace }, { body: file, signal }),
  );
  state.edits++;
  await refresh();
  location.hash = link("train", model);
  toast(`Imported “${model}”.`);
}
