"""Video4Linux's streaming through mapped buffers. Names and layouts are those of linux/videodev2.h."""

import ctypes
import errno
import mmap
import select
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ctypes import c_long, c_uint32, c_ulong
from typing import NamedTuple

from robosight.camera.sources.device.v4l2 import MULTI_PLANAR, WRITE, Node, Vidioc, fields

_COUNT = 4
_MMAP = 1
_FLAG_ERROR = 0x40


class RequestBuffers(ctypes.Structure):
    _fields_ = fields(count=c_uint32, type=c_uint32, memory=c_uint32, rest=c_uint32 * 2)


class Place(ctypes.Union):
    _fields_ = fields(offset=c_uint32, planes=c_ulong)


class Plane(ctypes.Structure):
    _fields_ = fields(bytesused=c_uint32, length=c_uint32, m=Place, data_offset=c_uint32, reserved=c_uint32 * 11)


class Buffer(ctypes.Structure):
    _fields_ = fields(
        index=c_uint32,
        type=c_uint32,
        bytesused=c_uint32,
        flags=c_uint32,
        field=c_uint32,
        timestamp=c_long * 2,
        unused=c_uint32 * 5,
        memory=c_uint32,
        m=Place,
        length=c_uint32,
        reserved=c_uint32 * 2,
    )


class Captured(NamedTuple):
    """One buffer's content."""

    data: bytes
    """Empty if the driver knows it to be spoilt."""
    stamp: float
    """In seconds, by the driver's clock."""


class Stream:
    """A device that is capturing. A call that the driver refuses raises OSError."""

    def __init__(self, node: Node) -> None:
        self._node, self._type = node, node.buffer_type()
        self._plane = Plane()
        self._maps: list[mmap.mmap] = []
        self._ready = select.poll()
        self._ready.register(node.descriptor, select.POLLIN)

    def next(self, timeout_s: float) -> Captured | None:
        """Give the oldest frame that waits, or None if none comes in time."""
        if not self._ready.poll(1000 * timeout_s):
            return None
        try:
            buffer = self._call(Vidioc.DQBUF)
        except OSError as error:
            if error.errno != errno.EAGAIN:
                raise
            return None
        start, end = (self._plane.data_offset, self._plane.bytesused) if self._planar else (0, buffer.bytesused)
        data = b"" if buffer.flags & _FLAG_ERROR else self._maps[buffer.index][start:end]
        self._call(Vidioc.QBUF, buffer.index)
        return Captured(data, buffer.timestamp[0] + buffer.timestamp[1] / 1e6)

    @contextmanager
    def running(self) -> Iterator["Stream"]:
        """Capture until the block ends. The driver frees its buffers when the node is closed."""
        with ExitStack() as undo:
            granted = self._node.call(Vidioc.REQBUFS, RequestBuffers(_COUNT, self._type, _MMAP)).count
            for index in range(granted):
                buffer = self._call(Vidioc.QUERYBUF, index)
                where = self._plane if self._planar else buffer
                mapped = mmap.mmap(self._node.descriptor, where.length, prot=mmap.PROT_READ, offset=where.m.offset)
                self._maps.append(undo.enter_context(mapped))
                self._call(Vidioc.QBUF, index)
            self._node.call(Vidioc.STREAMON, c_uint32(self._type), WRITE)
            try:
                yield self
            finally:
                with suppress(OSError):  # It may have been unplugged.
                    self._node.call(Vidioc.STREAMOFF, c_uint32(self._type), WRITE)

    @property
    def _planar(self) -> bool:
        return self._type == MULTI_PLANAR

    def _call(self, number: Vidioc, index: int = 0) -> Buffer:
        buffer = Buffer(index=index, type=self._type, memory=_MMAP)
        if self._planar:  # Every layout that can be read has one plane.
            self._plane = Plane()
            buffer.m.planes, buffer.length = ctypes.addressof(self._plane), 1
        return self._node.call(number, buffer)
