"""`robosight teach` and `robosight calibrate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from robosight.cli.options import (
    FAILED,
    MODEL,
    URL,
    Json,
    Model,
    Url,
    connect,
    parse_box,
    progress_bar,
    say,
    say_json,
    warn,
)
from robosight.cli.train import train

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.client.annotations import Annotations
    from robosight.schemas.teaching import Added


def teach(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            help="A folder or ZIP of label folders; scenes with VOC, COCO or YOLO labels; or, with --label, pictures.",
        ),
    ] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="What all the pictures show.")] = None,
    background: Annotated[bool, typer.Option("--background", help="They show things that must not be named.")] = False,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Where the object is, with --label.")] = None,
    camera: Annotated[str | None, typer.Option(help="Take the pictures from this camera of the service.")] = None,
    frames: Annotated[int, typer.Option(help="With --camera: how many pictures.")] = 10,
    seconds: Annotated[float, typer.Option(help="With --camera: for how long you will turn the object.")] = 5,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Add pictures to a model."""
    named = label is not None or background
    if bool(paths) == bool(camera):
        raise typer.BadParameter("give either paths or --camera")
    if (camera or box) and not named:
        raise typer.BadParameter("--camera and --box need --label or --background")
    with connect(url, model) as client:
        if camera:
            warn(f"Turn the object slowly in front of {camera} for {seconds:g} s.")
            added = client.cameras.teach(camera, label, frames=frames, seconds=seconds, box=parse_box(box))
        elif named:
            added = _teach_files(client, paths or [], label, background, parse_box(box))
        else:
            added = teach_labelled(client, paths or [])
    report_upload(added, as_json)
    if added.rejected:
        raise typer.Exit(FAILED)


def calibrate(
    path: Annotated[
        Path,
        typer.Argument(
            exists=True,
            help="A folder or ZIP. Pictures in a taught label's folder must be named; all others must not.",
        ),
    ],
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Set the thresholds from pictures of the place of work, by training again with them."""
    with connect(url, model) as client:
        client.manage.labels()  # A misspelt model must not be created.
        report_upload(teach_labelled(client, [path], calibration=True), as_json)
    train(url=url, model=model, as_json=as_json)


def teach_labelled(client: "Client", paths: list[Path], *, calibration: bool = False) -> "Added":
    """Teach folders, ZIPs and annotated scenes, which carry their own labels."""
    from robosight.client.annotations import read_annotations
    from robosight.client.uploads import files_in
    from robosight.errors import BadInput
    from robosight.folders import BACKGROUND_FOLDER
    from robosight.schemas.teaching import Added

    total = Added()
    with progress_bar() as bar:
        for path in paths:
            if not calibration and (annotations := read_annotations(path)):
                advance = partial(bar.advance, bar.add_task("Teaching", total=len(annotations.scenes)))
                total += _teach_scenes(client, annotations, advance)
            elif path.is_dir() and not calibration and all(file.parent == path for file in files_in(path)):
                # `teach mug/ can/` can only mean two objects. `teach photos/` may well not mean one.
                if len(paths) == 1:
                    raise BadInput(
                        f"{path} holds no label folders. Give the folder above it, or say what it shows with --label.",
                        code="no_label",
                    )
                name, files = path.absolute().name, files_in(path)
                advance, nothing = partial(bar.advance, bar.add_task(name, total=len(files))), name == BACKGROUND_FOLDER
                total += client.teach(None if nothing else name, *files, background=nothing, progress=advance)
            elif path.is_dir():
                advance = partial(bar.advance, bar.add_task("Teaching", total=len(files_in(path))))
                total += client.teach_folder(path, calibration=calibration, progress=advance)
            else:
                bar.add_task("Teaching", total=None)
                total += client.teach(None, path, calibration=calibration)
    return total


def report_upload(added: "Added", as_json: bool) -> None:
    """Print what was added, and name each file that was not."""
    if as_json:
        return say_json(added)
    for item in added.rejected:
        warn(f"Not added: {item.name}: {item.reason}")
    skipped = {f"left out as {reason}": count for reason, count in (added.skipped or {}).items()}
    others = {"already there": added.duplicates, "not usable": len(added.rejected), **skipped}
    say(f"Added {added.added}" + "".join(f", {count} {what}" for what, count in others.items() if count) + ".")
    return None


def _teach_files(
    client: "Client", paths: list[Path], label: str | None, background: bool, box: list[float] | None
) -> "Added":
    from robosight.client.uploads import files_in

    files = [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
    with progress_bar() as bar:
        advance = partial(bar.advance, bar.add_task("Teaching", total=len(files)))
        return client.teach(label, *files, background=background, box=box, progress=advance)


def _teach_scenes(client: "Client", annotations: "Annotations", advance: Callable[[int], None]) -> "Added":
    from robosight.errors import BadInput, TooLarge, Unsupported
    from robosight.schemas.teaching import Added, Rejected

    for line in annotations.skipped:
        warn(line)
    total = Added()
    for scene in annotations.scenes:
        try:
            total += client.teach_scene(scene.path, scene.objects)
        except (BadInput, TooLarge, Unsupported) as error:
            total += Added(rejected=error.more.get("rejected") or [Rejected(name=str(scene.path), reason=error.detail)])
        advance(1)
    return total
