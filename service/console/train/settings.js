// The advanced settings. Their choices and defaults come from the service's own description of its API.

import { get, Problem } from "../api.js";
import { h } from "../ui/dom.js";
import { guardUnsaved } from "../ui/guards.js";
import { allValid, numberInput } from "../ui/number.js";
import { choice, field, loader } from "../ui/parts.js";

const CHOICES = {
  method: ["Method", "rbfn suits most tasks. sdfn and hybrid work on luminance."],
  features: ["Features", "auto takes a second look when in doubt. embedding is for small computers."],
  preset: ["Preset", "paper is the pipeline of Maciel and Peters, for 640×480 frames."],
};
const SWITCHES = {
  per_label_thresholds: "Calibrate a threshold for each object",
  detect: "Also learn to find objects in scenes",
  inspect: "Also inspect parts: the examples are good ones",
};
const RATES = {
  false_accept_rate: ["False accepts, at most (%)", "The share of untaught objects that may get a name."],
  false_reject_rate: ["Good parts failed, at most (%)", "The share of good parts that inspection may fail."],
};
const ROTATION = "any_rotation";
const ANGLES = { null: "let training decide", true: "any angle", false: "upright only" };

/** Give the element, and `use(train)`, which calls `train` with the body of /v1/train, or with none if unedited. */
export function advancedSettings(model, signal) {
  const onEdit = () => (edited = true);
  const body = h("div.stack", { oninput: onEdit });
  let read = null;
  let edited = false;
  let schema = null;
  let reload = null;

  async function load() {
    schema ??= (await get("openapi.json")).components.schemas.TrainSettings.properties;
    const form = settingsForm(schema, model.version ? await model.get("v1/settings") : {}, onEdit);
    [read, edited] = [form.read, false];
    return form.content;
  }

  async function use(train) {
    if (!edited) return train();
    if (allValid(body) && (await train(read()))) edited = false;
  }

  const element = h("details", h("summary", "Advanced"), body);
  element.addEventListener("toggle", () => (reload = loader(body, load))(), { once: true });
  // The settings name labels, and are the active version's.
  model.watch(
    signal,
    () => [model.active?.created_at, model.renamings.at(-1)],
    () => edited || reload?.(),
  );
  guardUnsaved(signal, () => edited && "The advanced settings are kept only if you train with them.");
  return { element, use };
}

function settingsForm(schema, current, onEdit) {
  const valueOf = (name) => current[name] ?? schema[name].default;
  const lists = Object.fromEntries(
    Object.keys(CHOICES).map((name) => {
      const values = schema[name].enum ?? ["", ...schema[name].anyOf.flatMap((one) => one.enum ?? one.const ?? [])];
      return [
        name,
        h(
          "select",
          { value: valueOf(name) ?? "", onchange: () => keepPossible(name) },
          values.map((value) => h("option", { value }, value || "none")),
        ),
      ];
    }),
  );
  const boxes = Object.fromEntries(
    Object.keys(SWITCHES).map((name) => [name, h("input", { type: "checkbox", checked: valueOf(name) })]),
  );
  const angles = choice(ANGLES, String(current[ROTATION] ?? null));
  const rates = Object.fromEntries(
    Object.keys(RATES).map((name) => [
      name,
      numberInput({ value: 100 * valueOf(name), min: 0.01, max: 50, step: 1, onCommit: onEdit }),
    ]),
  );
  const rateFields = Object.entries(RATES).map(([name, [label, hint]]) => field(label, rates[name], hint));
  const showRates = () => (rateFields[1].hidden = !boxes.inspect.checked);
  boxes.inspect.addEventListener("change", showRates);
  showRates();
  const changed = ([name, value]) => JSON.stringify(value) !== JSON.stringify(schema[name]?.default ?? null);
  const rest = Object.entries(current).filter(
    (entry) => !(entry[0] in { ...CHOICES, ...SWITCHES, ...RATES, [ROTATION]: 0 }) && changed(entry),
  );
  const more = h("input.mono", {
    placeholder: '{"crop": 200}',
    spellcheck: "false",
    value: rest.length ? JSON.stringify(Object.fromEntries(rest)) : "",
  });

  function keepPossible(name) {
    const { method, features, preset } = lists;
    const needsLuminance = ["sdfn", "hybrid"].includes(method.value) || (preset.value && features.value !== "spectrum");
    if (name !== "features" && needsLuminance) features.value = "luminance";
  }

  function read() {
    let others;
    try {
      others = JSON.parse(more.value.trim() || "{}");
    } catch (error) {
      throw new Problem({ detail: `“Other settings” is not JSON: ${error.message}` });
    }
    return {
      ...Object.fromEntries(Object.entries(lists).map(([name, list]) => [name, list.value || null])),
      ...Object.fromEntries(Object.entries(boxes).map(([name, box]) => [name, box.checked])),
      ...Object.fromEntries(Object.entries(rates).map(([name, rate]) => [name, rate.number / 100])),
      [ROTATION]: JSON.parse(angles.value),
      ...others,
    };
  }

  const reference = h("a", { href: "docs", target: "_blank" }, "the API reference");
  const content = [
    h(
      "div.fields",
      Object.entries(CHOICES).map(([name, [label, hint]]) => field(label, lists[name], hint)),
      field("Objects lie", angles, "Choose upright only if a turned part must not get its name."),
      rateFields,
    ),
    h(
      "div.row.switches",
      Object.entries(SWITCHES).map(([name, text]) => h("label.switch", boxes[name], text)),
    ),
    field("Other settings", more, ["Any other training setting, as JSON. See ", reference, "."]),
  ];
  return { content, read };
}
