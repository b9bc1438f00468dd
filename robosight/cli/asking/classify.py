"""`robosight classify`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.asking.requests import Camera, Pictures, Region, Requests
from robosight.cli.asking.sheets import Csv, Row
from robosight.cli.options import MODEL, URL, Json, Model, Url, Version, connect, parse_box, say

if TYPE_CHECKING:
    from robosight.schemas.answering.answers import Answer, Batch

NO_MATCH = 3
_COLUMNS = ("status", "label", "score", "closest", "group", "model", "version")


def classify(
    paths: Pictures = None,
    camera: Camera = None,
    box: Region = None,
    regions: Annotated[bool, typer.Option("--regions", help="Answer for each of the camera's saved regions.")] = False,
    accept: Annotated[float | None, typer.Option(help="A score at or above this is a match.")] = None,
    reject: Annotated[float | None, typer.Option(help="A score below this is unknown.")] = None,
    top: Annotated[int | None, typer.Option(help="How many candidates --json lists.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say why, and name the nearest examples.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help=f"Exit with {NO_MATCH} unless all are matches.")] = False,
    version: Version = None,
    csv: Csv = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Say what each picture shows, one line each."""
    requests = Requests(paths, camera, csv, as_json)
    if regions and (box or not camera):
        raise typer.BadParameter("it goes with --camera, and not with --box", param_hint="--regions")
    options: dict[str, Any] = {"camera": camera, "version": version, "accept": accept, "reject": reject}
    options |= {"top": top, "explain": explain}
    with connect(url, model) as client:
        if regions:
            batches = requests.ask(partial(client.classify_regions, **options), _say_regions, _region_rows)
            answers: list[Answer] = [answer for batch in batches for answer in batch.results]
        else:
            answers = requests.ask(partial(client.classify, box=parse_box(box), **options), say_answer, _rows)
    requests.finish(_COLUMNS)
    if strict and any(answer.label is None for answer in answers):
        raise typer.Exit(NO_MATCH)


def say_answer(name: str, answer: "Answer") -> None:
    """Print an answer for a person."""
    if answer.label is not None:
        say(f"{name}: {answer.label} ({answer.score:.2f})")
    else:
        group = f", but in the group {answer.group}" if answer.group else ""
        say(f"{name}: no match, {answer.status}{group} (closest: {answer.candidates[0].label}, {answer.score:.2f})")
    if answer.warning:
        say(f"  {answer.warning}")
    if answer.explanation:
        say(f"  {answer.explanation.reason}")
        for example in answer.explanation.nearest:
            say(f"  near {example.name} ({example.label}), at {example.distance:.3f}")


def _say_regions(camera: str, batch: "Batch") -> None:
    for answer in batch.results:
        say_answer(f"{camera} {answer.name}", answer)


def _region_rows(batch: "Batch") -> list[Row]:
    return [{"name": answer.name, **row} for answer in batch.results for row in _rows(answer)]


def _rows(answer: "Answer") -> list[Row]:
    return [{"closest": answer.candidates[0].label, **answer.model_dump(include=set(_COLUMNS))}]
