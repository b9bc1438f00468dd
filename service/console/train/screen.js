// Train: one button, and the report of the version that answers.

import { isTraining, link, state, taughtLabels, watch } from "../state.js";
import { fill, h } from "../ui/dom.js";
import { count } from "../ui/format.js";
import { icon } from "../ui/icons.js";
import { button, emptyState, loader } from "../ui/parts.js";
import { activeVersion, jobProgress, startTraining } from "./job.js";
import { report } from "./report.js";
import { advancedSettings } from "./settings.js";

export function trainScreen(signal) {
  const settings = advancedSettings();
  const summary = h("div.grow");
  const train = button("Train", () => startTraining(settings.read()), { symbol: "train" });
  const onward = h("a.button.primary", { href: link("try") }, "Try it", icon("next"));
  const results = h("div.stack");

  watch(
    signal,
    () => [state.model, isTraining()],
    () => {
      const { version, stale, images } = state.model;
      const amounts = [
        count(taughtLabels().length, "object"),
        images.example && count(images.example, "picture"),
        images.background && count(images.background, "distractor"),
        images.scene && count(images.scene, "scene"),
      ];
      let title = stale ? `The pictures have changed since version ${version}` : `Version ${version} is up to date`;
      if (!version) title = taughtLabels().length ? "Ready to train" : "Nothing to train on yet";
      if (isTraining()) title = "Training a new version";
      fill(summary, h("h2", title), h("p.hint", amounts.filter(Boolean).join(" · ")));
      train.disabled = !taughtLabels().length || isTraining();
      train.classList.toggle("primary", !version || stale);
      onward.classList.toggle("primary", !stale);
      onward.hidden = !version || isTraining();
    },
  );

  const reload = loader(results, async () => (state.model.version ? report(await activeVersion()) : noReport()));
  watch(signal, () => [state.model.version, state.model.created_at, taughtLabels().length > 0], reload);
  const top = h(
    "section.card.stack",
    h("div.bar", summary, h("div.row", train, onward)),
    jobProgress(signal),
    settings.element,
  );
  return h("div.stack", top, results);
}

function noReport() {
  const teach = !taughtLabels().length && h("a.button.primary", { href: link("teach") }, "Teach an object");
  const text =
    "Training tests the model on pictures that it holds out. You see here how often it is right, and what to teach next.";
  return h("div.card", emptyState("train", "No report yet", text, teach));
}
