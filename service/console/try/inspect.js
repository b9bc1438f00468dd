// Is it good? The verdict, with a heat map of where the part differs from the good ones.

import { addExample, chooseAnnotation, describe, annotationOf, takeBack, taughtAs } from "../pictures/examples.js";
import { bitmapOf } from "../pictures/stage.js";
import { upright } from "../pictures/upright.js";
import { inConsoleWords } from "../store/wording.js";
import { fill, h } from "../ui/dom.js";
import { capitalised, count, score } from "../ui/format.js";
import { button, card, table } from "../ui/parts.js";
import { toast } from "../ui/toasts.js";
import { teachShown } from "./correct.js";
import { option } from "./options.js";
import { announce, timing } from "./verdict.js";

const CUT = 0.5;
const KINDS = { pass: "good", fail: "bad" };
const HEAT = "Yellow is unusual, and red is past the cut.";
const options = { heat: true, each: false };

export function inspecting(model, viewer) {
  const { stage } = viewer;
  const headline = h("div.verdict", { role: "status" }, h("span.hint", "Looking…"));
  const [took, bar, reason, parts] = [h("span.hint"), h("div.candidates"), h("p.hint.reason"), h("div.optional")];
  let label = null;

  function teachAs(bad) {
    const known = label;
    async function choose() {
      const annotation = known
        ? { label: known }
        : await chooseAnnotation(model, "Which part is it?", { distractor: null });
      return annotation && { ...annotation, bad };
    }
    return teachShown(model, viewer, choose, { teach: addPart });
  }
  const correction = card(
    "Wrong? Teach this picture as",
    h(
      "div.chips",
      button("A good part", () => teachAs(false), { symbol: "check" }),
      button("A bad part", () => teachAs(true), { symbol: "ban" }),
    ),
  );
  correction.hidden = true;

  async function ask(frame, signal) {
    const query = { annotate: options.heat ? "base64" : null, each: options.each ? "object" : null };
    const answer = await model.post("v1/inspect", query, { body: await frame.file(), signal });
    return { picture: answer.picture && (await bitmapOf(answer.picture)), show: () => show(answer) };
  }

  function show(answer) {
    const { status, anomaly, defects } = answer;
    label = answer.label === null ? null : model.label(answer.label, answer.version);
    announce(headline, verdict(answer));
    fill(took, timing(answer));
    const meter = h(`span.meter.${KINDS[status]}`, { style: { "--share": anomaly } });
    const cut = h("span.mark", { title: `The cut, at ${CUT}`, style: { "--at": CUT } });
    fill(bar, h("span.name", "Anomaly"), h("div.track", meter, cut), h("span.value", score(anomaly)));
    const found = defects.length ? `${count(defects.length, "defect")}.` : "It looks like the good parts.";
    fill(reason, answer.reason ? inConsoleWords(answer.reason) : found, answer.picture && ` ${HEAT}`);
    const row = (part, index) => [index + 1, h("div.verdict.small", verdict(part)), score(part.anomaly)];
    fill(parts, answer.parts?.length > 0 && table(["Part", "Verdict", "Anomaly"], answer.parts.map(row)));
    // A picture of several parts is no example of one.
    correction.hidden = Boolean(answer.parts);
    // The heat map comes with its boxes drawn.
    if (answer.picture) return;
    fill(
      stage.overlay,
      answer.parts?.map((part, index) => stage.box(part.box, index + 1, { kind: KINDS[part.status] })),
      (answer.parts ?? [answer]).map((part) => part.defects.map(({ box }) => stage.box(box, null, { kind: "bad" }))),
    );
  }

  return {
    ask,
    element: h("div.stack", card(["Verdict", took], headline, bar, reason, parts), correction),
    switches: [option("Heat map", options, "heat", viewer), option("Each object by itself", options, "each", viewer)],
  };
}

/** The service moves no picture between the good parts and the bad, so such a one is deleted and added anew. */
async function addPart(model, file, annotation) {
  const { stored } = await upright(model, file, { size: 16 });
  const twin = stored.find(({ kind, box }) => !box && kind === (annotation.bad ? "example" : "bad"));
  if (!twin) return addExample(model, file, annotation);
  const add = (as) => model.change("POST", "v1/images", as, { files: [file] });
  const before = taughtAs(twin.kind, annotationOf(model, twin));
  await model.change("DELETE", `v1/images/${twin.id}`, {}, { ifMatch: twin.etag });
  const { ids } = await add(annotation).catch((error) => add(before).then(() => Promise.reject(error)));
  toast(`Moved 1 picture to ${describe(annotation)}.`, async () => (await takeBack(model, ids)) || add(before));
}

const verdict = ({ status, label }) => [
  label === null ? h("strong.unsure", "no name") : h("strong", label),
  h(`span.pill.${KINDS[status]}`, capitalised(status)),
];
