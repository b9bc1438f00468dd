"""Asking and setting a Video4Linux device. Names and layouts are those of linux/videodev2.h."""

import ctypes
import errno
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import c_char, c_int32, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

MULTI_PLANAR = 9
_BUFFER_TYPES = {0x1: 1, 0x1000: MULTI_PLANAR}
"""By capability: capture, and the multi-planar capture of many boards' own camera ports."""
_DISCRETE = 1
_INTERLACED = (4, 8, 9)
_NO_SIGNAL = 0x1 | 0x2 | 0x100 | 0x400 | 0x800 | 0x10000
"""No power, no signal, no horizontal, vertical or standard lock, no sync."""
_STANDARDS = {"ntsc": 0xB000, "pal": 0xFF}
_SIXTY_HERTZ = 0xF900


class Vidioc(IntEnum):
    """The numbers of the VIDIOC_ requests in linux/videodev2.h."""

    QUERYCAP = 0
    ENUM_FMT = 2
    G_FMT = 4
    S_FMT = 5
    REQBUFS = 8
    QUERYBUF = 9
    QBUF = 15
    DQBUF = 17
    STREAMON = 18
    STREAMOFF = 19
    G_PARM = 21
    S_PARM = 22
    G_STD = 23
    S_STD = 24
    ENUMINPUT = 26
    G_CTRL = 27
    S_CTRL = 28
    G_INPUT = 38
    S_INPUT = 39
    ENUM_FRAMESIZES = 74
    ENUM_FRAMEINTERVALS = 75


class Cid(IntEnum):
    """The numbers of the V4L2_CID_ controls."""

    AUTO_WHITE_BALANCE = 0x0098090C
    AUTOGAIN = 0x00980912
    GAIN = 0x00980913
    WHITE_BALANCE_TEMPERATURE = 0x0098091A
    EXPOSURE_AUTO = 0x009A0901
    EXPOSURE_ABSOLUTE = 0x009A0902


class FrameFormat(NamedTuple):
    """The frames that a device is set to give."""

    code: int
    size: tuple[int, int]
    step: int
    """The bytes of a row, with its padding."""
    interlaced: bool


def fields(**kinds: Any) -> list[tuple[str, Any]]:
    """Spell a structure's members."""
    return list(kinds.items())


class Capability(ctypes.Structure):
    _fields_ = fields(
        driver=c_char * 16,
        card=c_char * 32,
        bus_info=c_char * 32,
        version=c_uint32,
        capabilities=c_uint32,
        device_caps=c_uint32,
        reserved=c_uint32 * 3,
    )


class Input(ctypes.Structure):
    _fields_ = fields(
        index=c_uint32, name=c_char * 32, unused=c_uint32 * 3, std=c_uint64, status=c_uint32, rest=c_uint32 * 4
    )


class PixelFormat(ctypes.Structure):
    _fields_ = fields(index=c_uint32, type=c_uint32, unused=c_char * 36, pixelformat=c_uint32, rest=c_uint32 * 4)


class FrameSize(ctypes.Structure):
    _fields_ = fields(index=c_uint32, pixel_format=c_uint32, type=c_uint32, size=c_uint32 * 6, rest=c_uint32 * 2)


class FrameInterval(ctypes.Structure):
    _fields_ = fields(
        index=c_uint32,
        pixel_format=c_uint32,
        width=c_uint32,
        height=c_uint32,
        type=c_uint32,
        interval=c_uint32 * 6,
        reserved=c_uint32 * 2,
    )


class Format(ctypes.Structure):
    # The kernel's union holds pointers, which set its alignment.
    _fields_ = fields(
        type=c_uint32,
        alignment=c_void_p * 0,
        width=c_uint32,
        height=c_uint32,
        pixelformat=c_uint32,
        field=c_uint32,
        bytesperline=c_uint32,
        unused=c_uint32,
        plane_bytesperline=c_uint32,
        rest=c_char * 172,
    )


class Control(ctypes.Structure):
    _fields_ = fields(id=c_uint32, value=c_int32)


class StreamParameters(ctypes.Structure):
    _fields_ = fields(type=c_uint32, unused=c_uint32 * 2, timeperframe=c_uint32 * 2, rest=c_char * 184)


_READ, WRITE = 2, 1
_Data = TypeVar("_Data", bound=ctypes.Structure | c_uint32 | c_uint64)


def four_letters(code: int) -> str:
    """Spell a pixel format's code."""
    return (code & 0x7F7F7F7F).to_bytes(4, "little").decode().strip(" \0")


def text(field: bytes) -> str:
    return field.decode(errors="replace")


