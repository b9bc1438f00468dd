// The frames that got no match, each one click away from becoming an example.

import { call, get, post, url } from "../api.js";
import { chooseMeaning, describe, DISTRACTOR } from "../pictures/examples.js";
import { link, ofModel, refresh, state, watch } from "../state.js";
import { confirm } from "../ui/dialogs.js";
import { fill, h, refill } from "../ui/dom.js";
import { capitalised, count, moment, number, score } from "../ui/format.js";
import { button, card, iconButton, notice } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";

const SHOWN = 12;
const THUMBNAIL = 320;

export function reviewQueue(signal) {
  const tools = h("div.row.tight");
  const body = h("div.stack.tight");

  // It is not reloaded by itself: a frame that moved under the pointer would be taught as the wrong object.
  async function reload() {
    const { capacity, total, frames } = await get("v1/review", ofModel({ limit: SHOWN }), { signal });
    const check = (capacity > 0 || total > 0) && button("Refresh", reload, { kind: "plain", "data-key": "refresh" });
    refill(tools, check, total > 0 && button("Discard all", () => discardAll(total), { kind: "plain.risky" }));
    if (!total) return fill(body, capacity ? waiting() : switchedOff());
    const part = total > SHOWN ? `The newest ${SHOWN} of ${number(total)}. ` : "";
    refill(body, h("p.hint", `${part}Say what each one shows, then train again.`), h("div.doubts", frames.map(doubt)));
  }

  async function discardAll(total) {
    if (!(await confirm(`Discard ${count(total, "frame")}?`, "This cannot be undone.", "Discard"))) return;
    await call("DELETE", "v1/review", ofModel());
    await reload();
  }

  function doubt({ id, created_at, answer }, index) {
    const path = `v1/review/${id}`;
    const [best] = answer.candidates;
    async function teach(meaning) {
      if (!meaning) return;
      await post(`${path}/teach`, ofModel(meaning)).finally(reload);
      toast(`Added to ${describe(meaning)}.`);
      await refresh();
    }
    const action = (key, text, meaning) =>
      button(text, async () => teach(await meaning()), { "data-key": `${key} ${index}` });
    return h(
      "div.doubt",
      h(
        "div.picture",
        h("img", { alt: "", src: url(`${path}/thumbnail`, ofModel({ size: THUMBNAIL })), title: moment(created_at) }),
      ),
      h(
        "div.bar",
        h(`span.pill.${answer.status}`, capitalised(answer.status)),
        h("span.hint.grow", score(best.score)),
        iconButton("trash", "Discard the frame", () => call("DELETE", path, ofModel()).finally(reload)),
      ),
      action("best", `It is “${best.label}”`, () => ({ label: best.label })),
      h(
        "div.halves",
        action("none", "Distractor", () => DISTRACTOR),
        action("other", "Other…", () => chooseMeaning("What is in the picture?")),
      ),
    );
  }

  const element = card(["Uncertain frames", tools], body);
  watch(
    signal,
    () => state.model.version !== null,
    () => {
      element.hidden = !state.model.version;
      if (state.model.version)
        reload().catch((error) => fill(body, notice("bad", error.message, button("Try again", reload))));
    },
  );
  return element;
}

const waiting = () =>
  h(
    "p.hint",
    "None are waiting. Whenever a robot or ",
    h("a", { href: link("try") }, "Try"),
    " gets “uncertain” or “unknown”, the frame is kept here.",
  );

const switchedOff = () =>
  h(
    "p.hint",
    "The service keeps no frames unless you ask it to. Start it with ",
    h("code", "ROBOSIGHT_REVIEW_FRAMES=200"),
    ", and those that get no match wait here for you to label.",
  );
