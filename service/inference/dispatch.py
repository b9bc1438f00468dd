"""The one way from a request to a model, for HTTP, the WebSocket, watches and the bridges alike."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Protocol, TypeVar

from robosight.camera.depth import decode_depth
from robosight.camera.picture import ArrayPicture, Picture
from robosight.errors import BadInput
from robosight.files.sizes import MB
from robosight.models.dataset import Sample
from robosight.models.geometry.view import view_for
from robosight.models.predictor import Predictor, SecondLook
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.answering.detection import Detections, DetectOptions
from robosight.schemas.answering.inspection import Inspection, InspectOptions
from robosight.schemas.answering.picking import Picks
from robosight.schemas.base import Rectangle, VersionChoice
from robosight.schemas.live.calibration import Calibration, Lens
from robosight.schemas.live.cameras import FrameInfo
from robosight.service.config import Config
from robosight.service.inference.decoder import Decoder
from robosight.service.inference.model_cache import ModelCache
from robosight.service.inference.queries import PickQuery, Query, Source
from robosight.service.inference.sampling import DriftSampler, sample_of
from robosight.service.inference.scheduler import Finish, Scheduler, overloaded
from robosight.service.metrics import Metrics
from robosight.service.store import Store
from robosight.service.store.cameras.calibrations import saved_calibration
from robosight.service.store.cameras.regions import regions_for
from robosight.service.store.cameras.tables import table_for
from robosight.service.store.review.frames import ReviewStore

T = TypeVar("T")
Options = ClassifyOptions | DetectOptions | InspectOptions | PickQuery
Result = Answer | Detections | Inspection | Picks

_REVIEWED_THINGS = 10
_QUICK_PIXELS = 1920 * 1088
_QUICK_FILE_BYTES = 2 * MB


class FrameSource(Protocol):
    """The cameras, in this process or in the owner."""

    async def frame(self, name: str, fresh: bool) -> tuple[Picture, FrameInfo]:
        """Give a frame that is captured from now on, or if not `fresh` the newest within the age limit."""


class Dispatcher:
    """Finds a request's model and picture, and has the scheduler run the one on the other."""

    cameras: FrameSource

    def __init__(self, config: Config, store: Store, decoder: Decoder, metrics: Metrics) -> None:
        self.config, self.store, self.decoder, self._metrics = config, store, decoder, metrics
        self.models = ModelCache(store, config)
        self.models.warm()
        self.scheduler = Scheduler(config)
        self.review, self.drift = ReviewStore(config), DriftSampler()

    def close(self) -> None:
        """Let go of threads and files."""
        self.scheduler.close()
        self.review.close()
        self.models.close()

    async def ask(self, query: Query, image: bytes | None) -> Result:
        """Answer a whole request."""
        predictor = await self.models.ready(query.model, query.version)
        picture, frame = await self.picture(query, image)
        return await self.infer(predictor, picture, query, frame)

    async def picture(self, source: Source, image: bytes | None) -> tuple[Picture, FrameInfo | None]:
        """Give the picture that a request is about: its image, or a camera's frame."""
        if source.camera is None:
            return source.raw(self.config, image or b"") or await self.open(image or b""), None
        if image is not None:
            raise BadInput("Both an image and a camera were given. Leave one out.", code="two_sources")
        return await self.cameras.frame(source.camera, source.fresh)

    async def open(self, data: bytes) -> Picture:
        """Read an image file's header without holding up the event loop."""
        if len(data) <= _QUICK_FILE_BYTES:
            return self.decoder.decode(data)
        return await self.scheduler.slow(partial(self.decoder.decode, data))

    async def infer(self, predictor: Predictor, picture: Picture, options: Options, frame: FrameInfo | None) -> Result:
        """Do the task that the options belong to."""
        if isinstance(options, ClassifyOptions):
            return await self.classify(predictor, picture, options, frame)
        if isinstance(options, InspectOptions):
            return await self.inspect(predictor, picture, options, frame)
        if isinstance(options, PickQuery):
            return await self.pick(predictor, picture, options, frame)

        def detect(frame: FrameInfo | None) -> Detections:
            table = table_for(self.store, options, frame, picture, self.config.cameras)
            return predictor.detect(picture, options, frame, table)

        found = await self.run(detect, picture, frame)
        if is_live(options):
            self._metrics.count_detections(found)
            await self.watch_drift(picture, options.box, found)
            if self.config.review_frames and (things := [one.box for one in found.objects if one.label is None]):
                await self.run(lambda _: self._review_things(predictor, picture, things), picture)
        return found

    def _review_things(self, predictor: Predictor, picture: Picture, boxes: list[Rectangle]) -> None:
        """Offer each as a close-up. Taught with its frame, it would make background of the parts beside it."""
        for box in boxes[:_REVIEWED_THINGS]:
            margin = max(box[2:]) // 6
            left, top = max(box.x - margin, 0), max(box.y - margin, 0)
            right = min(box.x + box.width + margin, picture.size[0])
            bottom = min(box.y + box.height + margin, picture.size[1])
            crop = ArrayPicture(picture.rgb(box=Rectangle(left, top, right - left, bottom - top)).copy())
            self.review.offer_thing(predictor.name, crop, predictor.classify_close_up)

    async def inspect(
        self, predictor: Predictor, picture: Picture, options: InspectOptions, frame: FrameInfo | None
    ) -> Inspection:
        """Inspect a picture, its objects, or its camera's regions."""

        def work(frame: FrameInfo | None) -> Inspection:
            regions = {}
            if frame and options.each == "region":
                regions = regions_for(self.store, frame.camera, picture.size, self.config.cameras)
            return predictor.inspect(picture, options, frame, regions)

        inspection = await self.run(work, picture, frame)
        if is_live(options):
            self._metrics.count_inspection(inspection)
        return inspection

    async def pick(
        self,
        predictor: Predictor,
        picture: Picture,
        query: PickQuery,
        frame: FrameInfo | None,
        depth: bytes | None = None,
        lens: Lens | None = None,
    ) -> Picks:
        """Plan picks, with the depth file and the lens that were sent, or else those of the camera's frame."""
        if query.camera and depth is not None:
            raise BadInput("A depth map goes with the picture that it was taken with: send both, with as_camera=NAME.")
        camera, lens = query.camera or query.as_camera, lens or picture.lens
        if not (camera or lens):
            raise BadInput(
                "Say which camera took the picture, with as_camera=NAME, or send its `lens`.", code="no_lens"
            )

        def work(frame: FrameInfo | None) -> Picks:
            calibration = saved_calibration(self.store, self.config.cameras, camera) if camera else Calibration()
            view = view_for(calibration, picture, query.arm, lens)
            measured = picture.depth if depth is None else decode_depth(depth, self.config.max_image_pixels)
            return predictor.pick(picture, query, view, measured, frame)

        return await self.run(work, picture, frame)

    async def classify(
        self,
        predictor: Predictor,
        sample: Sample,
        options: ClassifyOptions,
        frame: FrameInfo | None = None,
        hidden: Picture | None = None,
    ) -> Answer:
        """Classify a picture or a vector, in one batch with the others that are waiting for the same model."""
        slow = predictor.model.classifier.slow or hidden is not None
        pixels, preprocess = _area(sample) + _area(hidden), partial(predictor.preprocess, sample, options, hidden)
        aged = self._ageing(frame)
        answer = await self._schedule(lambda: preprocess(aged()), predictor.answers, pixels, slow)
        if isinstance(first := answer, SecondLook):

            def look_again() -> Answer:
                aged()
                with self.decoder.decoding(pixels):
                    return predictor.look_again(first)

            answer = await self.scheduler.second_looks(look_again)
        assert isinstance(answer, Answer)
        self.record(sample, options, answer)
        if isinstance(sample, Picture) and is_live(options):
            await self.watch_drift(sample, options.box, answer)
        return answer

    async def watch_drift(self, picture: Picture, box: Rectangle | None, result: Answer | Detections) -> None:
        """Report a frame's appearance to the owner, if one is due."""
        if self.drift.due(result):
            measure = partial(sample_of, picture, box, result)
            self.drift.report(measure() if picture.area <= _QUICK_PIXELS else await asyncio.to_thread(measure))

    def record(self, sample: Sample, options: ClassifyOptions, answer: Answer) -> None:
        """Count an answer, and keep its picture for review if that is wanted."""
        if is_live(options):
            self._metrics.count_answer(answer)
            self.review.offer(sample, options.box, answer)

    async def run(
        self, work: Callable[[FrameInfo | None], T], picture: Picture, frame: FrameInfo | None = None, slow: bool = True
    ) -> T:
        """Run any work on a picture, unless its frame has grown too old by the time that it can start."""
        aged = self._ageing(frame)
        return await self._schedule(lambda: work(aged()), list[T], picture.area, slow)

    def _ageing(self, frame: FrameInfo | None) -> Callable[[], FrameInfo | None]:
        """Give a function that gives the frame with its age by then, and raises if that is too old."""
        queued = time.perf_counter()

        def aged() -> FrameInfo | None:
            if frame is None:
                return None
            if (age_ms := frame.age_ms + (time.perf_counter() - queued) * 1000) > self.config.max_frame_age_ms:
                raise overloaded()
            return frame.model_copy(update={"age_ms": age_ms})

        return aged

    def _schedule(self, work: Callable[[], Any], finish: Finish[T], pixels: int, slow: bool) -> Awaitable[T]:
        def within_memory() -> T:
            with self.decoder.decoding(pixels):
                return finish([work()])[0]

        if slow or pixels > _QUICK_PIXELS:
            return self.scheduler.slow(within_memory)
        return self.scheduler.quick(work, finish)


def is_live(options: object) -> bool:
    """Tell whether the active version was asked. A trial of another must not colour its figures."""
    return not isinstance(options, VersionChoice) or options.version is None


def _area(sample: Sample | None) -> int:
    return sample.area if isinstance(sample, Picture) else 0
