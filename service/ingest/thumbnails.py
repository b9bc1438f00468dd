"""Showing the pictures that are in the store."""

import base64
import json
import math

import numpy as np

from robosight.camera.decode import EncodedPicture, encode
from robosight.camera.picture import Picture, fitted
from robosight.errors import NotFound
from robosight.schemas.base import Rectangle
from robosight.schemas.models.teaching import Described
from robosight.service.inference.decoder import Decoder
from robosight.service.store import Store
from robosight.service.store.models.images import VECTOR

_MEDIA_TYPES = {"MPO": "image/jpeg", "PPM": "image/x-portable-anymap"}


def original(store: Store, model: str, image: int) -> tuple[bytes, str]:
    """Give what was taught, and its media type. A vector comes as JSON."""
    info, data = store.images.file(model, image)
    if info.format == VECTOR:
        values = [None if math.isnan(value) else value for value in np.frombuffer(data, "<f4").tolist()]
        return json.dumps(values).encode(), "application/json"
    return data, _MEDIA_TYPES.get(info.format, f"image/{info.format.lower()}")


def thumbnail(store: Store, decoder: Decoder, model: str, image: int, side: int) -> bytes:
    """Give a JPEG of an image, or of its box, whose longer side is at most `side`."""
    info, data = store.images.file(model, image)
    if info.format == VECTOR:
        raise NotFound("A vector has no thumbnail.", code="no_thumbnail")
    return reduced(decoder, EncodedPicture(data, max_pixels=info.width * info.height, stored=True), info.box, side)


def describe(store: Store, decoder: Decoder, model: str, data: bytes, side: int) -> Described:
    """Show a file as it would be taught, and tell what it is taught as already."""
    picture = decoder.decode(data)
    return Described(
        format=picture.format,
        width=picture.size[0],
        height=picture.size[1],
        thumbnail=base64.b64encode(reduced(decoder, picture, None, side)).decode(),
        stored=store.images.made_from(model, data),
    )


def reduced(decoder: Decoder, picture: Picture, box: Rectangle | None, side: int) -> bytes:
    """Give a JPEG of a picture, or of a box in it, whose longer side is at most `side`."""
    size = (box.width, box.height) if box else picture.size
    with decoder.decoding(picture.area, patient=True):
        return encode(picture.rgb(fitted(size, side), box))
