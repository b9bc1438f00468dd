// One stored picture, large, with what can be done to it.

import { dialog, whileWaiting } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { moment } from "../ui/format.js";
import { button } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { editBoxes } from "./box-editor.js";
import { chooseDestination, deleteImages, relabel, thumbnail } from "./examples.js";
import { editScene } from "./scenes.js";
import { stageOf, storedPicture } from "./upright.js";

const SHOWN_SIZE = 1024;
const USES = {
  check: "Check picture",
  calibration: "Calibration picture",
  bad: "Bad part",
  "bad-check": "Bad check picture",
};

/** `suggestion` is a held label to offer as the right one. */
export async function openImage(model, id, suggestion) {
  const image = await whileWaiting("Picture", (signal) => model.get(`v1/images/${id}`, {}, { signal }));
  if (!image) return;
  if (image.boxes) return editScene(model, image);
  const isVector = image.format === "vector";
  const size = isVector ? `${image.width} numbers` : `${image.width} × ${image.height} ${image.format}`;
  const facts = [image.name, size, image.box && `box ${image.box.join(", ")}`, moment(image.created_at)];

  function content(close) {
    const closing = (action) => async () => (await action()) && close();
    const move = (annotation) => annotation && relabel(model, [image], annotation);
    const moveTo = async () => move(await chooseDestination(model, "Move the picture to", image.kind));
    const offer = suggestion && suggestion.name !== image.label;
    return [
      !isVector && h("div.enlarged", thumbnail(model, id, SHOWN_SIZE)),
      h("p.hint", facts.filter(Boolean).join(" · ")),
      h(
        "div.row.end",
        button(
          "Delete",
          closing(() => deleteImages(model, [image])),
          { kind: "plain.risky", symbol: "trash" },
        ),
        image.kind === "bad" &&
          !image.box &&
          button(
            "Mark the defect",
            closing(() => markDefects(model, image)),
          ),
        button("Move to…", closing(moveTo)),
        offer &&
          button(
            `Move to “${suggestion}”`,
            closing(() => move({ label: suggestion })),
            { kind: "primary" },
          ),
      ),
    ];
  }
  const title = [USES[image.kind], image.label].filter(Boolean).join(": ") || "Distractor";
  return dialog(title, content, { size: "medium" });
}

/** A picture's box cannot be changed, so its file is taught anew with each box. */
async function markDefects(model, image) {
  const path = `v1/images/${image.id}`;
  const label = model.label(image.label);
  const picture = await whileWaiting(image.name, (signal) => storedPicture(model, image, signal));
  async function replace(boxes) {
    const files = [new File([await model.get(`${path}/file`)], image.name)];
    // A box around all of it is that very picture, which must then stay.
    const parts = boxes.filter(({ box }) => String(box) !== String([0, 0, image.width, image.height]));
    for (const { box } of parts) await model.call("POST", "v1/images", { label, bad: true, box }, { files });
    if (parts.length === boxes.length) await model.call("DELETE", path);
  }
  async function save(boxes) {
    if (!boxes.length) return;
    await model.changing(() => replace(boxes), label);
    toast(boxes.length > 1 ? "The defects are marked." : "The defect is marked.");
  }
  const help = "Drag a small box around each defect.";
  const options = { title: image.name, help, boxes: [], nameNext: () => "defect", save };
  return picture && editBoxes({ ...options, stage: stageOf(picture) });
}
