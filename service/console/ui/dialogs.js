// Modal dialogs. The browser keeps the focus inside one, and closes it on Escape.

import { h } from "./dom.js";
import { cleanLabel, LONGEST_LABEL } from "./format.js";
import { button, field, iconButton } from "./parts.js";

/** Show what `content(close)` gives. Resolves with what `close` is given, or with null if it is dismissed. */
export function dialog(title, content, { size = "small", mayDismiss = () => true } = {}) {
  return new Promise((resolve) => {
    let result = null;
    function close(value = null) {
      result = value;
      element.close();
    }
    async function dismiss(event) {
      event?.preventDefault();
      if (await mayDismiss()) close();
    }
    function onclose() {
      element.remove();
      resolve(result);
    }
    const head = h("div.bar", h("h2", title), iconButton("close", "Close", dismiss));
    const attributes = { "aria-label": title, onclose, oncancel: dismiss };
    const element = h(`dialog.${size}`, attributes, h("div.stack", head, content(close)));
    document.body.append(element);
    element.showModal();
  });
}

export function closeDialogs() {
  for (const open of document.querySelectorAll("dialog")) open.close();
}

/** Ask before something that cannot be undone. */
export function confirm(title, text, action) {
  return dialog(title, (close) => [
    h("p", text),
    h(
      "div.row.end",
      button("Cancel", close, { autofocus: true }),
      button(action, () => close(true), { kind: "danger" }),
    ),
  ]);
}

/** A text box for a label, which suggests `names`. */
export function labelInput(names, attributes) {
  const id = `names-${Math.random().toString(36).slice(2)}`;
  const input = h("input", {
    list: id,
    maxlength: LONGEST_LABEL,
    autocomplete: "off",
    autocapitalize: "off",
    ...attributes,
  });
  return [
    input,
    h(
      "datalist",
      { id },
      names.map((name) => h("option", { value: name })),
    ),
  ];
}

export function askText({ title, label, action, hint, value = "", pattern = ".*\\S.*", suggestions = [] }) {
  const [input, list] = labelInput(suggestions, { value, pattern, title: hint, required: true, autofocus: true });
  queueMicrotask(() => input.select());
  return dialog(title, (close) => {
    function onsubmit(event) {
      event.preventDefault();
      close(cleanLabel(input.value));
    }
    const actions = h("div.row.end", button("Cancel", close), h("button.primary", { type: "submit" }, action));
    return h("form.stack", { onsubmit }, field(label, input, hint), list, actions);
  });
}
