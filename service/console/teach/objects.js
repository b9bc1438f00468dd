// The list of a model's objects, with the box that names a new one and the way on to training.

import { get } from "../api.js";
import { thumbnail } from "../pictures/examples.js";
import { link, objectNames, ofModel, state, taughtLabels, watch } from "../state.js";
import { startTraining } from "../train/job.js";
import { fill, h, refill } from "../ui/dom.js";
import { cleanLabel, count, LONGEST_LABEL, number } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button } from "../ui/parts.js";
import { choose, chosen, countOf, KINDS } from "./chosen.js";

const FEW_PICTURES = 5;

export function objectList(signal) {
  const objects = h("div.objects");
  const others = h("div.objects.others");
  const next = h("div.next.stack.tight");
  const faceOf = faces(signal);

  function render() {
    const now = chosen();
    const row = (kind, label, face, title, amount) => {
      const current = now?.kind === kind && now.label === label;
      const attributes = {
        type: "button",
        "aria-current": current,
        "data-key": `${kind}:${label}`,
        title,
        onclick: () => choose(kind, label),
      };
      return h("button.object", attributes, face, h("span.name", title), h("span.amount", amount));
    };
    const taught = new Map(state.model.labels.map((item) => [item.label, item]));
    refill(
      objects,
      objectNames().map((label) => {
        const { images = 0, boxes = 0 } = taught.get(label) ?? {};
        return row("example", label, faceOf(label, images), label, number(images + boxes));
      }),
    );
    const kinds = Object.entries(KINDS).filter(([kind, { optional }]) => !optional || countOf({ kind }));
    refill(
      others,
      kinds.map(([kind, { title, symbol }]) =>
        row(kind, undefined, h("span.face", icon(symbol)), title, number(countOf({ kind }))),
      ),
    );
  }

  watch(signal, () => [state.model, objectNames(), chosen(), state.edits], render);
  // Apart from the counts, so that the button is not replaced in the middle of a click while pictures come in.
  watch(
    signal,
    () => h("div", nextStep()).textContent,
    () => refill(next, nextStep()),
  );
  watch(signal, chosen, () =>
    objects.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" }),
  );
  return [
    h("section.card.stack.catalogue", { "aria-label": "Objects" }, h("h2", "Objects"), namer(), objects, others),
    next,
  ];
}

function namer() {
  const input = h("input", {
    id: "new-object",
    "aria-label": "Name a new object",
    placeholder: "Name a new object",
    maxlength: LONGEST_LABEL,
    autocomplete: "off",
    autocapitalize: "off",
    "data-first": !objectNames().length,
  });
  function onsubmit(event) {
    event.preventDefault();
    const label = cleanLabel(input.value);
    input.value = "";
    if (label) choose("example", label);
    else input.focus();
  }
  const add = h(
    "button.square",
    { type: "submit", "aria-label": "Add the object", title: "Add the object" },
    icon("plus"),
  );
  return h("form.namer", { onsubmit }, input, add);
}

function nextStep() {
  const { version, stale } = state.model;
  const taught = taughtLabels();
  const thin = taught.filter((item) => item.images + item.boxes < FEW_PICTURES);
  if (version && !stale) {
    return [
      h("a.button", { href: link("try") }, "Try it", icon("next")),
      h("p.hint", `Version ${version} is up to date.`),
    ];
  }
  async function train() {
    await startTraining();
    location.hash = link("train");
  }
  let hint = version ? `The pictures have changed since version ${version}.` : "Ready when you are.";
  if (thin.length)
    hint = `${thin.length > 1 ? `${count(thin.length, "object")} have` : `“${thin[0].label}” has`} fewer than ${FEW_PICTURES} pictures.`;
  if (!taught.length) hint = "Add pictures of an object first.";
  return [
    button("Train", train, { kind: "primary", symbol: "train", disabled: !taught.length, "data-key": "train" }),
    h("p.hint", hint),
  ];
}

/** Give a function that gives an object's first picture, fetched only once it scrolls into view. */
function faces(signal) {
  const known = new Map();
  const labels = new WeakMap();
  const observer = new IntersectionObserver((entries) =>
    entries
      .filter((entry) => entry.isIntersecting)
      .forEach(async ({ target }) => {
        observer.unobserve(target);
        const {
          images: [first],
        } = await get("v1/images", ofModel({ kind: "example", label: labels.get(target), limit: 1 }), { signal });
        if (first && first.format !== "vector") fill(target, thumbnail(first.id));
      }),
  );
  signal.addEventListener("abort", () => observer.disconnect());
  watch(
    signal,
    () => state.edits,
    () => known.clear(),
  );
  return (label, images) => {
    if (images && known.has(label)) return known.get(label);
    const face = h("span.face", { "aria-hidden": true }, [...label][0]);
    if (images) {
      known.set(label, face);
      labels.set(face, label);
      observer.observe(face);
    }
    return face;
  };
}
