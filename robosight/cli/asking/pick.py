"""`robosight pick`, and `robosight part`, which tells it a label's height and grip."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.asking.requests import Camera, Pictures, Region, Requests
from robosight.cli.asking.sheets import Csv, Row
from robosight.cli.options import MODEL, NOT_GOOD_ENOUGH, URL, Json, Model, Url, Version, connect, parse_box, say, warn
from robosight.cli.train import parse_setting, train_with_progress
from robosight.errors import BadInput

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.schemas.answering.picking import Picks

_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_COLUMNS = ("label", "score", "frame_id", *_POSE, "opening", "reason", "model", "version")


def pick(
    paths: Pictures = None,
    camera: Camera = None,
    as_camera: Annotated[str | None, typer.Option(help="The camera whose calibration fits the pictures.")] = None,
    depth: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="One picture's depth: a 16-bit PNG of millimetres.")
    ] = None,
    arm: Annotated[str | None, typer.Option(metavar="X,Y,Z,QX,QY,QZ,QW", help="For a wrist camera.")] = None,
    gripper: Annotated[str | None, typer.Option(metavar="fingers|suction")] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="Pick only this label.")] = None,
    area: Annotated[str | None, typer.Option(metavar="X0,Y0,X1,Y1", help="The work area, in metres.")] = None,
    box: Region = None,
    option: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any other option, such as stroke=0.08.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Draw the picks: to a .jpg file for one picture, or else into a folder.")
    ] = None,
    version: Version = None,
    csv: Csv = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Give the poses at which a gripper can take the taught objects from above, best first."""
    requests = Requests(paths, camera, csv, as_json)
    if depth and len(requests.files) > 1:
        raise typer.BadParameter("a depth map belongs to one picture", param_hint="--depth")
    options: dict[str, Any] = {"camera": camera, "as_camera": as_camera, "depth": depth, "arm": arm, "area": area}
    options |= {"gripper": gripper, "label": label, "box": parse_box(box), "version": version}
    options |= dict(map(parse_setting, option or ()), annotate=requests.save_to(save, "picks"))
    with connect(url, model) as client:
        requests.ask(partial(client.pick, **options), _say_picks, _rows)
    requests.finish(_COLUMNS)


def part(
    label: str,
    height: Annotated[float | None, typer.Option(help="In metres, as it lies. For cameras with no depth.")] = None,
    picture: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="To mark the grip on. A new one is taught, in the part's box."),
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="X,Y", help="The grip point, in pixels of that picture.")] = None,
    direction: Annotated[float | None, typer.Option(help="In which the fingers close: degrees, anticlockwise.")] = None,
    box: Annotated[
        str | None, typer.Option(metavar="X,Y,W,H", help="The part in a new picture, if it is not detected there.")
    ] = None,
    forget: Annotated[bool, typer.Option("--forget", help="Drop the label's height and grip.")] = False,
    url: Url = URL,
    model: Model = MODEL,
) -> None:
    """Set a label's height or its grip, and train."""
    if (picture is None) != (at is None) or (at is None and (direction is not None or box)):
        raise typer.BadParameter("a grip needs both --picture and --at")
    settings: dict[str, Any] = {} if height is None else {"height": height}
    if forget == bool(settings or picture):
        raise typer.BadParameter("give --height, a grip with --picture and --at, or --forget alone")
    with connect(url, model) as client:
        added: list[int] = []
        if picture and at:
            point = _point(at)
            if label not in [one.label for one in client.manage.labels().labels]:
                raise typer.BadParameter(f'"{label}" is not taught', param_hint="LABEL")
            added = _teach_marked(client, label, picture, point, parse_box(box))
            digest = hashlib.sha256(picture.read_bytes()).hexdigest()
            settings["grip"] = {"picture": digest, "at": point, "direction": direction}
        try:
            trained = train_with_progress(client, parts={label: None if forget else settings})
        except BadInput:  # The grip was refused, so its picture is of no use.
            for image in added:
                client.manage.delete_image(image)
            raise
    if not trained.active:
        warn(f"Version {trained.version} is held back. See `robosight compare`.")
        raise typer.Exit(NOT_GOOD_ENOUGH)
    say(f"Version {trained.version} of {model} is active.")


def _point(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter("a point is X,Y", param_hint="--at") from None
    return x, y


def _teach_marked(
    client: "Client", label: str, picture: Path, point: tuple[float, float], box: Sequence[float] | None
) -> list[int]:
    """Teach the part in a new picture, and give the added ids. Only its box, for the picture may show other things."""
    for stored in client.manage.taught_from(picture):
        if stored.kind in ("example", "scene") and label in (stored.label, *(one.label for one in stored.boxes or ())):
            return []
    if box is None:
        x, y = point
        boxes = [one.box for one in client.detect(picture).objects if one.label == label]
        box = next((one for one in boxes if 0 <= x - one.x <= one.width and 0 <= y - one.y <= one.height), None)
    if box is None:
        raise BadInput(
            f'No "{label}" is detected at {x:g}, {y:g} in {picture}. Mark a point on the part, or give its --box.'
        )
    return client.teach(label, picture, box=box).ids


def _say_picks(name: str, picks: "Picks") -> None:
    count = len(picks.picks)
    say(f"{name}: {count or 'no'} pick{'' if count == 1 else 's'}, in the {picks.frame_id} frame")
    for one in picks.picks:
        position, orientation = (", ".join(f"{n:.4f}" for n in numbers) for numbers in (one.position, one.orientation))
        opening = f", open {1000 * one.opening:.0f} mm" if one.opening else ""
        say(f"  {one.label} ({one.score:.2f}) at {position} m, turned {orientation}{opening}")
    for skipped in picks.skipped:
        say(f"  {skipped.label} in {skipped.box} is left out: {skipped.reason.replace('_', ' ')}")


def _rows(picks: "Picks") -> list[Row]:
    return [
        *(
            one.model_dump(include=set(_COLUMNS))
            | dict(zip(_POSE, (*one.position, *one.orientation), strict=True), frame_id=picks.frame_id)
            for one in picks.picks
        ),
        *(one.model_dump(include=set(_COLUMNS)) for one in picks.skipped),
    ]
