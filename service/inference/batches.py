"""Many answers from one version, in one turn. One bad image fails the batch, by name."""

import time
from collections.abc import Callable, Sequence

from robosight.camera.picture import Picture
from robosight.errors import BadInput, RobosightError, TooLarge
from robosight.files.part import Part
from robosight.models.predictor import Predictor
from robosight.schemas.answers import Batch, BatchAnswer, ClassifyOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.cameras import FrameInfo
from robosight.service.processes.worker import Worker


async def classify_files(
    worker: Worker,
    predictor: Predictor,
    options: ClassifyOptions,
    files: Sequence[Part],
    raw: Callable[[Worker, bytes], Picture | None],
) -> Batch:
    """Classify image files, of which only one is decoded at a time. `raw` wraps declared pixels."""

    def work() -> Batch:
        started = time.perf_counter()
        results = []
        for part in files:
            try:
                data = part.read()
                picture = raw(worker, data) or worker.decode(data)
                with worker.scheduler.decoding(picture.area):
                    results.append(_answer(worker, predictor, picture, options, part.name))
            except RobosightError as error:
                raise error.about(part.name) from None
        return Batch(results=results, **predictor.outcome(started, None))

    return await worker.scheduler.slow(work)


async def classify_regions(
    worker: Worker,
    predictor: Predictor,
    options: ClassifyOptions,
    picture: Picture,
    frame: FrameInfo | None,
    regions: Sequence[tuple[str | None, Rectangle]],
) -> Batch:
    """Classify regions of one picture, each with its name or None."""
    if not regions:
        raise BadInput("There are no regions. Give `box`, or save regions for the camera.", code="no_regions")
    check_region_count(worker, len(regions))

    def work(frame: FrameInfo | None) -> Batch:
        started = time.perf_counter()
        results = [
            _answer(worker, predictor, picture, options.model_copy(update={"box": box}), name) for name, box in regions
        ]
        return Batch(results=results, **predictor.outcome(started, frame))

    return await worker.in_turn(work, frame, picture, slow=True)


def check_region_count(worker: Worker, count: int) -> None:
    """Refuse more regions than a batch may hold."""
    if count > worker.config.max_batch_images:
        raise TooLarge(f"One batch holds at most {worker.config.max_batch_images} regions.", code="too_many_regions")


def _answer(
    worker: Worker, predictor: Predictor, picture: Picture, options: ClassifyOptions, name: str | None
) -> BatchAnswer:
    answer = predictor.classify(picture, options)
    worker.record(picture, options, answer)
    return BatchAnswer(**dict(answer), name=name, box=options.box)
