"""`robosight detect`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.asking.requests import Camera, Pictures, Region, Requests
from robosight.cli.asking.sheets import Csv, Row
from robosight.cli.options import MODEL, URL, Json, Model, Url, Version, connect, parse_box, say

if TYPE_CHECKING:
    from robosight.schemas.answering.detection import DetectedObject, Detections

_PLACE = ("x", "y", "width", "height", "center_x", "center_y")
_TABLE = ("table_x", "table_y", "table_angle", "table_units")
_COLUMNS = (
    *("label", "score", *_PLACE, "angle", *_TABLE, "model", "version"),
    *("heading", "outline_length", "outline_width", "clearance", "table_length", "table_width"),
)


def detect(
    paths: Pictures = None,
    camera: Camera = None,
    save: Annotated[
        Path | None, typer.Option(help="Write annotated pictures: to a .jpg file for one, or else into a folder.")
    ] = None,
    box: Region = None,
    accept: Annotated[float | None, typer.Option(help="Report objects with at least this score.")] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest object, as a share of the frame.")] = None,
    max_size: Annotated[float | None, typer.Option(help="The largest. Both default to what was taught.")] = None,
    table: Annotated[str | None, typer.Option(help="Use this camera's table points for the pictures.")] = None,
    version: Version = None,
    unknown: Annotated[bool, typer.Option("--unknown", help="Also report things that were not taught.")] = False,
    csv: Csv = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Find every taught object in each picture, with its outline, centre and angle."""
    requests = Requests(paths, camera, csv, as_json)
    with connect(url, model) as client:
        ask = partial(
            client.detect,
            camera=camera,
            version=version,
            box=parse_box(box),
            accept=accept,
            min_size=min_size,
            max_size=max_size,
            table=table,
            unknown=unknown or None,
            annotate=requests.save_to(save, "detected"),
        )
        requests.ask(ask, say_found, lambda found: [*map(_cells, found.objects)])
    requests.finish(_COLUMNS)


def _cells(one: "DetectedObject") -> Row:
    place = dict(zip(_PLACE, (*one.box, *one.center), strict=True))
    on_table = {f"table_{name}": value for name, value in one.table or ()}
    shape = {
        "heading": one.heading,
        "outline_length": one.length,
        "outline_width": one.width,
        "clearance": one.clearance,
    }
    return {"label": one.label, "score": one.score, **place, "angle": one.angle, **shape, **on_table}


def say_found(name: str, found: "Detections") -> None:
    count = len(found.objects)
    say(f"{name}: {count or 'no'} object{'' if count == 1 else 's'}")
    for one in found.objects:
        say(f"  {_told(one)}")


def _told(one: "DetectedObject") -> str:
    def turned(angle: float | None) -> str:
        return "" if angle is None else f", {round(angle) % 180} degrees"

    name = one.label or "unknown thing"
    line = f"{name} ({one.score:.2f}) in {one.box}, centre {one.center[0]:.1f},{one.center[1]:.1f}{turned(one.angle)}"
    if one.heading is not None:
        line += f", heading {round(one.heading) % 360}"
    if one.length and one.width:
        line += f", {one.length:.0f}x{one.width:.0f} pixels"
    if one.table:
        line += f"; on the table {one.table.x:.6g},{one.table.y:.6g} {one.table.units}{turned(one.table.angle)}"
    return line
