"""Printing a training's report, and an evaluation, for a person."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from robosight.cli.options import say, say_table

if TYPE_CHECKING:
    from robosight.schemas.reports.evaluation import Evaluation
    from robosight.schemas.reports.report import Confusion, Report

_BRIEF_ROWS = 12


def percent(share: float | None) -> str:
    """Write a share, or a dash for one that could not be measured."""
    return "-" if share is None else f"{share:.1%}"


def say_report(report: "Report", *, whole: bool = False) -> None:
    """Print what to expect of a version. Unless `whole`, only the worst of many labels are listed."""
    labels = report.labels
    if not whole and len(labels) > _BRIEF_ROWS:
        labels = sorted(labels, key=lambda one: (-(1 if one.misses is None else one.misses), one.accuracy or 0))[
            :_BRIEF_ROWS
        ]
    rows = [[one.label, one.examples, one.views, percent(one.accuracy), percent(one.misses)] for one in labels]
    say_table(["label", "examples", "views", "accuracy", "misses"], rows)
    if len(labels) < len(report.labels):
        say(f"These are the worst {len(labels)} of {len(report.labels)} labels.")
    figures = {"accuracy": report.accuracy, "misses": report.misses, "second looks": report.second_looks}
    known = [f"{name} {percent(share)}" for name, share in figures.items() if share is not None]
    if report.false_accepts_range:
        known.append("false accepts {:.0%} to {:.0%}".format(*report.false_accepts_range))
    if known:
        say(f"On held-out examples: {', '.join(known)}.")
    _say_chosen(report.chosen)
    _say_confused(report.confused if whole else report.confused[:3])
    for suspect in report.suspects if whole else ():
        say(f"Mislabelled? {suspect.name} ({suspect.label or 'background'}) looks like {suspect.looks_like}.")
    if report.detection and (tally := report.detection.held_out):
        say(f"Detection on held-out scenes: precision {percent(tally.precision)}, recall {percent(tally.recall)}.")
    for one in report.inspection.labels if report.inspection else ():
        low, high = one.false_rejects_range
        say(f"Inspection of {one.label}: {one.used} good parts, {one.bad} bad, false rejects {low:.0%} to {high:.0%}.")
    heads = (head.advice for head in (report.detection, report.inspection) if head)
    for line in chain(report.advice, *heads):
        say(f"Advice: {line}")


def say_evaluation(result: "Evaluation") -> None:
    """Print how a model did on labelled pictures."""
    from robosight.schemas.reports.report import most_confused

    if result.labels:
        rows = [[one.label, one.pictures, percent(one.accuracy), percent(one.misses)] for one in result.labels]
        say_table(["label", "pictures", "accuracy", "misses"], rows)
        _say_confused(most_confused(result.confusion))
        say(
            f"{result.pictures} pictures of taught objects: error {percent(result.error)}, "
            f"named right {percent(result.named_right)}, named wrong {percent(result.named_wrong)}."
        )
    if result.untaught:
        say(f"{result.untaught} pictures of other things: {percent(result.untaught_named)} named.")
    else:
        say("False accepts were not measured: add pictures of things that are not taught, with --untaught.")
    if result.right_at_5 is not None:
        say(f"With the threshold at 5% false accepts, {percent(result.right_at_5)} would be named right.")


def _say_chosen(chosen: Mapping[str, float]) -> None:
    choices = []
    if "any_rotation" in chosen:
        choices.append("objects may be turned" if chosen["any_rotation"] else "objects stay upright")
    if "second_look_weight" in chosen:
        choices.append(f"a second look counts {chosen['second_look_weight']:.0%}")
    if choices:
        say(f"Training chose: {', and '.join(choices)}.")


def _say_confused(cells: Sequence["Confusion"]) -> None:
    for cell in cells:
        say(f"{cell.label} was taken for {cell.taken_for} {'once' if cell.count == 1 else f'{cell.count} times'}.")
