"""Choosing one of a device's pixel formats, and reading its frames."""

from typing import cast

import numpy as np

from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.formats import raw
from robosight.camera.formats.bit_depth import bits_in_use, depth_of, to_8_bits
from robosight.camera.frame import Shot
from robosight.camera.picture import Decoding, Pixels, Size
from robosight.camera.sources.base import missing
from robosight.camera.sources.device.v4l2 import FrameFormat, Node, four_letters
from robosight.schemas.live.cameras import BitDepth, CameraConfig

USUAL_FPS = 30

_JPEG = "jpeg"
_LAYOUTS = {fourcc: name for name, layout in raw.LAYOUTS.items() for fourcc in layout.fourccs}
_LAYOUTS |= {"MJPG": _JPEG, "JPEG": _JPEG}
_VIDEO = ("H264", "AVC1", "H265", "HEVC", "MPEG", "MPG2", "MPG4", "VP80", "VP90")
_BIG_ENDIAN = 1 << 31


def choose_format(node: Node, config: CameraConfig, size: Size) -> FrameFormat:
    """Set the format that was asked for, or else the one that best gives this size, in colour, at the wanted rate."""
    offered = node.pixel_formats()
    readable = [code for name in _LAYOUTS for code in offered if four_letters(code) == name]
    asked = [code for code in offered if four_letters(code) == (config.pixel_format or "").strip()]
    if not readable or (asked and asked[0] not in readable):
        raise missing(_why_unreadable([*map(four_letters, asked or offered)], [*map(four_letters, readable)]))

    def merit(code: int) -> tuple[bool, int, float]:
        given, layout = node.set_format(code, size), _LAYOUTS[four_letters(code)]
        colour = 0 if layout.startswith("mono") else 1 if layout.startswith("bayer") else 2
        wanted_fps = config.fps or USUAL_FPS
        fps = max(node.rates(code, given.size), default=wanted_fps)
        return given.size == size, colour, min(round(fps), wanted_fps)

    return node.set_format(asked[0] if asked else max(readable, key=merit), size)


def _why_unreadable(names: list[str], readable: list[str]) -> str:
    kind = "compressed video" if all(name in _VIDEO for name in names) else "a pixel format"
    cause = f"{', '.join(names) or 'nothing'}, {kind} that cannot be read from a device."
    if readable:
        return f"`pixel_format` asks for {cause} Leave it out, or set one of: {', '.join(dict.fromkeys(readable))}."
    remedy = " Or serve it over RTSP, and give that URL." if kind == "compressed video" else ""
    return f"It offers only {cause} `robosight cameras` shows if the camera has another device.{remedy}"


class FrameReader:
    """Turns a device's buffers into shots."""

    def __init__(self, frame: FrameFormat, correction: Correction, bit_depth: BitDepth | None) -> None:
        if four_letters(frame.code) not in _LAYOUTS:
            raise missing(f"Its driver chose {four_letters(frame.code)}, a pixel format that cannot be read.")
        self._frame, self._correction, self._layout = frame, correction, _LAYOUTS[four_letters(frame.code)]
        self._bit_depth = bit_depth

    def __call__(self, data: bytes) -> Shot:
        """Raise BadInput for a frame that is spoilt, as when USB drops a packet."""
        if self._layout == _JPEG:
            EncodedPicture(data).grey((1, 1))  # A damaged one fails here, and not in someone's request.
            return Shot(data, self._correction)
        code, size, step, _ = self._frame
        step = max(step, raw.row_length(self._layout, size[0]))
        data = data[: raw.length(self._layout, size[1], step)]
        pixels, order = raw.unpack(data, self._layout, size, step, bool(code & _BIG_ENDIAN))
        if pixels.dtype == np.uint16:
            if self._bit_depth is None and bits_in_use(pixels) > 12:
                self._bit_depth = 16
            depth, doubt = depth_of(pixels, Decoding(self._bit_depth))
            if doubt:
                raise missing(
                    f"Its 16-bit frames use {bits_in_use(pixels)} bits. Set `bit_depth` to the depth of its sensor."
                )
            pixels = to_8_bits(pixels, depth)
        return Shot(cast("Pixels", pixels), self._correction, order)
