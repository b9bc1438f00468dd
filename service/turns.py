"""The queue in which questions wait, which is kept short: a late answer is of no use to a robot."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from robosight.errors import Unavailable
from robosight.service.limits import ServiceLimits

T = TypeVar("T")

_SLOW_THREADS = 2


def overloaded() -> Unavailable:
    """Give the error for a request that would wait too long."""
    return Unavailable("The service is overloaded. Send a newer frame in a moment.", code="overloaded")


class Turns:
    """Quick work runs on the event loop, which saves two thread switches. Slow work runs beside it."""

    def __init__(self, limits: ServiceLimits) -> None:
        self._limits = limits
        self._quick = asyncio.Lock()
        self._waiting = 0
        self._typical_seconds = 0.0
        self._slow = asyncio.Semaphore(_SLOW_THREADS)
        self._threads = ThreadPoolExecutor(_SLOW_THREADS, "slow")
        self._pixels = threading.Condition()
        self._pixels_in_use = 0

    async def quick(self, work: Callable[[], T]) -> T:
        """Run work of a few milliseconds, first come first served."""
        patience = self._limits.max_wait_seconds
        if self._waiting * self._typical_seconds > patience:
            raise overloaded()
        arrived = time.perf_counter()
        self._waiting += 1
        try:
            async with self._quick:
                # Let the loop read its sockets, so that requests wait here, where the wait is measured.
                await asyncio.sleep(0)
                started = time.perf_counter()
                if started - arrived > patience:
                    raise overloaded()
                result = work()
                self._typical_seconds += (time.perf_counter() - started - self._typical_seconds) / 32
                return result
        finally:
            self._waiting -= 1

    async def slow(self, work: Callable[[], T]) -> T:
        """Run work that would hold up the event loop."""
        try:
            async with asyncio.timeout(self._limits.max_wait_seconds):
                await self._slow.acquire()
        except TimeoutError:
            raise overloaded() from None
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._slow.release()

    @contextmanager
    def decoding(self, pixels: int, *, patient: bool = False) -> Iterator[None]:
        """In a thread, wait until so many more pixels may be in memory. Teaching is patient."""
        with self._pixels:
            if not self._pixels.wait_for(
                lambda: not self._pixels_in_use or self._pixels_in_use + pixels <= self._limits.max_decoding_pixels,
                None if patient else self._limits.max_wait_seconds,
            ):
                raise overloaded()
            self._pixels_in_use += pixels
        try:
            yield
        finally:
            with self._pixels:
                self._pixels_in_use -= pixels
                self._pixels.notify_all()

    def close(self) -> None:
        """Let the threads end."""
        self._threads.shutdown(cancel_futures=True)
