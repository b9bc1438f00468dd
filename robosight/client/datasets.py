"""Sending a data set that was read on this machine, in requests of a modest size."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from robosight.client.connection import Connection
from robosight.client.images import box_text
from robosight.client.uploads import REQUEST_BYTES, REQUEST_FILES, Progress, post, something
from robosight.errors import RobosightError, TooLarge
from robosight.files.datasets.dataset import Dataset, Item
from robosight.schemas.base import LabelledBox
from robosight.schemas.models.teaching import Added, Rejected

_REQUEST_BOXES = 1000
"""Even with the longest labels, so many fit in the field `boxes`."""
_SCENES = TypeAdapter(list[list[LabelledBox]])


def send_dataset(connection: Connection, model: str, dataset: Dataset, progress: Progress) -> Added:
    """Store every picture. One that cannot be used is listed in the result. If none can, that is an error."""
    groups: dict[object, list[Item]] = defaultdict(list)
    for item in dataset.in_order():
        groups[item.kind, item.label, item.box, item.boxes is None].append(item)
    replies = [dataset.unused()]
    for batch in (batch for items in groups.values() for batch in _batches(items)):
        replies.append(_send(connection, model, batch))
        progress(len(batch))
    return something(sum(replies, Added()))


def _batches(items: list[Item]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = boxes = 0
    for item in items:
        size, boxes = size + item.file.size, boxes + len(item.boxes or ())
        if batch and (len(batch) == REQUEST_FILES or size > REQUEST_BYTES or boxes > _REQUEST_BOXES):
            yield batch
            batch, size, boxes = [], item.file.size, len(item.boxes or ())
        batch.append(item)
    yield batch


def _send(connection: Connection, model: str, batch: list[Item]) -> Added:
    files, scenes, unread = [], [], []
    for item in batch:
        try:
            files.append(("image", (item.file.name, item.file.read())))
            scenes.append(item.boxes or [])
        except RobosightError as error:
            unread.append(Rejected(name=item.file.name, reason=error.detail))
    if not files:
        return Added(rejected=unread)
    first = batch[0]
    query: dict[str, Any] = {"model": model, "check": first.check or None}
    try:
        if first.boxes is not None:
            added = post(connection, "/v1/scenes", query, files=files, data={"boxes": _SCENES.dump_json(scenes)})
        else:
            query |= {"label": first.label, "box": box_text(first.box), "calibration": first.calibration}
            query |= {"bad": first.bad or None}
            query["background"] = first.label is None and not first.calibration
            added = post(connection, "/v1/images", query, files=files)
    except TooLarge as error:
        added = Added(rejected=[Rejected(name=name, reason=error.detail) for _, (name, _) in files])
    return Added(rejected=unread) + added
