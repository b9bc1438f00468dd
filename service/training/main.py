"""The training process. It takes one request a line on its input, and reports in lines on its output."""

import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import cv2
from threadpoolctl import threadpool_limits

from robosight.camera.decode import configure_pillow
from robosight.errors import Conflict, RobosightError
from robosight.models.serialization import to_bytes
from robosight.models.train import train
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.models.training.decoding import read_as
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.reports.report import Report
from robosight.service.inference.scheduler import usable_cores
from robosight.service.problems import problem
from robosight.service.store import DATABASE, VERSIONS
from robosight.service.store.cache import DiskCache
from robosight.service.store.database import Database, storage_faults
from robosight.service.store.models.catalogue import find_model
from robosight.service.store.models.images import file_digests
from robosight.service.store.models.versions import Basis, load_version
from robosight.service.training.appearance import taught_appearance
from robosight.service.training.comparison import Contender, compare
from robosight.service.training.messages import TrainEvent, TrainProgress, TrainRequest, TrainResult
from robosight.service.training.snapshot import Snapshot

_PROGRESS_SECONDS = 0.1


def _train(request: TrainRequest, progress: Callable[[str, int, int], None]) -> TrainResult:
    cores = usable_cores()
    with (
        closing(Database(request.data / DATABASE, "read")) as database,
        closing(DiskCache(request.data / "cache.sqlite3")) as cache,
        database.read() as connection,  # One snapshot throughout, whatever is taught or deleted meanwhile.
        threadpool_limits(cores),
    ):
        model = find_model(connection, request.model)
        cache.keep_only(file_digests(connection))
        context = TrainingContext(request.networks, cache, cores, progress)
        snapshot = Snapshot(connection, model)
        dataset = snapshot.dataset
        if not any(example.label for example in dataset.examples) and not any(one.objects for one in dataset.scenes):
            raise Conflict(
                f'"{request.model}" has no pictures of an object. Add some with POST /v1/images?label=NAME.',
                code="no_examples",
            )
        trained, report = train(dataset, request.settings, context)
        report = report.model_copy(
            update={"appearance": taught_appearance(*read_as(trained.decoding, dataset, context))}
        )
        with database.read() as later:  # The active version and the thresholds may have changed meanwhile.
            comparison = _compared(later, request, trained, report, snapshot, context)
    with storage_faults(request.output):
        request.output.write_bytes(to_bytes(trained))
    basis = Basis(model["id"], model["revision"], model["edits"])
    return TrainResult(basis=basis, report=report, comparison=comparison)


def _compared(
    connection: Connection,
    request: TrainRequest,
    trained: TrainedModel,
    report: Report,
    snapshot: Snapshot,
    context: TrainingContext,
) -> Comparison | None:
    model = find_model(connection, request.model)
    if model["active"] is None:
        return None
    load = partial(load_version, request.data / VERSIONS, networks=request.networks)
    try:
        active = Contender.stored(connection, model, model["active"], load)
    except RobosightError as error:  # Training again is how a version that cannot answer is replaced.
        logging.warning("The active version could not be compared with: %s", error.detail)
        return None
    new = Contender(replace(active.predictor, model=trained), report)
    return compare(active, new, snapshot, context)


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
