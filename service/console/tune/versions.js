// A model's versions, and the way back to an earlier one.

import { deleteModel } from "../models.js";
import { compareVersions } from "../train/comparison.js";
import { h, refill } from "../ui/dom.js";
import { moment, number, recognizer } from "../ui/format.js";
import { whenStill } from "../ui/guards.js";
import { button, card, iconButton, table } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { exportVersion, importButton } from "./transfer.js";

export function versions(model, signal) {
  const body = h("div.stack");
  const redraw = whenStill(body, () => {
    const { version: active, created_at } = model;
    const switchTo = switcher(model);
    const row = (one) => cells(model, one, active, (version) => switchTo(version).finally(() => redraw(true)));
    const remove = button("Delete the model", () => deleteModel(model), { kind: "plain.risky", symbol: "trash" });
    refill(
      body,
      model.versions.length
        ? table(["Version", "Trained", "Recognizer", "Objects", h("span.unseen", "Actions")], model.versions.map(row))
        : h("p.hint", "Each training makes a version, and you can go back to any of them."),
      h(
        "div.row",
        active && button("Export", () => exportVersion(model, active), { symbol: "download" }),
        importButton(),
        h("span.grow"),
        created_at && remove,
      ),
    );
  });
  const listed = () => [model.created_at, model.versions.map(({ version, active, held }) => [version, active, held])];
  // Rows move only when one comes or goes. Any other change shows at once.
  let numbers = null;
  model.watch(signal, listed, () => redraw(numbers === (numbers = String(model.versions.map((one) => one.version)))));
  const element = card("Versions", body);
  element.classList.add("versions");
  return element;
}

function cells(model, { version, created_at, settings, labels, held }, active, switchTo) {
  const named = (text) => ({ "aria-label": `${text}: version ${version}`, "data-key": `${text} ${version}` });
  const text = version < active ? "Roll back" : "Activate";
  const state = version === active ? h("span.pill.match", "Active") : held && h("span.pill.warn", "Held back");
  const actions = version !== active && [
    active && button("Compare", () => compareVersions(model, active, version), { kind: "plain", ...named("Compare") }),
    button(text, () => switchTo(version), named(text)),
  ];
  return [
    h("div.row", h("strong", version), state),
    moment(created_at),
    recognizer(settings),
    number(labels.length),
    h(
      "div.row.end",
      actions,
      iconButton("download", `Export version ${version}`, () => exportVersion(model, version)),
    ),
  ];
}

/** Give a function that activates a version, unless another has been activated since this call. */
function switcher(model) {
  const { version: active, etag } = model;
  return async function switchTo(version, { undoable = true } = {}) {
    // The model's tag also changes with every picture that is taught, which does not matter here.
    const ifMatch = model.version === active ? model.etag : etag;
    await model.change("POST", `v1/versions/${version}/activate`, {}, { ifMatch });
    if (!undoable) return;
    const back = switcher(model);
    toast(`Version ${version} answers now.`, active && (() => back(active, { undoable: false })));
  };
}
