"""Opening the pictures that callers send, within the limits on their size and on a process's memory."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from robosight.camera.decode import EncodedPicture
from robosight.service.inference.scheduler import overloaded
from robosight.service.limits import ServiceLimits


class Decoder:
    """One for each process, shared by requests and uploads."""

    def __init__(self, limits: ServiceLimits) -> None:
        self.limits = limits
        self._pixels = threading.Condition()
        self._pixels_in_use = self._bytes_held = 0

    def decode(self, data: bytes, *, stored: bool = False) -> EncodedPicture:
        """Read an image file's header. One that is `stored` was accepted before, here or by another service."""
        self.limits.check_image(len(data))
        return EncodedPicture(data, self.limits.max_image_pixels, stored=stored)

    @contextmanager
    def decoding(self, pixels: int, *, patient: bool = False) -> Iterator[None]:
        """In a thread, wait until so many more pixels may be in memory. Teaching is patient."""
        with self._pixels:
            if not self._pixels.wait_for(
                lambda: not self._pixels_in_use or self._pixels_in_use + pixels <= self.limits.max_decoding_pixels,
                None if patient else self.limits.max_wait_seconds,
            ):
                raise overloaded()
            self._pixels_in_use += pixels
        try:
            yield
        finally:
            with self._pixels:
                self._pixels_in_use -= pixels
                self._pixels.notify_all()

    @contextmanager
    def holding(self) -> Iterator[Callable[[int], None]]:
        """On the event loop, give a function that counts a request's bytes as in memory until the block ends."""
        held = 0

        def hold(size: int) -> None:
            nonlocal held
            held += size
            self._bytes_held += size
            if self._bytes_held > max(self.limits.max_waiting_bytes, held):
                raise overloaded()

        try:
            yield hold
        finally:
            self._bytes_held -= held
