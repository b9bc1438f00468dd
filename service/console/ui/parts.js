// Small pieces that every screen uses.

import { fill, h, refill } from "./dom.js";
import { icon } from "./icons.js";

const NOTICE_ICONS = { info: "info", warn: "alert", bad: "alert" };

export const brand = () => h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), h("span", "robosight"));
export const loading = () => h("p.loading", { role: "status" }, "Loading…");

/** A button that ignores clicks until `action` has ended. Unlike a disabled one, it keeps the focus. */
export function button(text, action, { kind, symbol, ...attributes } = {}) {
  async function onclick() {
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", true);
    try {
      await action();
    } finally {
      element.removeAttribute("aria-busy");
    }
  }
  const spec = kind ? `button.${kind}` : "button";
  const element = h(spec, { type: "button", onclick, ...attributes }, symbol && icon(symbol), text && h("span", text));
  return element;
}

export const iconButton = (symbol, name, action) =>
  button(null, action, { kind: "plain.square", symbol, "aria-label": name, title: name });

/** A button that opens the file chooser. `chooser` holds the attributes of the file input. */
export function fileButton(text, chooser, take, options) {
  function onchange() {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  }
  const input = h("input", { type: "file", hidden: true, onchange, ...chooser });
  return [button(text, () => input.click(), options), input];
}

export function field(label, control, hint) {
  return h("div.field", h("label", h("span", label), control), hint && h("p.hint", hint));
}

/** A menu of `choices`, which holds the text for each value. */
export function choice(choices, value) {
  const option = ([key, text]) => h("option", { value: key }, text);
  return h("select", { value }, Object.entries(choices).map(option));
}

/** Buttons of which one is pressed. `choices` holds pairs of a value and its text. */
export function segments(name, choices, chosen, choose) {
  const buttons = choices.map(([value, text]) => {
    function onclick(event) {
      for (const other of buttons) other.setAttribute("aria-pressed", other === event.currentTarget);
      choose(value);
    }
    return h(
      "button",
      { type: "button", "aria-pressed": value === chosen, "data-key": value, onclick },
      h("span", text),
    );
  });
  return h("div.segments", { role: "group", "aria-label": name }, buttons);
}

export function card(title, ...children) {
  const [text, ...tools] = [title].flat();
  return h("section.card.stack", { "aria-label": text }, h("div.bar", h("h2", text), tools), children);
}

export function notice(kind, text, ...actions) {
  const role = kind === "bad" ? "alert" : "status";
  return h(`div.notice.${kind}`, { role }, icon(NOTICE_ICONS[kind]), h("div.grow", text), actions);
}

export function emptyState(symbol, title, text, ...actions) {
  return h("div.empty", icon(symbol), h("h3", title), h("p", text), actions.some(Boolean) && h("div.row", actions));
}

/** One large figure, with its name and meaning. */
export const figure = (value, name, meaning) =>
  h("div.figure", h("span.name", name), h("strong", value), h("span.hint", meaning));

export const meter = (share, kind = "accent") => h(`span.meter.${kind}`, { style: { "--share": share } });

export function table(headings, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      headings.map((text) => h("th", { scope: "col" }, text)),
    ),
  );
  return h(
    "div.scroller",
    h(
      "table",
      head,
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );
}

/** Give a function that hands what `load` gives to `show`, or tells in `fault` why it failed. The latest call wins. */
export function reader(fault, load, show) {
  let latest = 0;
  return async function read() {
    const turn = ++latest;
    try {
      const loaded = await load();
      if (turn === latest) show(loaded);
    } catch (error) {
      if (turn === latest) refill(fault, notice("bad", error.message, button("Try again", read)));
    }
  };
}

/** The same, where `load` makes what fills `element`. */
export function loader(element, load) {
  fill(element, loading());
  return reader(element, load, (content) => refill(element, content));
}
