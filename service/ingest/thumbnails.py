"""Showing and correcting the pictures that are in the store."""

import json
import math

import numpy as np

from robosight.camera.decode import EncodedPicture, encode
from robosight.camera.picture import Picture, fitted
from robosight.errors import NotFound
from robosight.schemas.base import Rectangle
from robosight.schemas.teaching import ImageChange, ImageInfo
from robosight.service.ingest.examples import trimmed
from robosight.service.processes.worker import Worker
from robosight.service.store.images import VECTOR

_MEDIA_TYPES = {"MPO": "image/jpeg", "PPM": "image/x-portable-anymap"}


def original(worker: Worker, model: str, image: int) -> tuple[bytes, str]:
    """Give what was taught, and its media type. A vector comes as JSON."""
    info, data = worker.store.images.file(model, image)
    if info.format == VECTOR:
        values = [None if math.isnan(value) else value for value in np.frombuffer(data, "<f4").tolist()]
        return json.dumps(values).encode(), "application/json"
    return data, _MEDIA_TYPES.get(info.format, f"image/{info.format.lower()}")


def thumbnail(worker: Worker, model: str, image: int, side: int) -> bytes:
    """Give a JPEG of an image, or of its box, whose longer side is at most `side`."""
    info, data = worker.store.images.file(model, image)
    if info.format == VECTOR:
        raise NotFound("A vector has no thumbnail.", code="no_thumbnail")
    return reduced(worker, EncodedPicture(data, max_pixels=info.width * info.height), info.box, side)


def reduced(worker: Worker, picture: Picture, box: Rectangle | None, side: int) -> bytes:
    """Give a JPEG of a picture, or of a box in it, whose longer side is at most `side`."""
    size = (box.width, box.height) if box else picture.size
    with worker.scheduler.decoding(picture.area, patient=True):
        return encode(picture.rgb(fitted(size, side), box))


def change_image(worker: Worker, model: str, image: int, change: ImageChange) -> ImageInfo:
    """Apply a change whose boxes, if it has any, lie in the picture."""
    if change.boxes:
        info = worker.store.images.info(model, image)
        change = change.model_copy(update={"boxes": trimmed((info.width, info.height), change.boxes)})
    return worker.store.images.change(model, image, change)
