"""Many answers from one version, in one piece of work. One bad image fails the batch, by name."""

import random
import time
from collections.abc import Sequence

from robosight.camera.picture import Picture
from robosight.errors import BadInput, RobosightError, TooLarge
from robosight.files.part import Part
from robosight.models.predictor import Predictor
from robosight.schemas.answering.answers import Batch, BatchAnswer, ClassifyOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.live.cameras import FrameInfo
from robosight.service.inference.dispatch import Dispatcher, is_live
from robosight.service.inference.queries import Source


async def classify_files(
    dispatcher: Dispatcher, predictor: Predictor, options: ClassifyOptions, files: Sequence[Part], source: Source
) -> Batch:
    """Classify image files, of which only one is decoded at a time."""

    def work() -> Batch:
        started = time.perf_counter()
        results = []
        for part in files:
            try:
                data = part.read()
                picture = source.raw(dispatcher.config, data) or dispatcher.decoder.decode(data)
                with dispatcher.decoder.decoding(picture.area):
                    results.append(_answer(dispatcher, predictor, picture, options, part.name))
            except RobosightError as error:
                raise error.about(part.name) from None
        return Batch(results=results, **predictor.outcome(started, None))

    return await dispatcher.scheduler.slow(work)


async def classify_regions(
    dispatcher: Dispatcher,
    predictor: Predictor,
    options: ClassifyOptions,
    picture: Picture,
    frame: FrameInfo | None,
    regions: Sequence[tuple[str | None, Rectangle]],
) -> Batch:
    """Classify regions of one picture, each with its name or None."""
    if not regions:
        raise BadInput("There are no regions. Give `box`, or save regions for the camera.", code="no_regions")
    check_region_count(dispatcher, len(regions))

    def work(frame: FrameInfo | None) -> Batch:
        started = time.perf_counter()
        results = [
            _answer(dispatcher, predictor, picture, options.model_copy(update={"box": box}), name)
            for name, box in regions
        ]
        return Batch(results=results, **predictor.outcome(started, frame))

    batch = await dispatcher.run(work, picture, frame)
    if is_live(options):  # Any one region stands for the frame.
        result = random.choice(batch.results)
        await dispatcher.watch_drift(picture, result.box, result.model_copy(update={"frame": batch.frame}))
    return batch


def check_region_count(dispatcher: Dispatcher, count: int) -> None:
    """Refuse more regions than a batch may hold."""
    if count > dispatcher.config.max_batch_images:
        raise TooLarge(
            f"One batch holds at most {dispatcher.config.max_batch_images} regions.", code="too_many_regions"
        )


def _answer(
    dispatcher: Dispatcher, predictor: Predictor, picture: Picture, options: ClassifyOptions, name: str | None
) -> BatchAnswer:
    answer = predictor.classify(picture, options)
    dispatcher.record(picture, options, answer)
    return BatchAnswer(**dict(answer), name=name, box=options.box)
