// Tune: the thresholds, the frames that the model was unsure of, and its versions.

import { state, watch } from "../state.js";
import { untrained } from "../train/job.js";
import { h } from "../ui/dom.js";
import { loader } from "../ui/parts.js";
import { reviewQueue } from "./review.js";
import { thresholds } from "./thresholds.js";
import { versions } from "./versions.js";

export function tuneScreen(signal) {
  const top = h("div");
  const reload = loader(top, async () =>
    state.model.version ? thresholds() : untrained("Once it is, you set here how sure it must be to name an object."),
  );
  watch(signal, () => [state.model.version, state.model.created_at], reload);
  return h("div.stack", top, reviewQueue(signal), versions(signal));
}