class Node:
    """An open device file. A call that the driver refuses raises OSError."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def capability(self) -> Capability:
        return self.call(Vidioc.QUERYCAP, Capability(), _READ)

    def captures(self) -> bool:
        """Tell a camera's node from the ones beside it that give metadata or take output."""
        return bool(self.buffer_type())

    def inputs(self) -> list[Input]:
        return list(self._each(Vidioc.ENUMINPUT, Input))

    def input(self) -> Input:
        """Give the input in use. A driver that knows of none has one with no name, and no fault."""
        try:
            return self.call(Vidioc.ENUMINPUT, Input(index=self.call(Vidioc.G_INPUT, c_uint32(), _READ).value))
        except OSError as error:
            if error.errno not in (errno.ENOTTY, errno.EINVAL):
                raise
            return Input()

    def set_input(self, index: int) -> None:
        self.call(Vidioc.S_INPUT, c_uint32(index))

    def has_signal(self) -> bool:
        return not self.input().status & _NO_SIGNAL

    def standard(self) -> str | None:
        """Give the TV standard of the input in use, if it has one."""
        if not self.input().std:
            return None
        now = self.call(Vidioc.G_STD, c_uint64(), _READ).value
        others = "other, 525 lines" if now & _SIXTY_HERTZ else "other, 625 lines"
        return next((name for name, bits in _STANDARDS.items() if now & bits), others)

    def set_standard(self, name: str) -> None:
        self.call(Vidioc.S_STD, c_uint64(_STANDARDS[name]), WRITE)

    def pixel_formats(self) -> list[int]:
        return [each.pixelformat for each in self._each(Vidioc.ENUM_FMT, PixelFormat, type=self.buffer_type())]

    def format(self) -> FrameFormat:
        return _frame_format(self.call(Vidioc.G_FMT, Format(type=self.buffer_type())))

    def set_format(self, code: int, size: tuple[int, int]) -> FrameFormat:
        """Ask for a format, and give the nearest that the driver has."""
        wanted = Format(type=self.buffer_type(), width=size[0], height=size[1], pixelformat=code)
        return _frame_format(self.call(Vidioc.S_FMT, wanted))

    def set_rate(self, fps: float) -> float | None:
        """Ask for a frame rate, and give the one in force if the driver tells it."""
        with suppress(OSError):  # A TV card's rate is that of its standard.
            self.call(Vidioc.S_PARM, StreamParameters(self.buffer_type(), timeperframe=(1000, round(1000 * fps))))
        with suppress(OSError, ZeroDivisionError):
            seconds, frames = self.call(Vidioc.G_PARM, StreamParameters(self.buffer_type())).timeperframe
            return round(float(frames / seconds), 2)
        return None

    def set_control(self, control: Cid, value: int) -> None:
        """Set a control, if the device has it and takes the value. `control` tells."""
        with suppress(OSError):
            self.call(Vidioc.S_CTRL, Control(control, value))

    def control(self, control: Cid) -> float | None:
        with suppress(OSError):
            return float(self.call(Vidioc.G_CTRL, Control(control)).value)
        return None

    def rates(self, code: int, size: tuple[int, int]) -> list[float]:
        gaps = self._each(Vidioc.ENUM_FRAMEINTERVALS, FrameInterval, pixel_format=code, width=size[0], height=size[1])
        return [round(gap.interval[1] / gap.interval[0], 2) for gap in gaps if gap.interval[0]]

    def modes(self) -> Iterator[tuple[str, str, list[float]]]:
        """Give each pixel format and size of the input in use, with its frame rates."""
        for code in self.pixel_formats():
            for each in self._each(Vidioc.ENUM_FRAMESIZES, FrameSize, pixel_format=code):
                if each.type == _DISCRETE:
                    width, height = each.size[:2]
                    size = f"{width}x{height}"
                else:
                    least_width, width, _, least_height, height, _ = each.size
                    size = f"{least_width}x{least_height} to {width}x{height}"
                yield four_letters(code), size, self.rates(code, (width, height))

    def buffer_type(self) -> int:
        """Give the type that calls about formats must name, or 0. A driver refuses the other one."""
        able = self.capability().device_caps
        return next((kind for bit, kind in _BUFFER_TYPES.items() if able & bit), 0)

    def _each(self, number: int, kind: type[_Data], **given: int) -> Iterator[_Data]:
        for index in itertools.count():
            try:
                yield self.call(number, kind(index=index, **given))  # type: ignore[call-arg]
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.ENOTTY):
                    raise
                return

    def call(self, number: int, data: _Data, direction: int = _READ | WRITE) -> _Data:
        import fcntl  # Windows has none, and must still be able to import the other sources.

        fcntl.ioctl(self.descriptor, direction << 30 | ctypes.sizeof(data) << 16 | ord("V") << 8 | number, data)
        return data


def _frame_format(given: Format) -> FrameFormat:
    step = given.plane_bytesperline if given.type == MULTI_PLANAR else given.bytesperline
    return FrameFormat(given.pixelformat, (given.width, given.height), step, given.field in _INTERLACED)


@contextmanager
def open_node(path: Path) -> Iterator[Node]:
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        yield Node(descriptor)
    finally:
        os.close(descriptor)
