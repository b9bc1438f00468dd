"""The training process. It takes one request a line on its input, and reports in lines on its output."""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection, Row

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from robosight.camera.decode import EncodedPicture, configure_pillow
from robosight.errors import Conflict
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.serialization import to_bytes
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.service.problems import problem
from robosight.service.store import DATABASE
from robosight.service.store.cache import DiskCache
from robosight.service.store.catalogue import find_model
from robosight.service.store.database import Database, storage_faults
from robosight.service.store.images import VECTOR, describe_image, file_digests, image_rows, read_file
from robosight.service.training.messages import TrainEvent, TrainProgress, TrainRequest, TrainResult

_PROGRESS_SECONDS = 0.1


def _dataset(connection: Connection, model: Row) -> Dataset:
    one_reader = threading.Lock()

    def stored(row: Row) -> bytes:
        with one_reader:
            return read_file(connection, row)

    def picture(row: Row) -> EncodedPicture:
        return EncodedPicture(stored(row), max_pixels=row["width"] * row["height"])

    def vector(row: Row) -> np.ndarray:
        return np.frombuffer(stored(row), "<f4")

    examples: list[Example] = []
    calibration: list[Example] = []
    scenes: list[Scene] = []
    for row in image_rows(connection, model):
        image = describe_image(row)
        if image.kind == "check":
            continue
        if image.kind == "scene":
            scenes.append(Scene(image.id, image.name, row["digest"], partial(picture, row), image.boxes or ()))
        else:
            load = partial(vector, row) if image.format == VECTOR else partial(picture, row)
            example = Example(image.id, image.name, image.label, row["digest"], load, image.box)
            (calibration if image.kind == "calibration" else examples).append(example)
    if not any(example.label for example in examples) and not any(scene.objects for scene in scenes):
        raise Conflict(
            f'"{model["name"]}" has no pictures of an object. Add some with POST /v1/images?label=NAME.',
            code="no_examples",
        )
    return Dataset(examples, scenes, calibration)


def _train(request: TrainRequest, progress: Callable[[str, int, int], None]) -> TrainResult:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with (
        closing(Database(request.data / DATABASE, "read")) as database,
        closing(DiskCache(request.data / "cache.sqlite3")) as cache,
        database.read() as connection,  # One snapshot throughout, whatever is taught or deleted meanwhile.
        threadpool_limits(cores),
    ):
        model = find_model(connection, request.model)
        cache.keep_only(file_digests(connection))
        context = TrainingContext(request.networks, cache, cores, progress)
        trained, report = train(_dataset(connection, model), request.settings, context)
    with storage_faults(request.output):
        request.output.write_bytes(to_bytes(trained))
    return TrainResult(model_id=model["id"], revision=model["revision"], report=report)


def _listen(requests: "queue.SimpleQueue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # The owner is gone or has no more use for this process, even in the middle of a training.


def main() -> None:
    """Train until the input closes."""
    with suppress(OSError):  # When memory runs out, Linux is to end this process and not one that answers.
        Path("/proc/self/oom_score_adj").write_text("1000")
    logging.basicConfig()
    configure_pillow()
    cv2.setNumThreads(1)
    # Libraries print to the standard output, so the owner's line moves out of their way.
    line = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    speaking = threading.Lock()
    last = ("", 0.0)

    def tell(event: TrainEvent) -> None:
        with speaking:
            line.write(f"{event.model_dump_json()}\n")

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal last
        if stage != last[0] or done == total or time.monotonic() - last[1] > _PROGRESS_SECONDS:
            last = (stage, time.monotonic())
            tell(TrainEvent(progress=TrainProgress(stage=stage, done=done, total=total)))

    while True:
        request = TrainRequest.model_validate_json(requests.get())
        try:
            tell(TrainEvent(finished=_train(request, progress)))
        except Exception as error:
            tell(TrainEvent(failed=problem(error)))
