"""`robosight detect`."""

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from robosight.cli.options import FAILED, MODEL, URL, Json, Model, Url, connect, parse_box, say, warn

if TYPE_CHECKING:
    from robosight.schemas.detection import DetectedObject, Detections


def detect(
    paths: Annotated[list[Path] | None, typer.Argument(exists=True, help="Pictures, or folders of them.")] = None,
    camera: Annotated[str | None, typer.Option(help="Search a frame of this camera of the service instead.")] = None,
    save: Annotated[
        Path | None, typer.Option(help="Write annotated pictures: to a .jpg file for one, or else into a folder.")
    ] = None,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Search only this region.")] = None,
    accept: Annotated[float | None, typer.Option(help="Report objects with at least this score.")] = None,
    min_size: Annotated[float | None, typer.Option(help="The smallest object, as a share of the frame.")] = None,
    max_size: Annotated[float | None, typer.Option(help="The largest. Both default to what was taught.")] = None,
    table: Annotated[str | None, typer.Option(help="Use this camera's table points for the pictures.")] = None,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Find every taught object in each picture, with its box, centre and angle."""
    from robosight.client.uploads import files_in
    from robosight.errors import BadInput, TooLarge, Unsupported

    files = [file for path in paths or () for file in (files_in(path) if path.is_dir() else [path])]
    if bool(files) == bool(camera):
        raise typer.BadParameter("give either pictures or --camera")
    options: dict[str, Any] = {
        "camera": camera,
        "accept": accept,
        "min_size": min_size,
        "max_size": max_size,
        "table": table,
    }
    names = files or [Path(camera or "")]
    failed = stale = False
    with connect(url, model) as client:
        for name, target in zip(names, _targets(names, save), strict=True):
            try:
                found = client.detect(
                    None if camera else name, box=parse_box(box), annotate=target and "base64", **options
                )
            except (BadInput, TooLarge, Unsupported) as error:
                warn(f"{name}: {error.detail}")
                failed = True
                continue
            stale = found.stale
            _say_found(str(name), found, as_json)
            if target:
                _write(target, base64.b64decode(found.picture or ""))
    if stale:
        warn(f"The examples have changed since {model} was trained. Run `robosight train`.")
    raise typer.Exit(FAILED if failed else 0)


def _targets(sources: list[Path], save: Path | None) -> list[Path | None]:
    """Name each annotated picture, so that none overwrites another or a picture that is being searched."""
    if save is None:
        return [None] * len(sources)
    taken = {source.resolve() for source in sources}
    if save.suffix and not save.is_dir():
        if len(sources) > 1 or save.suffix.lower() not in (".jpg", ".jpeg") or save.resolve() in taken:
            raise typer.BadParameter("give a folder, or for one picture another .jpg file", param_hint="--save")
        return [save]
    targets: list[Path | None] = []
    for source in sources:
        target, number = save / f"{source.stem}.detected.jpg", 1
        while target.resolve() in taken:
            target = save / f"{source.stem}.detected-{(number := number + 1)}.jpg"
        taken.add(target.resolve())
        targets.append(target)
    return targets


def _write(target: Path, file: bytes) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file)
    except OSError as error:
        raise typer.BadParameter(f"{target} cannot be written: {error.strerror}", param_hint="--save") from None


def _say_found(name: str, found: "Detections", as_json: bool) -> None:
    if as_json:
        return typer.echo(json.dumps({"name": name, **found.model_dump(mode="json", exclude={"picture"})}))
    count = len(found.objects)
    say(f"{name}: {count or 'no'} object{'' if count == 1 else 's'}")
    for one in found.objects:
        say(f"  {_told(one)}")
    return None


def _told(one: "DetectedObject") -> str:
    def turned(angle: float | None) -> str:
        return "" if angle is None else f", {angle:.0f} degrees"

    line = (
        f"{one.label} ({one.score:.2f}) in {one.box}, centre {one.center[0]:.1f},{one.center[1]:.1f}{turned(one.angle)}"
    )
    if one.table:
        line += f"; on the table {one.table.x:.6g},{one.table.y:.6g} {one.table.units}{turned(one.table.angle)}"
    return line
