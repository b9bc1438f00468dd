"""What a process needs to answer requests. It only reads the store, and asks the owner for frames."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import Picture, Size
from robosight.errors import TooLarge
from robosight.models.dataset import Sample
from robosight.models.predictor import Predictor
from robosight.schemas.answers import Answer, ClassifyOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.cameras import FrameInfo
from robosight.service.config import Config
from robosight.service.http.access import Access
from robosight.service.inference.model_cache import ModelCache
from robosight.service.inference.scheduler import Finish, Scheduler, overloaded
from robosight.service.limits import MB, readable
from robosight.service.metrics import Metrics
from robosight.service.store import Store
from robosight.service.store.review import Review

T = TypeVar("T")

_QUICK_PIXELS = 1920 * 1088
_QUICK_BYTES = 2 * MB


class FrameSource(Protocol):
    """The cameras, in this process or in the owner."""

    async def frame(self, name: str, fresh: bool) -> tuple[Picture, FrameInfo]:
        """Give a frame that is captured from now on, or if not `fresh` the newest within the age limit."""

    async def regions(self, name: str, size: Size) -> dict[str, Rectangle]:
        """Give a camera's saved regions, for a frame of this size."""


class Worker:
    """Answers classify and detect for HTTP, the WebSocket and the bridges alike."""

    frames: FrameSource

    def __init__(self, config: Config, store: Store) -> None:
        self.config = config
        self.store = store
        self.models = ModelCache(store, config)
        self.models.warm()
        self.scheduler = Scheduler(config)
        self.access = Access(config)
        self.metrics = Metrics()
        self.review = Review(config)
        self.bytes_waiting = 0

    async def start(self) -> None:
        """Start what runs on the event loop."""

    async def stop(self) -> None:
        """Let go of threads and files."""
        self.scheduler.close()
        self.review.close()
        self.models.close()

    def decode(self, data: bytes) -> EncodedPicture:
        """Read an image file's header, within the limits."""
        self.check_image_size(len(data))
        return EncodedPicture(data, self.config.max_image_pixels)

    def check_image_size(self, size: int) -> None:
        """Refuse an image file of so many bytes if that is past the limit."""
        if size > self.config.max_image_bytes:
            raise TooLarge(f"The image is over the limit of {readable(self.config.max_image_bytes)}.")

    async def open(self, data: bytes) -> Picture:
        """Do `decode` without holding up the event loop."""
        if len(data) <= _QUICK_BYTES:
            return self.decode(data)
        return await self.scheduler.slow(partial(self.decode, data))

    async def classify(
        self,
        predictor: Predictor,
        sample: Sample,
        options: ClassifyOptions,
        frame: FrameInfo | None = None,
        hidden: Picture | None = None,
    ) -> Answer:
        """Wait for a turn, and classify."""
        slow = predictor.classifier.slow or hidden is not None
        begin = partial(predictor.begin, sample, options, hidden)
        answer = await self._turn(begin, predictor.answers, frame, _area(sample) + _area(hidden), slow)
        self.record(sample, options, answer)
        return answer

    def record(self, sample: Sample, options: ClassifyOptions, answer: Answer) -> None:
        """Count an answer, and keep its picture for review if that is wanted."""
        self.metrics.answers(answer.model, answer.status).inc()
        self.review.offer(sample, options.box, answer)

    async def in_turn(
        self, work: Callable[[FrameInfo | None], T], frame: FrameInfo | None, sample: Sample | None, *, slow: bool
    ) -> T:
        """Run work on a sample when its turn comes, unless its frame has grown too old by then."""
        return await self._turn(work, list[T], frame, _area(sample), slow)

    def _turn(
        self,
        work: Callable[[FrameInfo | None], Any],
        finish: Finish[T],
        frame: FrameInfo | None,
        pixels: int,
        slow: bool,
    ) -> Awaitable[T]:
        timely = partial(work, None) if frame is None else partial(self._if_timely, work, frame, time.perf_counter())
        if slow or pixels > _QUICK_PIXELS:
            return self.scheduler.slow(partial(self._within_memory, timely, finish, pixels))
        return self.scheduler.quick(timely, finish)

    def _if_timely(self, work: Callable[[FrameInfo], T], frame: FrameInfo, queued: float) -> T:
        age_ms = frame.age_ms + (time.perf_counter() - queued) * 1000
        if age_ms > self.config.max_frame_age_ms:
            raise overloaded()
        return work(frame.model_copy(update={"age_ms": age_ms}))

    def _within_memory(self, work: Callable[[], Any], finish: Finish[T], pixels: int) -> T:
        with self.scheduler.decoding(pixels):
            return finish([work()])[0]

    def holding(self) -> "_Holding":
        """Give a function that counts a request's bytes, until the block ends, against the worker's memory."""
        return _Holding(self)


def _area(sample: Sample | None) -> int:
    return sample.area if isinstance(sample, Picture) else 0


class _Holding:
    def __init__(self, worker: Worker) -> None:
        self._worker, self._held = worker, 0

    def __enter__(self) -> Callable[[int], None]:
        return self._hold

    def __exit__(self, *error: object) -> None:
        self._worker.bytes_waiting -= self._held

    def _hold(self, size: int) -> None:
        worker = self._worker
        self._held += size
        worker.bytes_waiting += size
        if worker.bytes_waiting > worker.config.max_waiting_bytes and worker.bytes_waiting > self._held:
            raise overloaded()
