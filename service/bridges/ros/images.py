"""From sensor_msgs to what the client takes: pixels, depth in millimetres, and a lens."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from robosight.camera.decode import EncodedPicture
from robosight.camera.depth import decode_depth
from robosight.camera.formats.raw import LAYOUTS, unpack
from robosight.camera.picture import Depth
from robosight.client.images import Image, Order
from robosight.errors import BadInput, Unsupported
from robosight.schemas.base import describe
from robosight.schemas.live.calibration import Lens

_DEPTH_SAMPLES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_QUANTISATION = struct.Struct("<4xff")
"""What compressed_depth_image_transport puts before its PNG."""


def picture(message: Any) -> tuple[Image, Order | None]:
    """Give a CompressedImage's file, or an Image's pixels without the padding of its rows, and their order."""
    data = bytes(message.data)
    if hasattr(message, "format"):
        # The format names what was given to OpenCV's encoder, which takes all for BGR: red and blue are swapped.
        return (EncodedPicture(data).rgb(), "bgr") if "compressed rgb" in message.format else (data, None)
    if message.encoding not in LAYOUTS:
        raise Unsupported(
            f"The image's encoding is {message.encoding[:40]!r}. Publish one of {', '.join(LAYOUTS)}.",
            code="unknown_encoding",
        )
    size = message.width, message.height
    pixels, order = unpack(data, message.encoding, size, message.step, bool(message.is_bigendian))
    return pixels, order if pixels.ndim == 3 else None


def depth(message: Any) -> Depth:
    """Give the millimetres of an Image in either encoding of REP 118, or of a CompressedImage."""
    samples = _decompressed(message) if hasattr(message, "format") else _depth_samples(message)
    if samples.dtype.kind == "u":
        return samples.astype(np.uint16)
    with np.errstate(invalid="ignore", over="ignore"):
        millimetres = np.rint(samples * 1000)
    # NaN is no reading, and the infinities are too near and too far.
    return np.where((millimetres > 0) & (millimetres < 2**16), millimetres, 0).astype(np.uint16)


def _depth_samples(message: Any) -> NDArray[Any]:
    if message.encoding not in _DEPTH_SAMPLES:
        raise Unsupported(
            f"The depth's encoding is {message.encoding[:40]!r}. Publish 16UC1 millimetres or 32FC1 metres.",
            code="unknown_encoding",
        )
    sample = np.dtype((">" if message.is_bigendian else "<") + _DEPTH_SAMPLES[message.encoding])
    size, data = (message.width * sample.itemsize, message.height), bytes(message.data)
    try:
        rows, _ = unpack(data, "mono8", size, message.step)
    except BadInput:
        raise BadInput(
            f"{len(data)} bytes in rows of {message.step} are no {message.width}x{message.height} "
            f"{message.encoding} depth.",
            code="wrong_length",
        ) from None
    return np.ascontiguousarray(rows).view(sample)


def _decompressed(message: Any) -> NDArray[Any]:
    data = bytes(message.data)
    if "compressedDepth" not in message.format:
        return decode_depth(data)
    if "rvl" in message.format:
        raise Unsupported("The depth is compressed as RVL. Set the publisher's format to png.", code="unknown_encoding")
    stored = decode_depth(data[_QUANTISATION.size :])
    if not message.format.startswith("32FC1"):
        return stored
    scale, offset = _QUANTISATION.unpack_from(data)  # Metres are stored as their inverses.
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(stored > 0, scale / (stored - offset), 0)


def looks_rectified(topic: str) -> bool:
    """Tell by the names that drivers use, such as image_rect_color and rect/image."""
    return bool({"rect", "rectified"} & set(re.split("[/_]", topic)))


def lens(info: Any, rectified: bool) -> Lens | None:
    """Give the lens of the frames that a CameraInfo goes with, or None if it says that the camera is uncalibrated."""
    if info.k[0] == 0:
        return None
    fx, cx, fy, cy = (info.p[at] for at in (0, 2, 5, 6)) if rectified else (info.k[at] for at in (0, 2, 4, 5))
    distortion = () if rectified else tuple(info.d)
    part, across, down = info.roi, max(info.binning_x, 1), max(info.binning_y, 1)
    size = part.width or info.width, part.height or info.height
    if rectified and (info.p[3] != 0 or (part.do_rectify and size != (info.width, info.height))):
        raise _unusable("it is for the second camera of a stereo pair, or for a rectified part of the frame")
    # A fisheye with no coefficients is still no pinhole.
    if not rectified and info.distortion_model not in ("plumb_bob", "rational_polynomial", ""):
        raise _unusable(f"its distortion model is {info.distortion_model[:40]!r}, so give the rectified topic")
    try:
        return Lens(
            size=(size[0] // across, size[1] // down),
            fx=fx / across,
            fy=fy / down,
            cx=(cx - part.x_offset + 0.5) / across - 0.5,
            cy=(cy - part.y_offset + 0.5) / down - 0.5,
            distortion=distortion if any(distortion) else (),
        )
    except ValidationError as error:
        raise _unusable(describe(error)) from None


def _unusable(cause: str) -> BadInput:
    return BadInput(f"The CameraInfo cannot be used: {cause}.", code="bad_camera_info")
