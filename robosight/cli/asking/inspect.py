"""`robosight inspect`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.asking.classify import NO_MATCH
from robosight.cli.asking.requests import Camera, Pictures, Region, Requests
from robosight.cli.asking.sheets import Csv, Row
from robosight.cli.options import MODEL, URL, Json, Model, Url, Version, connect, parse_box, say

if TYPE_CHECKING:
    from robosight.schemas.answering.inspection import Inspection, PartVerdict, Verdict

_BOX = ("x", "y", "width", "height")
_COLUMNS = ("part", "status", "label", "anomaly", "defects", *_BOX, "reason", "model", "version")


def inspect(
    paths: Pictures = None,
    camera: Camera = None,
    save: Annotated[
        Path | None, typer.Option(help="Write heat maps: to a .jpg file for one picture, or else into a folder.")
    ] = None,
    box: Region = None,
    each: Annotated[
        str | None, typer.Option(metavar="object|region", help="Each object that is found, or each saved region.")
    ] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="Hold every part against this label.")] = None,
    false_reject_rate: Annotated[float | None, typer.Option(help="The share of good parts that may fail.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help=f"Exit with {NO_MATCH} unless all pass.")] = False,
    version: Version = None,
    csv: Csv = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Pass or fail each part, and say where it is wrong."""
    requests = Requests(paths, camera, csv, as_json)
    annotate = requests.save_to(save, "inspected")
    options: dict[str, Any] = {"camera": camera, "each": each, "label": label, "false_reject_rate": false_reject_rate}
    with connect(url, model) as client:
        ask = partial(client.inspect, box=parse_box(box), version=version, annotate=annotate, **options)
        inspections = requests.ask(ask, say_inspection, _rows)
    requests.finish(_COLUMNS)
    if strict and any(one.status != "pass" for one in inspections):
        raise typer.Exit(NO_MATCH)


def say_inspection(name: str, inspection: "Inspection") -> None:
    """Print an inspection for a person."""
    say(f"{name}: {inspection.status if inspection.parts else told(inspection)}")
    for part in inspection.parts or ():
        say(f"  {_named(part)}: {told(part)}")


def told(verdict: "Verdict") -> str:
    """Put a verdict into one line."""
    line = f"{verdict.status}, {verdict.label or 'no label'} (anomaly {verdict.anomaly:.2f})"
    if verdict.defects:
        more = len(verdict.defects) - 1
        line += f", at {verdict.defects[0].box}{f' and {more} more' * (more > 0)}"
    return f"{line}. {verdict.reason}" if verdict.reason else line


def _named(part: "PartVerdict") -> str:
    return part.name or str(part.box)


def _rows(inspection: "Inspection") -> list[Row]:
    return [{"part": _named(one), **_cells(one)} for one in inspection.parts or ()] or [_cells(inspection)]


def _cells(verdict: "Verdict") -> dict[str, Any]:
    """The box is the worst defect's."""
    box = dict(zip(_BOX, verdict.defects[0].box, strict=True)) if verdict.defects else {}
    return verdict.model_dump(include={"status", "label", "anomaly", "reason"}) | {
        "defects": len(verdict.defects),
        **box,
    }
