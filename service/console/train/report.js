// How good a version is, and what to do about it.

import { describe } from "../pictures/examples.js";
import { exhibits } from "../pictures/exhibit.js";
import { inConsoleWords } from "../store/wording.js";
import { h } from "../ui/dom.js";
import { count, moment, number, percent, recognizer, score } from "../ui/format.js";
import { button, card, figure, meter, table } from "../ui/parts.js";
import { compareVersions } from "./comparison.js";
import { confusion } from "./confusion.js";

const GOOD = 0.9;
const POOR = 0.7;

export function report(model, signal, { version, created_at, settings, report, comparison }) {
  const { accuracy, misses, false_accepts_range, second_looks, chosen, detection, inspection } = report;
  const advice = [...new Set([...report.advice, ...(detection?.advice ?? []), ...(inspection?.advice ?? [])])];
  const about = h("span.hint", `${recognizer(settings)} · ${moment(created_at)}`);
  const figures = h(
    "div.figures",
    figure(
      percent(accuracy),
      "Accuracy",
      accuracy == null ? "needs two objects, and two views of one" : "of held-out pictures had the right object first",
    ),
    figure(percent(misses), "Misses", "of taught objects will not get their name"),
    figure(
      false_accepts_range?.map(percent).join(" to ") ?? percent(report.false_accepts),
      "False accepts",
      "of untaught objects will get a name",
    ),
  );
  const choices = [
    "any_rotation" in chosen && (chosen.any_rotation ? "Objects may be turned." : "Objects must stay upright."),
    second_looks != null && `${percent(second_looks)} of held-out pictures needed a second look.`,
    "second_look_weight" in chosen && `A second look counts ${percent(chosen.second_look_weight)}.`,
  ].filter(Boolean);
  return [
    card(
      [`Report of version ${version}`, about],
      [
        figures,
        choices.length > 0 && h("p.hint", choices.join(" ")),
        comparison?.source === "check pictures" && against(model, version, comparison),
      ],
    ),
    inspection && card("Inspection", inspecting(model, signal, inspection)),
    advice.length > 0 &&
      card(
        "Advice",
        h(
          "ul.advice",
          advice.map((text) => h("li", inConsoleWords(text))),
        ),
      ),
    h(
      "div.pair",
      card("Accuracy per object", perObject(report.labels)),
      report.labels.length > 1 && card("Confusion matrix", confusion(report)),
    ),
    card("Suspect examples", suspects(model, signal, version, report.suspects)),
    detection && card("Finding objects in scenes", finding(model, signal, detection)),
  ];
}

function share(value) {
  const kind = value >= GOOD ? "good" : value >= POOR ? "warn" : "bad";
  return value == null ? h("span.hint", "not measured") : h("div.share", meter(value, kind), h("span", percent(value)));
}

function perObject(labels) {
  const worstFirst = labels.toSorted(
    (a, b) => (b.misses ?? 2) - (a.misses ?? 2) || (a.accuracy ?? -1) - (b.accuracy ?? -1),
  );
  const row = ({ label, examples, views, accuracy, misses }) => [
    label,
    share(accuracy),
    percent(misses),
    `${number(views)} of ${number(examples)}`,
  ];
  return [
    table(["Object", "Accuracy", "Misses", "Views"], worstFirst.map(row)),
    h("p.hint", "Worst first. Nearly identical pictures count as one view."),
  ];
}

function suspects(model, signal, version, list) {
  if (!list.length) return h("p.hint", "None: no picture looks as if it had the wrong label.");
  function one({ id, label, looks_like, scene }) {
    const taught = label && model.label(label, version);
    function remedy(image) {
      if (scene) return !image.boxes.some((box) => box.label === taught?.name) && "Boxes changed";
      return image.label !== (taught?.name ?? null) && `Moved to ${describe(image)}`;
    }
    const suggestion = model.label(looks_like, version);
    return { id, title: label ?? "Distractor", text: `looks like ${looks_like}`, suggestion, remedy };
  }
  return [
    h("p.hint", "These may have the wrong label. Open one to move or delete it."),
    exhibits(model, signal, list.map(one)),
  ];
}

const holdsCentreOf = ([x, y, width, height], [left, top, across, down]) =>
  Math.abs(left + across / 2 - (x + width / 2)) < width / 2 && Math.abs(top + down / 2 - (y + height / 2)) < height / 2;

function finding(model, signal, { taught_from, held_out, labels, unboxed }) {
  if (taught_from !== "boxes")
    return h(
      "p.hint",
      `Learnt from ${taught_from}. To measure and improve it, add scenes with boxes on the Teach screen.`,
    );
  const row = ([label, tally]) => [label, share(tally.precision), share(tally.recall), number(tally.objects)];
  const place = ({ scene, name, label, box, score: value }) => ({
    id: scene,
    box,
    title: name,
    text: `${label}, ${score(value)}`,
    remedy: ({ boxes }) => boxes.some((one) => holdsCentreOf(one.box, box) && holdsCentreOf(box, one.box)) && "Boxed",
  });
  return [
    held_out
      ? [
          h(
            "p.hint",
            `On ${count(held_out.objects, "object")} in held-out scenes, ${percent(held_out.recall)} were found, and ${percent(held_out.precision)} of the finds were right.`,
          ),
          table(["Object", "Precision", "Recall", "Objects"], Object.entries(labels).map(row)),
        ]
      : h("p.hint", "There are too few scenes to hold any out. Add more to measure it."),
    unboxed.length > 0 && [
      h("p.hint", "These scenes seem to hold an object that has no box. Open one to draw it."),
      exhibits(model, signal, unboxed.map(place)),
    ],
  ];
}

function inspecting(model, signal, { labels }) {
  const row = ({ label, good, bad, false_rejects, false_rejects_range }) => [
    label,
    number(good),
    number(bad),
    [percent(false_rejects), h("span.hint", ` (${false_rejects_range.map(percent).join(" to ")})`)],
  ];
  function odd(key, text) {
    const one =
      (label) =>
      ({ id, anomaly }) => ({ id, title: label, text: `anomaly ${score(anomaly)}` });
    const items = labels.flatMap((report) => report[key].map(one(report.label)));
    return items.length > 0 && [h("p.hint", text), exhibits(model, signal, items)];
  }
  return [
    table(["Object", "Good", "Bad", "Good failed"], labels.map(row)),
    h("p.hint", "Each good part was held out in turn. The range is what so many pictures promise, nine times in ten."),
    odd("suspects", "These good parts look defective, and teach it to pass their like. Open one to delete it."),
    odd("missed", "These bad parts still pass. Open one to mark its defect."),
  ];
}

/** How it did against the version before it, where there were check pictures to tell. */
function against(model, version, comparison) {
  const open = button("Compare", () => compareVersions(model, comparison.before, version, comparison), {
    kind: "plain",
  });
  return h("div.row", h("span.hint", comparison.reason), comparison.changed.length > 0 && open);
}
