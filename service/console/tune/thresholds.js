// The two thresholds, over the scores that they divide. Robots feel a change at once, so it takes an Apply.

import { call, get } from "../api.js";
import { ofModel } from "../state.js";
import { activeVersion } from "../train/job.js";
import { fill, h } from "../ui/dom.js";
import { percent } from "../ui/format.js";
import { button, card, figure } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { histogram } from "./histogram.js";
import { outcomes } from "./outcomes.js";
import { perObject } from "./per-object.js";

const SLIDERS = {
  accept: ["Accept", "From this score up, the object is named."],
  reject: ["Reject", "Below this, the answer is “unknown”."],
};
const ESTIMATE =
  "Estimated on held-out pictures, from these two thresholds alone. An answer is also uncertain when two objects score almost alike.";

export async function thresholds() {
  const query = ofModel();
  let [{ report, labels }, inForce] = await Promise.all([activeVersion(), get("v1/thresholds", query)]);
  /** Only what the user has moved is sent, so that the rest goes on following calibration. */
  let draft = structuredClone(inForce.user);
  let changed = false;

  const plot = histogram(report.scores);
  const figures = h("div.figures.compact");
  const status = h("span.hint", { role: "status" });
  const own = h("div");
  const apply = button("Apply", () => save(draft, "The thresholds are in force."), { kind: "primary" });
  const reset = button("Back to calibrated", () => save({}, "The calibrated thresholds are in force."), {
    symbol: "undo",
  });
  const sliders = Object.entries(SLIDERS).map(([name, [title, hint]]) => {
    const oninput = ({ target }) => target.value !== "" && target.validity.valid && move(name, target.valueAsNumber);
    const limits = { min: 0, max: 1, oninput };
    const range = h(`input.${name}`, { type: "range", step: 0.01, "aria-label": title, ...limits });
    const exact = h("input", {
      type: "number",
      step: "any",
      "aria-label": `${title}, exactly`,
      onchange: () => render(),
      ...limits,
    });
    return {
      name,
      range,
      exact,
      element: h("div.slider", h("div.row", h("strong", title), h("span.hint.grow", hint), exact), range),
    };
  });

  function pair() {
    const { calibrated } = inForce;
    const accept = draft.accept ?? Math.max(calibrated.accept, draft.reject ?? 0);
    return { accept, reject: draft.reject ?? Math.min(calibrated.reject, accept) };
  }

  function move(name, value) {
    draft[name] = value;
    if (draft.accept != null && draft.reject > draft.accept) draft.accept = draft.reject = value;
    touch();
  }

  function touch() {
    changed = true;
    render();
  }

  async function save(json, message) {
    const before = inForce.user;
    async function put(body) {
      try {
        take(await call("PUT", "v1/thresholds", query, { json: body, ifMatch: inForce.etag }));
      } catch (error) {
        if (error.code === "changed_meanwhile") take(await get("v1/thresholds", query));
        throw error;
      }
    }
    await put(json);
    toast(message, () => put(before));
  }

  function take(reply) {
    [inForce, draft, changed] = [reply, structuredClone(reply.user), false];
    fill(own, perObject(labels, draft, inForce, touch));
    render();
  }

  function render() {
    const now = pair();
    plot.show(now);
    for (const { name, range, exact } of sliders) {
      range.value = now[name];
      if (exact !== document.activeElement) exact.value = +now[name].toFixed(3);
    }
    const { misses, misnamed, falseAccepts, uncertain } = outcomes(report.scores, now);
    fill(
      figures,
      figure(percent(misses), "Misses", "taught objects that do not get their name"),
      figure(percent(falseAccepts), "False accepts", "untaught objects that get a name"),
      figure(percent(misnamed), "Wrong names", "taught objects that get another's name"),
      figure(percent(uncertain), "Uncertain", "taught objects between the thresholds"),
    );
    const { accept, reject, labels: single } = inForce.user;
    const mine = accept != null || reject != null || Object.keys(single).length > 0;
    fill(
      status,
      changed
        ? "Not applied yet"
        : mine
          ? "Your own thresholds are in force"
          : "The calibrated thresholds are in force",
    );
    apply.disabled = !changed;
    reset.disabled = !changed && !mine;
  }

  take(inForce);
  return card(
    ["Thresholds", plot.legend],
    h(
      "div.tuner",
      h(
        "div.stack",
        plot.element,
        sliders.map((slider) => slider.element),
      ),
      h("div.stack.tight", figures, h("p.hint", ESTIMATE)),
    ),
    h("details", h("summary", "Thresholds for single objects"), own),
    h("div.row.end", status, reset, apply),
  );
}
