"""`robosight teach` and `robosight calibrate`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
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
    say_table,
    warn,
)
from robosight.cli.train import train
from robosight.errors import BadInput, RobosightError
from robosight.files.folders import is_video
from robosight.wording import counted

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.files.datasets.dataset import Dataset
    from robosight.schemas.base import Rectangle
    from robosight.schemas.models.datasets import Preview, ReadOptions
    from robosight.schemas.models.teaching import Added

_FRAMES = 10
_KINDS = {
    "example": "example",
    "scene": "scene",
    "background": "distractor",
    "check": "check picture",
    "calibration": "calibration picture",
    "bad": "bad part",
    "bad-check": "bad check part",
}


def teach(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            exists=True,
            help="Label folders or a data set, zipped or not; or, with --label, pictures and videos.",
        ),
    ] = None,
    label: Annotated[str | None, typer.Option("--label", "-l", help="What all the pictures show.")] = None,
    background: Annotated[bool, typer.Option("--background", help="They show things that must not be named.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Never fit them, and try every training on them.")] = False,
    bad: Annotated[bool, typer.Option("--bad", help="They are defective parts of --label, for `inspect`.")] = False,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Where the object is, with --label.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be taught, and store nothing.")] = False,
    teach_splits: Annotated[
        bool, typer.Option("--teach-splits", help="Teach test and validation splits, in place of checking on them.")
    ] = False,
    empty_scenes: Annotated[
        bool, typer.Option("--empty-scenes", help="Among scenes, pictures with no boxes show none of the objects.")
    ] = False,
    camera: Annotated[str | None, typer.Option(help="Take the pictures from this camera of the service.")] = None,
    frames: Annotated[int, typer.Option(min=1, help="How many pictures, from --camera or from each video.")] = _FRAMES,
    seconds: Annotated[float, typer.Option(help="With --camera: for how long you will turn the object.")] = 5,
    url: Url = URL,
    model: Model = MODEL,
    as_json: Json = False,
) -> None:
    """Add pictures to a model."""
    from robosight.files.datasets.disk import open_pictures
    from robosight.schemas.models.datasets import ReadOptions

    named = label is not None or background
    for wrong, usage in (
        (bool(paths) == bool(camera), "give either paths or --camera"),
        (label is not None and background, "give either --label or --background"),
        ((camera or box) and not named, "--camera and --box need --label or --background"),
        (bad and label is None, "--bad needs --label"),
        (camera and dry_run, "--dry-run reads files, not a camera"),
        (check and teach_splits, "give either --check or --teach-splits"),
        (named and empty_scenes, "--empty-scenes is for a data set, which needs no --label or --background"),
    ):
        if wrong:
            raise typer.BadParameter(usage)
    with connect(url, model) as client:
        if camera:
            warn(f"Recording {camera} for {seconds:g} s.{'' if background else ' Turn the object slowly.'}")
            added = client.cameras.teach(
                camera, label, frames=frames, seconds=seconds, box=parse_box(box), check=check or None, bad=bad or None
            )
        else:
            with (
                open_pictures(paths or [], label, box=_rectangle(box), check=check)
                if named
                else _dataset(paths or [], ReadOptions(teach_splits=teach_splits, empty_scenes=empty_scenes), check)
            ) as dataset:
                dataset.items = [replace(item, bad=bad) for item in dataset.items]
                if dry_run:
                    _take_frames(dataset, frames)
                    return _report_preview(dataset.preview(), as_json)
                added = _send(client, dataset, frames)
    report_upload(added, as_json)
    if added.rejected:
        raise typer.Exit(FAILED)
    return None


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
    from robosight.files.datasets.disk import open_dataset

    with connect(url, model) as client:
        client.manage.labels()  # A misspelt model must not be created.
        with open_dataset([path], calibration=True) as dataset:
            added = _send(client, dataset)
    report_upload(added, as_json)
    train(url=url, model=model, as_json=as_json)
    if added.rejected:
        raise typer.Exit(FAILED)


def teach_labelled(client: "Client", paths: list[Path]) -> "Added":
    """Teach folders, ZIPs and data sets, which carry their own labels. One that fails stops no other."""
    from robosight.schemas.models.datasets import ReadOptions

    with _dataset(paths, ReadOptions(), check=False) as dataset:
        return _send(client, dataset)


def report_upload(added: "Added", as_json: bool) -> None:
    """Print what was added, and name each file that was not."""
    if as_json:
        return say_json(added)
    _report_unused(added)
    others = {
        "of them as check pictures": added.checks,
        "already there": added.duplicates,
        "not usable": len(added.rejected),
        "left out": len(added.left_out),
        **{f"left out as {reason}": count for reason, count in (added.skipped or {}).items()},
    }
    say(f"Added {added.added}" + "".join(f", {count} {what}" for what, count in others.items() if count) + ".")
    return None


def _report_unused(reply: "Added | Preview") -> None:
    for item in reply.left_out:
        warn(f"Left out: {item.name}: {item.reason}")
    for item in reply.rejected:
        warn(f"Not added: {item.name}: {item.reason}")
    for note in reply.notes:
        warn(f"Note: {note}")


def _report_preview(preview: "Preview", as_json: bool) -> None:
    if as_json:
        say_json(preview)
    else:
        _report_unused(preview)
        say(f"Format: {', '.join(preview.formats) or 'none that is read'}")
        rows = [row.model_dump() for row in preview.labels]
        if shown := [key for key in (rows or [{}])[0] if any(row[key] for row in rows)]:
            heads = [key.replace("_", " ").replace("images", "pictures") for key in shown]
            say_table(heads, [[row[key] for key in shown] for row in rows])
        kinds = ", ".join(counted(count, _KINDS[kind]) for kind, count in preview.images.items()) or "nothing"
        unused = {"not usable": len(preview.rejected), "left out": len(preview.left_out)}
        say(f"Would add {kinds}" + "".join(f"; {count} {what}" for what, count in unused.items() if count) + ".")
    if preview.rejected or not preview.files:
        raise typer.Exit(FAILED)


@contextmanager
def _dataset(paths: list[Path], options: "ReadOptions", check: bool) -> Iterator["Dataset"]:
    from robosight.files.datasets.disk import open_dataset

    with open_dataset(paths, options, check=check) as dataset:
        # `teach mug/ can/` can only mean two objects. `teach photos/` may well not mean one.
        if not dataset.items and dataset.faults and all(error.code == "no_label" for _, error in dataset.faults):
            raise BadInput(
                f"{paths[0]} holds neither label folders nor labels. Give the folder above it, "
                "or say what it shows with --label.",
                code="no_label",
            )
        yield dataset


def _send(client: "Client", dataset: "Dataset", frames: int = _FRAMES) -> "Added":
    from robosight.client.datasets import send_dataset

    skipped = _take_frames(dataset, frames)
    with progress_bar() as bar:
        advance = partial(bar.advance, bar.add_task("Teaching", total=len(dataset.items)))
        return send_dataset(client.connection, client.model, dataset, advance) + skipped


def _take_frames(dataset: "Dataset", count: int) -> "Added":
    """Put sharp, different frames of each video in its place, and count those that were passed over."""
    from robosight.files.tree import File
    from robosight.schemas.models.teaching import Added

    items, dataset.items, passed_over = dataset.items, [], Added()
    for item in items:
        video = item.file
        if not (video.disk and is_video(video.path)):
            dataset.items.append(item)
            continue
        from robosight.camera.video_frames import choose_frames  # It loads OpenCV.

        try:
            files, skipped = choose_frames(video.disk, count, item.box)
        except RobosightError as error:
            dataset.reject(video, error.detail.removeprefix(f"{video.disk}: "), error.code)
            continue
        passed_over += Added(skipped=skipped)
        frames = (File(video.path.with_name(name), name, len(data), partial(bytes, data)) for name, data in files)
        dataset.items += [replace(item, file=frame) for frame in frames]
    return passed_over


def _rectangle(text: str | None) -> "Rectangle | None":
    from pydantic import TypeAdapter, ValidationError

    from robosight.schemas.base import Box, describe

    try:
        return None if text is None else TypeAdapter(Box).validate_python(parse_box(text))
    except ValidationError as error:
        raise typer.BadParameter(describe(error), param_hint="--box") from None
