"""What `classify`, `detect` and `inspect` share: asking about each picture in turn, past those that cannot be used."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from robosight.cli.options import FAILED, refuse_videos, warn
from robosight.cli.sheets import Row, write_csv
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import files_among

if TYPE_CHECKING:
    from robosight.schemas.answers import Outcome

Reply = TypeVar("Reply", bound="Outcome")


class Questions:
    """One for each file, or one for a camera, whose file is None."""

    def __init__(self, paths: list[Path] | None, camera: str | None, csv: Path | None) -> None:
        if bool(paths) == bool(camera):
            raise typer.BadParameter("give either pictures or --camera")
        refuse_videos(paths)
        self.files: Sequence[Path | None] = [file for file in files_among(paths) if file != csv] if paths else [None]
        if not self.files:
            raise BadInput(f"There are no pictures in {', '.join(map(str, paths or ()))}.", code="no_pictures")
        self.rows: list[Row] = []
        """For the CSV file."""
        self.camera, self._csv = camera, csv
        self._failed = False
        self._last: Outcome | None = None

    def replies(self, ask: Callable[[Path | None], Reply]) -> Iterator[tuple[Path | None, str, Reply]]:
        """Give each file with its name and its reply."""
        from robosight.files.tree import file_name

        for file in self.files:
            name = file_name(file) if file else str(self.camera)
            try:
                self._last = reply = ask(file)
            except (BadInput, TooLarge, Unsupported) as error:
                if error.code == BadInput.code:  # An option is at fault, and would be for every file.
                    raise
                warn(f"{name}: {error.detail}")
                self.rows.append({"name": name, "error": error.detail})
                self._failed = True
            else:
                yield file, name, reply

    def finish(self, columns: Sequence[str]) -> None:
        """Write the CSV file, and exit if a picture could not be used."""
        if self._csv:
            write_csv(self._csv, ["name", *columns, "error"], self.rows)
        if self._last and self._last.stale:
            warn(f"The examples have changed since {self._last.model} was trained. Run `robosight train`.")
        if self._failed:
            raise typer.Exit(FAILED)
