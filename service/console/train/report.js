// How good a version is, and what to do about it.

import { openImage } from "../pictures/details.js";
import { thumbnail } from "../pictures/examples.js";
import { h } from "../ui/dom.js";
import { count, moment, number, percent, recogniser, score } from "../ui/format.js";
import { card, figure, meter, table } from "../ui/parts.js";
import { confusion } from "./confusion.js";

const GOOD = 0.9;
const POOR = 0.7;

export function report({ version, created_at, settings, report }) {
  const { accuracy, misses, false_accepts_range, second_looks, chosen, detection } = report;
  const advice = [...new Set([...report.advice, ...(detection?.advice ?? [])])];
  const about = h("span.hint", `${recogniser(settings)} · ${moment(created_at)}`);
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
    card([`Report of version ${version}`, about], [figures, choices.length > 0 && h("p.hint", choices.join(" "))]),
    advice.length > 0 &&
      card(
        "Advice",
        h(
          "ul.advice",
          advice.map((text) => h("li", text)),
        ),
      ),
    h("div.pair", card("Accuracy per object", perObject(report.labels)), card("Confusion matrix", confusion(report))),
    card("Suspect examples", suspects(report.suspects)),
    detection && card("Finding objects in scenes", finding(detection)),
  ];
}

function share(value) {
  const kind = value >= GOOD ? "good" : value >= POOR ? "warn" : "bad";
  return value == null ? h("span.hint", "not measured") : h("div.share", meter(value, kind), h("span", percent(value)));
}

function perObject(labels) {
  const worstFirst = labels.toSorted((a, b) => (b.misses ?? 2) - (a.misses ?? 2) || (a.accuracy ?? -1) - (b.accuracy ?? -1));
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

function exhibit(id, suggestion, title, text) {
  const onclick = () => openImage(id, suggestion);
  return h(
    "button.exhibit",
    { type: "button", onclick, disabled: !id },
    h("span.picture", id > 0 && thumbnail(id)),
    h("strong", title),
    h("span.hint", text),
  );
}

function suspects(list) {
  if (!list.length) return h("p.hint", "None: no picture looks as if it had the wrong label.");
  const one = ({ id, label, looks_like }) => exhibit(id, looks_like, label ?? "Distractor", `looks like ${looks_like}`);
  return [
    h("p.hint", "These may have the wrong label. Open one to move or delete it."),
    h("div.exhibits", list.map(one)),
  ];
}

function finding({ taught_from, held_out, labels, unboxed }) {
  if (taught_from !== "boxes")
    return h(
      "p.hint",
      `Learnt from ${taught_from}. To measure and improve it, add scenes with boxes on the Teach screen.`,
    );
  const row = ([label, tally]) => [label, share(tally.precision), share(tally.recall), number(tally.objects)];
  const place = ({ scene, name, label, score: value }) => exhibit(scene, null, name, `${label}, ${score(value)}`);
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
      h("div.exhibits", unboxed.map(place)),
    ],
  ];
}
