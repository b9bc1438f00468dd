"""`robosight teach` and `robosight calibrate`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePath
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
    refuse_videos,
    say,
    say_json,
    warn,
)
from robosight.cli.train import train
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import BACKGROUND_FOLDER, files_among, files_in, folder_labels

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.client.annotations.dataset import Annotations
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
    if label is not None and background:
        raise typer.BadParameter("give either --label or --background")
    if (camera or box) and not named:
        raise typer.BadParameter("--camera and --box need --label or --background")
    refuse_videos(paths)
    with connect(url, model) as client:
        if camera:
            warn(f"Recording {camera} for {seconds:g} s.{'' if background else ' Turn the object slowly.'}")
            added = client.cameras.teach(camera, label, frames=frames, seconds=seconds, box=parse_box(box))
        elif named:
            added = _teach_files(client, files_among(paths or ()), label, parse_box(box))
        else:
            added = teach_labelled(client, paths or [])
    report_upload(added, as_json)
    if added.rejected:
        raise typer.Exit(FAILED)


def calibrate(
    path: Annotated[
        Path,
        typer.Argument(
            exists=True, help="A folder or ZIP. Pictures in a taught label's folder must be named; all others must not."
        ),
    ],
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Set the thresholds from pictures of the place of work, by training again with them."""
    with connect(url, model) as client:
        client.manage.labels()  # A misspelt model must not be created.
        added = _teach_label_folders(client, path, calibration=True)
    report_upload(added, as_json)
    train(url=url, model=model, as_json=as_json)
    if added.rejected:
        raise typer.Exit(FAILED)


def teach_labelled(client: "Client", paths: list[Path]) -> "Added":
    """Teach folders, ZIPs and annotated scenes, which carry their own labels. One that fails stops no other."""
    from robosight.schemas.teaching import Added

    if len(paths) == 1:
        return _teach_path(client, paths[0], alone=True)
    return sum((_or_rejected(path, partial(_teach_path, client, path, alone=False)) for path in paths), Added())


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


def _teach_path(client: "Client", path: Path, *, alone: bool) -> "Added":
    from robosight.client.annotations import read_annotations

    if annotations := read_annotations(path):
        return _teach_scenes(client, annotations)
    if path.is_dir():
        files, name = files_in(path), Path(os.path.abspath(path)).name  # noqa: PTH100 (a link goes by its own name)
        # `teach mug/ can/` can only mean two objects. `teach photos/` may well not mean one.
        if alone and all(file.parent == path for file in files):
            raise BadInput(
                f"{path} holds no label folders. Give the folder above it, or say what it shows with --label.",
                code="no_label",
            )
        if not alone and _is_one_object(path, files):
            return _teach_files(client, files, None if name == BACKGROUND_FOLDER else name)
    return _teach_label_folders(client, path)


def _is_one_object(folder: Path, files: list[Path]) -> bool:
    """Tell whether the folder would be a label folder, subfolders and all, if the one above it were taught."""
    itself = ".itself"  # No subfolder has this name, since hidden ones are passed over.
    return set(folder_labels(PurePath(itself, file.relative_to(folder)) for file in files).values()) <= {itself}


def _teach_label_folders(client: "Client", path: Path, *, calibration: bool = False) -> "Added":
    with _progress(len(files_among([path]))) as advance:
        if path.is_dir():
            return client.teach_folder(path, calibration=calibration, progress=advance)
        return client.teach(None, path, calibration=calibration)


def _teach_files(client: "Client", files: list[Path], label: str | None, box: list[float] | None = None) -> "Added":
    with _progress(len(files)) as advance:
        return client.teach(label, *files, background=label is None, box=box, progress=advance)


def _teach_scenes(client: "Client", annotations: "Annotations") -> "Added":
    from robosight.schemas.teaching import Added

    for line in annotations.skipped:
        warn(line)
    total = Added()
    with _progress(len(annotations.scenes)) as advance:
        for scene in annotations.scenes:
            total += _or_rejected(scene.path, partial(client.teach_scene, scene.path, scene.objects))
            advance(1)
    return total


def _or_rejected(path: Path, send: Callable[[], "Added"]) -> "Added":
    from robosight.client.images import file_name
    from robosight.schemas.teaching import Added, Rejected

    try:
        return send()
    except (BadInput, TooLarge, Unsupported) as error:
        return Added(rejected=error.more.get("rejected") or [Rejected(name=file_name(path), reason=error.detail)])


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    with progress_bar() as bar:
        yield partial(bar.advance, bar.add_task("Teaching", total=total))
