"""Teaching many files: finding them in folders, and sending them in requests of a modest size."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from robosight.client.connection import Connection
from robosight.client.images import Image, Order, Outgoing, file_name, outgoing
from robosight.errors import BadInput, RobosightError
from robosight.files.folders import files_in, folder_labels
from robosight.schemas.base import clean_label
from robosight.schemas.teaching import Added, Rejected

_REQUEST_BYTES = 16 << 20
_REQUEST_FILES = 100

Progress = Callable[[int], None]
"""Called with the number of files that were just dealt with."""


def label_folders(folder: Path) -> dict[str | None, list[Path]]:
    """Give the files of each label folder. Those that are in none come under None."""
    grouped: dict[str | None, list[Path]] = {}
    for path, label in folder_labels(path.relative_to(folder) for path in files_in(folder)).items():
        grouped.setdefault(label, []).append(folder / path)
    return grouped


def upload(
    connection: Connection, images: Iterable[Image], order: Order | None, query: dict[str, Any], progress: Progress
) -> Added:
    """Send images to /v1/images. A file that cannot be used is listed in the result, and stops nothing."""
    try:
        if query["label"] is not None:
            clean_label(query["label"])
    except ValueError as error:  # A folder's name, from an old archive perhaps, must not stop the other folders.
        names = [file_name(Path(image)) if isinstance(image, str | Path) else "image" for image in images]
        progress(len(names))
        return Added(rejected=[Rejected(name=name, reason=f"Its label cannot be used: {error}.") for name in names])
    total = Added()
    for batch in _batches(images, order):
        total += Added(rejected=[batch]) if isinstance(batch, Rejected) else _send(connection, batch, query)
        progress(len(batch) if isinstance(batch, list) else 1)
    return total


def _batches(images: Iterable[Image], order: Order | None) -> Iterator[list[Outgoing] | Path | Rejected]:
    """Group small images of one layout. A large file, such as a ZIP, goes alone and is streamed."""
    batch: list[Outgoing] = []
    for image in images:
        if isinstance(image, str | Path) and Path(image).is_file() and Path(image).stat().st_size > _REQUEST_BYTES:
            yield Path(image)
            continue
        try:
            item = outgoing(image, order)
        except BadInput as error:
            if error.code != "unreadable_file":
                raise
            yield Rejected(name=file_name(Path(str(image))), reason=error.detail)
            continue
        full = len(batch) == _REQUEST_FILES or sum(len(held.data) for held in batch) > _REQUEST_BYTES
        if batch and (full or item.query != batch[0].query):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def _send(connection: Connection, batch: list[Outgoing] | Path, query: dict[str, Any]) -> Added:
    try:
        if isinstance(batch, Path):
            with batch.open("rb") as file:
                return connection.call(
                    Added, "POST", "/v1/images", query, files={"image": (file_name(batch), file)}, timeout=None
                )
        files = [("image", (item.name, item.data)) for item in batch]
        return connection.call(Added, "POST", "/v1/images", query | batch[0].query, files=files, timeout=None)
    except OSError as error:
        return Added(rejected=[Rejected(name=str(error.filename), reason=f"It cannot be read: {error.strerror}.")])
    except RobosightError as error:
        if not error.more.get("rejected"):
            raise
        return Added(rejected=error.more["rejected"])
