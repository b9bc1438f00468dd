// What a folder, a ZIP or a data set would teach, as the service reads it, shown before anything is stored.

import { post } from "../api.js";
import { ofModel } from "../state.js";
import { dialog } from "../ui/dialogs.js";
import { fill, h } from "../ui/dom.js";
import { count, number } from "../ui/format.js";
import { button, loading, notice, table } from "../ui/parts.js";

const LISTED = 200;
const NAME_STYLE = { "min-width": "min(220px, 35vw)" };
const NOUNS = { example: "picture", scene: "scene", background: "distractor", check: "check picture" };
const COLUMNS = { images: "Pictures", boxes: "Boxes", check_images: "Check pictures", check_boxes: "Check boxes" };
const OPTIONS = {
  teach_splits: ["Teach the test and validation splits too", (preview) => preview.images.check],
  empty_scenes: [
    "Pictures with no boxes show none of the objects",
    (preview) => preview.labels.some((row) => row.boxes) && preview.left_out.length,
  ],
  check: ["Keep them all as check pictures, which are never fitted", (preview) => preview.files.length],
};

/** Give a multipart body in which each file is named by its path, for `paths=true`. */
export function formOf(entries, content = (file) => file) {
  const body = new FormData();
  for (const { path, file } of entries) body.append("image", content(file), path.map(encodeURIComponent).join("/"));
  return body;
}

/** Ask what would be taught. A picture goes as its name alone. */
export function dryRun(entries, options, signal) {
  const body = formOf(entries, (file) => (/^(image|video)\//.test(file.type) ? new Blob() : file));
  return post("v1/images/dry-run", ofModel({ paths: true, ...options }), { body, signal });
}

/** List files with the reason why each is not taught. */
export function reasons(files) {
  const rows = files.slice(0, LISTED).map(({ name, reason }) => [h("div", { style: NAME_STYLE }, name), reason]);
  return [table(["File", "Reason"], rows), files.length > LISTED && h("p.hint", `The first ${LISTED} are listed.`)];
}

/**
 * Show a preview. `other` is the text of a second button, which overrules the files' own labels.
 * Resolves with `{preview, options}`, with "other", or with null if the user backs out.
 */
export function confirmUpload(entries, first, firstOptions, other) {
  const options = { ...firstOptions };
  function content(close) {
    const body = h("div.stack");
    const actions = h("div.row.end");
    const switches = h("div.stack.tight");
    let latest = 0;

    function show(preview) {
      fill(body, summary(preview));
      const add = button("Add", () => close({ preview, options }), {
        kind: "primary",
        disabled: !preview.files.length,
        autofocus: true,
      });
      fill(actions, button("Cancel", close), other && button(other, () => close("other")), add);
    }
    async function change(name, checked) {
      const turn = ++latest;
      options[name] = checked;
      fill(body, loading());
      fill(actions, button("Cancel", close));
      const preview = await dryRun(entries, options);
      if (turn === latest) show(preview);
    }
    fill(
      switches,
      Object.entries(OPTIONS).map(([name, [text, applies]]) => {
        const onchange = ({ target }) => change(name, target.checked);
        const box = h("input", { type: "checkbox", checked: Boolean(options[name]), onchange });
        return Boolean(applies(first)) && h("label.switch", box, text);
      }),
    );
    show(first);
    return [body, switches, actions];
  }
  return dialog("What will be added", content, { size: "medium" });
}

function summary({ formats, images, labels, rejected, left_out, notes, files }) {
  const amounts = Object.entries(images).map(([kind, amount]) => count(amount, NOUNS[kind]));
  const columns = Object.keys(COLUMNS).filter((key) => labels.some((row) => row[key]));
  const unused = (title, some) =>
    some.length > 0 &&
    h("details", { open: !files.length }, h("summary", `${count(some.length, "file")} ${title}`), reasons(some));
  return [
    files.length
      ? h("p", `Read as ${formats.join(" and ")}: ${amounts.join(", ")}.`)
      : notice("warn", "Nothing here can be taught by its own labels."),
    labels.length > 0 &&
      table(
        ["Object", ...columns.map((key) => COLUMNS[key])],
        labels.map((row) => [row.label, ...columns.map((key) => number(row[key]))]),
      ),
    notes.map((note) => notice("info", note)),
    unused("cannot be used", rejected),
    unused("will be left out", left_out),
  ];
}
