// Choosing, making and deleting models.

import { call } from "./api.js";
import { link, refresh, state, watch } from "./state.js";
import { askText, confirm } from "./ui/dialogs.js";
import { fill, h } from "./ui/dom.js";
import { count } from "./ui/format.js";
import { iconButton } from "./ui/parts.js";

export const MODEL_NAME = { pattern: "[A-Za-z0-9_\\-]{1,64}", hint: "Up to 64 letters, digits, - and _." };

export function modelMenu(signal) {
  const onchange = () => (location.hash = link(location.hash.split("/")[2], choice.value));
  const choice = h("select", { "aria-label": "Model", onchange });
  const names = () => [...new Set([...state.models.map((model) => model.name), state.model.name])].sort();
  watch(
    signal,
    () => [names(), state.model.name],
    () => {
      fill(
        choice,
        names().map((name) => h("option", name)),
      );
      choice.value = state.model.name;
    },
  );
  return h("div.model-menu", h("span.hint", "Model"), choice, iconButton("plus", "New model", createModel));
}

async function createModel() {
  const name = await askText({ title: "New model", label: "Name", action: "Create", ...MODEL_NAME });
  if (!name) return;
  await call("PUT", `v1/models/${name}`);
  location.hash = link("teach", name);
}

export async function deleteModel() {
  const { name, images } = state.model;
  const pictures = count(
    Object.values(images).reduce((sum, number) => sum + number),
    "picture",
  );
  const text = `Its ${pictures} and all its versions go for good, and robots that ask it get an error.`;
  if (!(await confirm(`Delete the model “${name}”?`, text, "Delete model"))) return;
  await call("DELETE", `v1/models/${name}`);
  await refresh();
  location.hash = "";
}
