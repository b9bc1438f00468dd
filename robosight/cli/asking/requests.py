"""What the commands that ask share: each picture in turn, past those that cannot be used, and the output."""

import base64
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from robosight.cli.asking.sheets import Row, write_csv
from robosight.cli.options import FAILED, refuse_videos, warn, writing
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import files_among

if TYPE_CHECKING:
    from robosight.schemas.answering.answers import Outcome

Reply = TypeVar("Reply", bound="Outcome")
Pictures = Annotated[list[Path] | None, typer.Argument(exists=True, help="Pictures, or folders of them.")]
Camera = Annotated[str | None, typer.Option(help="Ask about a frame of this camera of the service instead.")]
Region = Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="Look only at this region.")]


class Requests:
    """One for each file, or one for a camera, whose file is None."""

    def __init__(self, paths: list[Path] | None, camera: str | None, csv: Path | None, as_json: bool) -> None:
        if bool(paths) == bool(camera):
            raise typer.BadParameter("give either pictures or --camera")
        refuse_videos(paths)
        self.files: Sequence[Path | None] = [file for file in files_among(paths) if file != csv] if paths else [None]
        if not self.files:
            raise BadInput(f"There are no pictures in {', '.join(map(str, paths or ()))}.", code="no_pictures")
        self._rows: list[Row] = []
        self._targets: dict[Path | None, Path] = {}
        self._camera, self._csv, self._as_json = camera, csv, as_json
        self._failed = False
        self._last: Outcome | None = None

    def save_to(self, save: Path | None, word: str) -> str | None:
        """Choose the files that --save writes, with `word` in their names. Give the query's `annotate`."""
        sources = [file or Path(str(self._camera)) for file in self.files]
        self._targets = dict(zip(self.files, _targets(sources, save, word), strict=True)) if save else {}
        return "base64" if save else None

    def ask(
        self,
        ask: Callable[[Path | None], Reply],
        tell: Callable[[str, Reply], None],
        rows: Callable[[Reply], list[Row]],
    ) -> list[Reply]:
        """Print each reply, with `tell` or as JSON, note its `rows` for the CSV file, and save its picture."""
        from robosight.files.tree import file_name

        replies = []
        for file in self.files:
            name = file_name(file) if file else str(self._camera)
            try:
                self._last = reply = ask(file)
            except (BadInput, TooLarge, Unsupported) as error:
                if error.code == BadInput.code:  # An option is at fault, and would be for every file.
                    raise
                warn(f"{name}: {error.detail}")
                self._rows.append({"name": name, "error": error.detail})
                self._failed = True
            else:
                fields = reply.model_dump(mode="json")
                if picture := fields.pop("picture", None):
                    with writing(self._targets[file]):
                        self._targets[file].write_bytes(base64.b64decode(picture))
                if self._as_json:
                    typer.echo(json.dumps({"name": name, **fields}))
                else:
                    tell(name, reply)
                # A picture with nothing in it has a row too.
                about: Row = {"name": name, "model": reply.model, "version": reply.version}
                self._rows += [{**about, **cells} for cells in rows(reply) or [{}]]
                replies.append(reply.model_copy(update={"picture": None}))
        return replies

    def finish(self, columns: Sequence[str]) -> None:
        """Write the CSV file, and exit if a picture could not be used."""
        if self._csv:
            write_csv(self._csv, ["name", *columns, "error"], self._rows)
        if self._last and self._last.stale:
            warn(f"The examples have changed since {self._last.model} was trained. Run `robosight train`.")
        if self._failed:
            raise typer.Exit(FAILED)


def _targets(sources: list[Path], save: Path, word: str) -> list[Path]:
    """Name each annotated picture, so that none overwrites another or a picture that is being searched."""
    taken = {source.resolve() for source in sources}
    if save.suffix and not save.is_dir():
        if len(sources) > 1 or save.suffix.lower() not in (".jpg", ".jpeg") or save.resolve() in taken:
            raise typer.BadParameter("give a folder, or for one picture another .jpg file", param_hint="--save")
        return [save]
    targets = []
    for source in sources:
        target, number = save / f"{source.stem}.{word}.jpg", 1
        while target.resolve() in taken:
            target = save / f"{source.stem}.{word}-{(number := number + 1)}.jpg"
        taken.add(target.resolve())
        targets.append(target)
    return targets
