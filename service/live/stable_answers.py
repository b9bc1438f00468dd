"""Waiting for an answer that stays the same from frame to frame."""

import asyncio
import math
from collections.abc import Awaitable, Callable

from robosight.camera.reader import Reader
from robosight.errors import TimedOut, Unavailable
from robosight.models.predictor import Predictor
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.live.events import StableOptions
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.live.debounce import Run


async def stable_answer(
    dispatcher: Dispatcher,
    reader: Reader,
    model: Callable[[], Awaitable[Predictor]],
    options: ClassifyOptions,
    wait: StableOptions,
) -> Answer:
    """Classify each frame from now on, until the answer has stayed the same for long enough."""
    run, last, after = Run(), None, -math.inf
    try:
        async with asyncio.timeout(wait.timeout):
            while True:
                predictor = await model()
                frame = await (reader.after(after) if last else reader.frame())
                after = frame.captured
                last = await dispatcher.classify(predictor, frame.shot.picture(), options, reader.info(frame))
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
