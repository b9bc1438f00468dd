"""Teaching many files: finding them in folders, and sending them in requests of a modest size."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from robosight.client.connection import Connection
from robosight.client.images import Image, Order, Outgoing, outgoing
from robosight.errors import BadInput, RobosightError
from robosight.files.folders import files_in, folder_labels
from robosight.files.tree import file_name
from robosight.schemas.base import clean_label
from robosight.schemas.models.datasets import reasons
from robosight.schemas.models.teaching import Added, Rejected

REQUEST_BYTES = 16 << 20
REQUEST_FILES = 100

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
        if isinstance(image, str | Path) and Path(image).is_file() and Path(image).stat().st_size > REQUEST_BYTES:
            yield Path(image)
            continue
        try:
            item = outgoing(image, order)
        except BadInput as error:
            if error.code != "unreadable_file":
                raise
            yield Rejected(name=file_name(Path(str(image))), reason=error.detail)
            continue
        full = len(batch) == REQUEST_FILES or sum(len(held.data) for held in batch) > REQUEST_BYTES
        if batch and (full or item.query != batch[0].query):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def _send(connection: Connection, batch: list[Outgoing] | Path, query: dict[str, Any]) -> Added:
    if not isinstance(batch, Path):
        files = [("image", (item.name, item.data)) for item in batch]
        return post(connection, "/v1/images", query | batch[0].query, files=files)
    try:
        with batch.open("rb") as file:
            return post(connection, "/v1/images", query, files={"image": (file_name(batch), file)})
    except OSError as error:
        return Added(rejected=[Rejected(name=str(error.filename), reason=f"It cannot be read: {error.strerror}.")])


def post(connection: Connection, path: str, query: dict[str, Any], **body: Any) -> Added:
    """Send one request of many. That none of its files could be used is no error yet."""
    try:
        return connection.call(Added, "POST", path, query, timeout=None, **body)
    except RobosightError as error:
        if not error.more.get("rejected"):
            raise
        return Added(rejected=error.more["rejected"])


def something(added: Added) -> Added:
    """Raise an error that names every file, if none of them was stored."""
    if added.added or added.duplicates:
        return added
    unused = added.rejected + added.left_out
    raise BadInput(
        f"Nothing was added. {reasons(unused) or 'There are no files.'}", code="nothing_added", rejected=unused
    )
