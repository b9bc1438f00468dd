"""Unencoded pixels: the one table of their layouts, under the names of ROS's sensor_msgs/image_encodings."""

from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.formats.bit_depth import to_8_bits
from robosight.camera.picture import ChannelOrder, Size
from robosight.errors import BadInput


@dataclass(frozen=True)
class Layout:
    """How a frame's bytes lie."""

    fourccs: tuple[str, ...]
    """Its names in Video4Linux."""
    channels: int = 1
    """The samples of one pixel in the first plane."""
    conversion: int | None = None
    """OpenCV's, to RGB."""
    order: ChannelOrder = "rgb"
    bits: int = 8
    """Of a sample. More than 8 take two bytes. With 16, any number of them may be in use."""
    cell: Size = (1, 1)
    """The pixels that share their colour. A frame is made of whole cells."""
    chroma: Literal["none", "pairs", "planes"] = "none"
    """How the colour lies that follows the first plane."""


def _bayer(pattern: str, conversion: int, *fourccs: str) -> dict[str, Layout]:
    return {
        f"bayer_{pattern}{bits}": Layout((fourcc,), 1, conversion, bits=bits)
        for bits, fourcc in zip((8, 10, 12, 14, 16), fourccs, strict=True)
    }


_YUYV = Layout(("YUYV",), 2, cv2.COLOR_YUV2RGB_YUYV, cell=(2, 1))
_UYVY = Layout(("UYVY",), 2, cv2.COLOR_YUV2RGB_UYVY, cell=(2, 1))

LAYOUTS: dict[str, Layout] = {
    "bgr8": Layout(("BGR3",), 3, order="bgr"),
    "rgb8": Layout(("RGB3",), 3),
    "i420": Layout(("YU12",), 1, cv2.COLOR_YUV2RGB_I420, cell=(2, 2), chroma="planes"),
    "yv12": Layout(("YV12",), 1, cv2.COLOR_YUV2RGB_YV12, cell=(2, 2), chroma="planes"),
    "yuyv": _YUYV,
    "yuv422_yuy2": _YUYV,
    "uyvy": _UYVY,
    "yuv422": _UYVY,
    "yvyu": Layout(("YVYU",), 2, cv2.COLOR_YUV2RGB_YVYU, cell=(2, 1)),
    "nv12": Layout(("NV12",), 1, cv2.COLOR_YUV2RGB_NV12, cell=(2, 2), chroma="pairs"),
    "nv21": Layout(("NV21",), 1, cv2.COLOR_YUV2RGB_NV21, cell=(2, 2), chroma="pairs"),
    "bgra8": Layout(("XR24", "AR24", "BGR4"), 4, order="bgr"),
    "rgba8": Layout(("XB24", "AB24"), 4),
    "bgr16": Layout((), 3, cv2.COLOR_BGR2RGB, bits=16),
    "rgb16": Layout((), 3, bits=16),
    "bgra16": Layout((), 4, cv2.COLOR_BGRA2RGB, bits=16),
    "rgba16": Layout((), 4, bits=16),
    **_bayer("rggb", cv2.COLOR_BayerRGGB2RGB, "RGGB", "RG10", "RG12", "RG14", "RG16"),
    **_bayer("bggr", cv2.COLOR_BayerBGGR2RGB, "BA81", "BG10", "BG12", "BG14", "BYR2"),
    **_bayer("gbrg", cv2.COLOR_BayerGBRG2RGB, "GBRG", "GB10", "GB12", "GB14", "GB16"),
    **_bayer("grbg", cv2.COLOR_BayerGRBG2RGB, "GRBG", "BA10", "BA12", "GR14", "GR16"),
    "mono8": Layout(("GREY",)),
    **{f"mono{bits}": Layout((f"Y{bits}",), bits=bits) for bits in (10, 12, 14, 16)},
}
"""A device is asked for them in this order. ROS has no i420, yv12 or yvyu, and no depth between 8 and 16."""


def unpack(
    data: bytes, name: str, size: Size, step: int | None = None, big_endian: bool = False
) -> tuple[NDArray[Any], ChannelOrder]:
    """Give (h, w) or (h, w, 3) pixels and their order. They are uint16, and RGB, if the layout has 16 bits.

    `step` is the length of a row with its padding. A fourth channel is dropped: a camera leaves anything in it.
    """
    layout, (width, height) = LAYOUTS[name], size
    if not (width and height) or width % layout.cell[0] or height % layout.cell[1]:
        raise BadInput(
            "A {} frame is made of cells of {}x{} pixels, so it cannot be {}x{}.".format(name, *layout.cell, *size),
            code="wrong_size",
        )
    row = row_length(name, width)
    step = row if step is None else step
    wanted = length(name, height, max(step, row))
    if step < row or (step % 2 and layout.chroma == "planes") or len(data) != wanted:
        rows = f" in rows of {step} bytes" if step != row else ""
        raise BadInput(
            f"{width}x{height} {name} pixels take {wanted} bytes, and {len(data)} came{rows}.", code="wrong_length"
        )
    samples = _rows(np.frombuffer(data, np.uint8), layout, height, row, step)
    if layout.bits > 8:
        samples = np.ascontiguousarray(samples).view(">u2" if big_endian else "<u2").astype(np.uint16, copy=False)
    pixels: NDArray[Any] = samples.reshape(-1, width, layout.channels) if layout.channels > 1 else samples
    if layout.conversion is not None:
        pixels = cv2.cvtColor(pixels, layout.conversion)
    elif layout.channels == 4:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    return to_8_bits(pixels, layout.bits) if 8 < layout.bits < 16 else pixels, layout.order


def row_length(name: str, width: int) -> int:
    """Give the bytes of a row with no padding."""
    return width * LAYOUTS[name].channels * (1 if LAYOUTS[name].bits == 8 else 2)


def length(name: str, height: int, step: int) -> int:
    """Give the bytes of a frame whose rows are `step` long."""
    return step * (height if LAYOUTS[name].chroma == "none" else height * 3 // 2)


def _rows(data: NDArray[np.uint8], layout: Layout, height: int, row: int, step: int) -> NDArray[Any]:
    """Drop the padding. Planes of colour have rows half as long, and half as much of it."""
    if layout.chroma != "planes" or step == row:
        return data.reshape(-1, step)[:, :row]
    luma, chroma = data[: height * step].reshape(height, step), data[height * step :].reshape(height, -1)
    return np.concatenate([luma[:, :row], chroma[:, : row // 2].reshape(-1, row)])
