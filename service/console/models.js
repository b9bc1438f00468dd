// Choosing, making and deleting models.

import { call } from "./api.js";
import { linkTo, Model } from "./store/model.js";
import { askText, confirm } from "./ui/dialogs.js";
import { fill, h } from "./ui/dom.js";
import { count } from "./ui/format.js";
import { iconButton } from "./ui/parts.js";

export const MODEL_NAME = { pattern: "[A-Za-z0-9_\\-]{1,64}", hint: "Up to 64 letters, digits, - and _." };

/** The switcher is drawn anew for each model, and names no other. */
export function modelMenu(model, signal) {
  function onchange() {
    location.hash = linkTo(choice.value, location.hash.split("/")[2]);
    choice.value = model.name;
  }
  const choice = h("select", { "aria-label": "Model", "data-key": "model", onchange });
  const names = () => [...new Set([...model.models, model.name])].sort();
  model.watch(signal, names, () => {
    fill(
      choice,
      names().map((name) => h("option", name)),
    );
    choice.value = model.name;
  });
  return [h("span.hint", "Model"), choice, iconButton("plus", "New model", createModel)];
}

async function createModel() {
  const name = await askText({ title: "New model", label: "Name", action: "Create", ...MODEL_NAME });
  if (!name) return;
  await call("PUT", `v1/models/${name}`);
  location.hash = linkTo(name, "teach");
}

export async function deleteModel(model) {
  const { name, etag, imageCount } = model;
  const text = `Its ${count(imageCount, "picture")} and all its versions go for good, and robots that ask it get an error.`;
  if (!(await confirm(`Delete the model “${name}”?`, text, "Delete model"))) return;
  await model.changing(() => call("DELETE", `v1/models/${name}`, {}, { ifMatch: etag }));
  model.drafts.clear();
  location.hash = linkTo(await Model.firstName(), "teach");
}
