// A model's versions, and the way back to an earlier one.

import { get, post } from "../api.js";
import { deleteModel } from "../models.js";
import { ofModel, refresh, state, watch } from "../state.js";
import { h } from "../ui/dom.js";
import { moment, number, recogniser } from "../ui/format.js";
import { button, card, loader, table } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { exportButton, importButton } from "./transfer.js";

export function versions(signal) {
  const body = h("div.stack");
  const reload = loader(body, async () => {
    const { version, created_at } = state.model;
    const list = created_at ? (await get("v1/versions", ofModel())).versions : [];
    const remove = created_at && button("Delete the model", deleteModel, { kind: "plain.risky", symbol: "trash" });
    return [
      list.length
        ? table(["Version", "Trained", "Recogniser", "Objects", h("span.unseen", "State")], list.map(row))
        : h("p.hint", "Each training makes a version, and you can go back to any of them."),
      h("div.row", version && exportButton(), importButton(), h("span.grow"), remove),
    ];
  });
  watch(signal, () => [state.model.version, state.model.created_at, state.job?.version], reload);
  const element = card("Versions", body);
  element.classList.add("versions");
  return element;
}

function row({ version, created_at, settings, labels, active }) {
  const text = version < state.model.version ? "Roll back" : "Activate";
  const action = button(text, () => switchTo(version), { "aria-label": `${text}: version ${version}` });
  return [
    h("strong", version),
    moment(created_at),
    recogniser(settings),
    number(labels.length),
    active ? h("span.pill.match", "Active") : action,
  ];
}

async function switchTo(version) {
  const query = ofModel();
  const before = state.model.version;
  const activate = (chosen) => post(`v1/versions/${chosen}/activate`, query).then(refresh);
  await activate(version);
  toast(`Version ${version} answers now.`, () => activate(before));
}
