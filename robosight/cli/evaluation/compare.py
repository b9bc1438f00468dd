"""`robosight compare`."""

from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.options import MODEL, NOT_GOOD_ENOUGH, URL, Json, Model, Url, connect, say, say_json, say_table

if TYPE_CHECKING:
    from robosight.schemas.reports.comparison import Comparison

_LISTED = 10


def compare(
    before: Annotated[int, typer.Argument(min=1, help="The version to compare with.")],
    after: Annotated[int, typer.Argument(min=1, help=f"If this one is clearly worse, exit with {NOT_GOOD_ENOUGH}.")],
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Run the check pictures through two versions, and list each label's gains and losses."""
    with connect(url, model) as client:
        comparison = client.manage.compare(before, after)
    say_json(comparison) if as_json else say_comparison(comparison)
    if comparison.worse:
        raise typer.Exit(NOT_GOOD_ENOUGH)


def say_comparison(comparison: "Comparison", most_labels: int | None = None) -> None:
    """Print the labels whose figures differ, and the first pictures that changed."""
    checked = comparison.source == "check pictures"
    rows: list[list[object]] = []
    for one in comparison.labels:
        if one.before != one.after or one.gains or one.losses:
            shares = ["" if share is None else f"{share:.0%}" for share in (one.before, one.after)]
            rows.append([one.label or "(must not be named)", one.pictures, *shares, *[one.gains, one.losses] * checked])
    say(comparison.reason)
    if rows:
        say_table(["label", "pictures", "right before", "after", *["gains", "losses"] * checked], rows[:most_labels])
    for picture in comparison.changed[:_LISTED]:
        place = f" at {picture.box}" if picture.box else ""
        answers = f"was {picture.before or 'not named'}, is {picture.after or 'not named'}"
        change = "better" if picture.better else "worse"
        say(f"  {change}: {picture.name}{place} ({picture.label or 'background'}) {answers}")
    if (more := sum(one.gains + one.losses for one in comparison.labels) - _LISTED) > 0:
        say(f"  and {more} more: see --json.")
