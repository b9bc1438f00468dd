"""What the client takes as an image, and how each is sent."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from robosight.errors import BadInput
from robosight.files.tree import file_name as file_name

if TYPE_CHECKING:
    from numpy.typing import NDArray

Image: TypeAlias = "str | os.PathLike[str] | bytes | NDArray[Any]"
"""A file's path, a file's bytes, or uint8 or uint16 pixels of shape (h, w), (h, w, 3) or (h, w, 4)."""
Order = Literal["rgb", "bgr"]
"""The channel order of an array. OpenCV's is "bgr"; Pillow's and most others' is "rgb"."""


@dataclass(frozen=True)
class Outgoing:
    """An image's bytes, and for raw pixels the query that declares them."""

    name: str
    data: bytes
    query: dict[str, Any] = field(default_factory=dict)


def outgoing(image: Image, order: Order | None = None) -> Outgoing:
    """Read an image for sending. An array goes unencoded, so nothing is lost and no time is spent."""
    if isinstance(image, bytes | bytearray | memoryview):
        return Outgoing("image", bytes(image))
    if isinstance(image, str | os.PathLike):
        try:
            return Outgoing(file_name(Path(image)), Path(image).read_bytes())
        except OSError as error:
            raise BadInput(f"{image} cannot be read: {error.strerror}.", code="unreadable_file") from None
    shape: tuple[int, ...] = getattr(image, "shape", ())
    dtype: Any = getattr(image, "dtype", None)
    channels = shape[2] if len(shape) == 3 else 1
    if getattr(dtype, "name", None) not in ("uint8", "uint16") or len(shape) not in (2, 3) or channels not in (1, 3, 4):
        found = f"{dtype} {shape}" if shape else type(image).__name__
        raise BadInput(
            f"An image is a path, bytes, or a uint8 or uint16 array (h, w), (h, w, 3) or (h, w, 4). This is {found}."
        )
    if channels > 1 and order not in ("rgb", "bgr"):
        raise BadInput('Say how the array\'s channels are ordered: order="bgr" (OpenCV) or order="rgb".')
    layout = {1: "mono", 3: order, 4: f"{order}a"}[channels]
    query = {"pixels": f"{layout}{8 * dtype.itemsize}", "width": shape[1], "height": shape[0]}
    return Outgoing("array", image.astype(dtype.newbyteorder("<"), copy=False).tobytes(), query)


def box_text(box: Sequence[float] | None) -> str | None:
    """Write x, y, width, height as a query does."""
    return None if box is None else ",".join(map(str, box))
