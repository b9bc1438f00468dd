"""Asking a model about a camera's frames, one after another."""

import asyncio
import math
import time
from dataclasses import dataclass

from robosight.camera.frame import Frame
from robosight.camera.frame_difference import changed, thumbnail
from robosight.camera.picture import Picture, Pixels
from robosight.camera.reader import Reader
from robosight.errors import TimedOut, Unavailable
from robosight.models.predictor import Predictor
from robosight.schemas.answers import Answer, ClassifyOptions
from robosight.schemas.cameras import FrameInfo
from robosight.schemas.detection import Detections, DetectOptions
from robosight.schemas.events import StableOptions
from robosight.service.inference.dispatch import detect
from robosight.service.live.debounce import Run
from robosight.service.processes.worker import Worker

_CHANGED_LEVELS = 8
_TRUSTED_S = 1.0
"""The longest that a result stands for a scene which looks the same. A change may be too fine to be seen."""


async def infer(
    worker: Worker,
    predictor: Predictor,
    picture: Picture,
    options: ClassifyOptions | DetectOptions,
    frame: FrameInfo | None,
) -> Answer | Detections:
    """Classify or detect, as `options` says."""
    if isinstance(options, ClassifyOptions):
        return await worker.classify(predictor, picture, options, frame)
    return await worker.in_turn(
        lambda frame: detect(predictor, picture, options, frame, worker.store), frame, picture, slow=True
    )


@dataclass(frozen=True)
class _Known:
    frame: Frame
    thumbnail: Pixels
    predictor: Predictor
    result: Answer | Detections


class FrameSampler:
    """Gives a result for each next frame. For a scene that has not changed, that is the last one again."""

    def __init__(self, worker: Worker, reader: Reader, model: str, options: ClassifyOptions | DetectOptions) -> None:
        self._worker, self._reader, self._model, self._options = worker, reader, model, options
        self._after = time.monotonic()
        self._known: _Known | None = None
        self.frames = self.skipped = 0

    async def next(self) -> tuple[Frame, Answer | Detections]:
        began = time.monotonic()
        while True:
            frame = await self._reader.after(self._after)
            self._after = frame.captured
            try:
                return frame, await self._look(frame)
            except Unavailable as error:
                # Losing a frame to a busy moment is no fault. Losing them all is.
                if error.code != "overloaded" or time.monotonic() - began > self._worker.config.frame_wait_s:
                    raise

    async def _look(self, frame: Frame) -> Answer | Detections:
        predictor, picture, known = self._worker.models.get(self._model), frame.shot.picture(), self._known
        small = await self._worker.in_turn(lambda _: thumbnail(picture, self._options.box), None, picture, slow=False)
        # Compared with the frame that was last read, not the last one seen, so that a slow drift adds up.
        if (
            known
            and known.predictor is predictor
            and known.frame.shot.size == frame.shot.size
            and frame.captured - known.frame.captured < _TRUSTED_S
            and not changed(small, known.thumbnail, _CHANGED_LEVELS).any()
        ):
            self.skipped += 1
        else:
            result = await infer(self._worker, predictor, picture, self._options, self._reader.info(frame))
            known = self._known = _Known(frame, small, predictor, result)
        self.frames += 1
        return known.result


async def stable_answer(
    worker: Worker, reader: Reader, model: str, options: ClassifyOptions, wait: StableOptions
) -> Answer:
    """Classify each frame from now on, until the answer has stayed the same for long enough."""
    run, last, after = Run(), None, -math.inf
    try:
        async with asyncio.timeout(wait.timeout):
            while True:
                predictor = worker.models.get(model)
                frame = await (reader.after(after) if last else reader.frame())
                after = frame.captured
                last = await worker.classify(predictor, frame.shot.picture(), options, reader.info(frame))
                run.add((last.status, last.label, last.version), after)
                wanted = wait.until == "any" or last.status == "match"
                if wanted and run.length >= wait.frames and after - run.since >= wait.hold:
                    return last
    except TimeoutError:
        if last is None:
            raise Unavailable(
                f'Camera "{reader.name}" gave no frame within {wait.timeout:g} s.', code="camera_stalled"
            ) from None
        raise TimedOut(
            f"No {'match' if wait.until == 'match' else 'answer'} stayed the same for {wait.frames} frames "
            f"and {wait.hold:g} s, within {wait.timeout:g} s. The last status was {last.status}.",
            code="not_stable",
        ) from None
