// The frame around the screens: the header, the tabs, and the address that says which one is open.

import { call } from "./api.js";
import { modelMenu } from "./models.js";
import { isTraining, link, openModel, refresh, state, watch } from "./state.js";
import { teachScreen } from "./teach/screen.js";
import { trainingBanner } from "./train/job.js";
import { trainScreen } from "./train/screen.js";
import { tryScreen } from "./try/screen.js";
import { tuneScreen } from "./tune/screen.js";
import { closeDialogs } from "./ui/dialogs.js";
import { fill, h } from "./ui/dom.js";
import { icon } from "./ui/icons.js";
import { brand, button, iconButton, loading, notice } from "./ui/parts.js";
import { childOf, repeat } from "./ui/timing.js";
import { useScreen } from "./use/screen.js";

const SCREENS = new Map([
  ["teach", { title: "Teach", show: teachScreen }],
  ["train", { title: "Train", show: trainScreen }],
  ["try", { title: "Try", show: tryScreen }],
  ["tune", { title: "Tune", show: tuneScreen }],
  ["use", { title: "Use", show: useScreen }],
]);
const REFRESH_MS = 4000;
const WHILE_TRAINING_MS = 300;

export function shell(session, signal) {
  const tabs = h("nav.tabs", { "aria-label": "Steps" });
  const main = h("main", { tabindex: -1 }, loading());
  const fault = h("div.outage");
  let shown = null;
  let opened = null;

  async function route() {
    const [, model, wanted] = location.hash.match(/^#\/([\w-]{1,64})\/(\w+)$/) ?? [];
    const name = SCREENS.has(wanted) ? wanted : "teach";
    const { title, show } = SCREENS.get(name);
    shown?.abort();
    closeDialogs();
    const mine = (shown = childOf(signal));
    if (model !== opened) {
      opened = null;
      fill(main, loading());
      try {
        await openModel(model, mine.signal);
      } catch (error) {
        if (mine.signal.aborted) return;
        return fill(main, notice("bad", error.message, button("Try again", route)));
      }
      if (mine.signal.aborted) return;
      opened = state.model.name;
    }
    history.replaceState(null, "", link(name));
    document.title = `${title} · ${opened} · robosight`;
    const tab = ([key, screen]) =>
      h("a", { href: link(key), "aria-current": key === name ? "page" : null }, icon(key), screen.title);
    fill(tabs, [...SCREENS].map(tab));
    const banner = ["teach", "train"].includes(name) ? null : trainingBanner(mine.signal);
    fill(main, h("h1.unseen", title), banner, show(mine.signal, session));
    scrollTo(0, 0);
    (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  }

  async function signOut() {
    await call("DELETE", "v1/session");
    dispatchEvent(new Event("locked"));
  }

  let refreshedAt = performance.now();
  repeat(signal, WHILE_TRAINING_MS, async () => {
    if (!isTraining() && performance.now() - refreshedAt < REFRESH_MS) return;
    await refresh();
    refreshedAt = performance.now();
  });
  watch(
    signal,
    () => state.fault,
    () => fill(fault, state.fault && notice("bad", `${state.fault} The console keeps trying.`)),
  );
  addEventListener("hashchange", route, { signal });
  route();

  const tools = h("div.tools", modelMenu(signal), session.key_required && iconButton("leave", "Sign out", signOut));
  return h("div.shell", h("header", brand(), tabs, tools), fault, main);
}
