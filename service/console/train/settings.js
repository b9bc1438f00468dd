// The advanced settings. Their choices and defaults come from the service's own description of its API.

import { get, Problem } from "../api.js";
import { ofModel, state } from "../state.js";
import { h } from "../ui/dom.js";
import { field, loader } from "../ui/parts.js";

const CHOICES = {
  method: ["Method", "rbfn suits most tasks. sdfn and hybrid work on luminance."],
  features: ["Features", "auto takes a second look when in doubt. embedding is for small computers."],
  preset: ["Preset", "paper is the pipeline of Maciel and Peters, for 640×480 frames."],
};
const SWITCHES = {
  per_label_thresholds: "Calibrate a threshold for each object",
  detect: "Also learn to find objects in scenes",
};
const RATE = "false_accept_rate";
const ROTATION = "any_rotation";
const ANGLES = { null: "let training decide", true: "any angle", false: "upright only" };

/** Give the element, and `read()`, which gives the body of /v1/train, or undefined if it was never opened. */
export function advancedSettings() {
  const body = h("div.stack");
  let read = null;

  async function load() {
    const current = state.model.version ? get("v1/settings", ofModel()) : {};
    const [api, settings] = await Promise.all([get("openapi.json"), current]);
    const form = settingsForm(api.components.schemas.TrainSettings.properties, settings);
    read = form.read;
    return form.content;
  }
  const element = h("details", h("summary", "Advanced"), body);
  element.addEventListener("toggle", () => loader(body, load)(), { once: true });
  return { element, read: () => read?.() };
}

function settingsForm(schema, current) {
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
  const angles = h(
    "select",
    { value: String(current[ROTATION] ?? null) },
    Object.entries(ANGLES).map(([value, text]) => h("option", { value }, text)),
  );
  const rate = h("input", {
    type: "number",
    min: 0.01,
    max: 50,
    step: "any",
    required: true,
    value: +(100 * valueOf(RATE)).toPrecision(6),
  });
  const changed = ([name, value]) => JSON.stringify(value) !== JSON.stringify(schema[name].default ?? null);
  const rest = Object.entries(current).filter(
    (entry) => !(entry[0] in { ...CHOICES, ...SWITCHES, [RATE]: 0, [ROTATION]: 0 }) && changed(entry),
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
      [RATE]: rate.value / 100,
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
      field("False accepts, at most (%)", rate, "The share of untaught objects that may get a name."),
    ),
    h(
      "div.row.switches",
      Object.entries(SWITCHES).map(([name, text]) => h("label.switch", boxes[name], text)),
    ),
    field("Other settings", more, ["Any other field of POST /v1/train, as JSON. See ", reference, "."]),
  ];
  return { content, read };
}
