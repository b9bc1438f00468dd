"""A typed client for the service. It loads neither OpenCV nor FastAPI."""

import json
import math
import os
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import httpx

from robosight.client.cameras import CameraCalls, ReviewCalls
from robosight.client.connection import Connection
from robosight.client.images import Image, Order, box_text, outgoing
from robosight.client.management import Management
from robosight.client.picking import numbers_text, pick_files
from robosight.client.stream import Stream
from robosight.client.transfer import Transfer
from robosight.client.uploads import Progress, something, upload
from robosight.errors import BadInput, Conflict
from robosight.schemas.answering.answers import Answer, Batch
from robosight.schemas.answering.detection import Detections
from robosight.schemas.answering.inspection import Inspection
from robosight.schemas.answering.picking import Picks
from robosight.schemas.base import DEFAULT_MODEL, LabelledBox
from robosight.schemas.live.calibration import Lens, Pose
from robosight.schemas.models.datasets import ReadOptions
from robosight.schemas.models.teaching import Added
from robosight.schemas.models.versions import Job, Trained

Box = Sequence[float]
"""x, y, width, height in pixels of the upright picture."""

_POLL_SECONDS = 0.05


class Client:
    """Teaches, trains and asks one model. Errors are those of `robosight.errors`. Threads may share it.

    `url` and `key` default to ROBOSIGHT_URL and ROBOSIGHT_API_KEY. With `retries`, a question is asked
    again so many times if the service was unavailable.
    """

    def __init__(
        self,
        url: str | None = None,
        model: str = DEFAULT_MODEL,
        *,
        key: str | None = None,
        timeout: float = 60,
        retries: int = 0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.model = model
        self.connection = Connection(url, key, timeout, retries, transport)
        self.manage = Management(self.connection, model)
        """Labels, images, thresholds, versions and models."""
        self.cameras = CameraCalls(self.connection, model)
        self.transfer = Transfer(self.connection, model)
        self.review = ReviewCalls(self.connection, model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        self.connection.http.close()

    def teach(
        self,
        label: str | None,
        *images: Image,
        order: Order | None = None,
        box: Box | None = None,
        background: bool = False,
        calibration: bool = False,
        check: bool = False,
        bad: bool = False,
        progress: Progress = lambda files: None,
    ) -> Added:
        """Add pictures of one object. With no label: distractors if `background`, or a ZIP of a data set.

        With `check` they are check pictures, which are never fitted. With `bad` they are defective parts.
        Files that cannot be used are listed in the result's `rejected`. If none can, that is an error.
        """
        query = {"model": self.model, "label": label, "box": box_text(box), "background": background}
        query |= {"calibration": calibration, "check": check or None, "bad": bad or None}
        return something(upload(self.connection, images, order, query, progress))

    def teach_folder(
        self,
        folder: str | os.PathLike[str],
        *,
        without: Container[Path] = (),
        calibration: bool = False,
        check: bool = False,
        teach_splits: bool = False,
        empty_scenes: bool = False,
        progress: Progress = lambda files: None,
    ) -> Added:
        """Add a folder or a ZIP that holds one folder for each label, or a data set from another tool.

        Its test and validation splits become check pictures, unless `teach_splits`. With `check`, all of it does.
        """
        from robosight.client.datasets import send_dataset  # A robot that only asks need not load the readers.
        from robosight.files.datasets.disk import open_dataset

        options = ReadOptions(teach_splits=teach_splits, empty_scenes=empty_scenes)
        with open_dataset([Path(folder)], options, check=check, calibration=calibration) as dataset:
            dataset.items = [item for item in dataset.items if not item.file.disk or item.file.disk not in without]
            return send_dataset(self.connection, self.model, dataset, progress)

    def teach_scene(
        self,
        image: Image,
        objects: Iterable[LabelledBox | Mapping[str, Any]],
        *,
        order: Order | None = None,
        check: bool = False,
    ) -> Added:
        """Add a picture with a `{"label": ..., "box": [x, y, width, height]}` for each taught object in it."""
        sent, boxes = (outgoing(image, order), {"boxes": json.dumps([dict(item) for item in objects], default=float)})
        query = {"model": self.model, "check": check or None, **sent.query}
        return self.connection.call(
            Added, "POST", "/v1/scenes", query, files={"image": (sent.name, sent.data)}, data=boxes
        )

    def teach_vectors(
        self, label: str | None, vectors: Iterable[Iterable[float | None]], *, check: bool = False
    ) -> Added:
        """Add your own feature vectors, with None or NaN for a missing feature. With no label they are distractors."""
        query = {"model": self.model, "label": label, "background": label is None, "check": check or None}
        return self.connection.call(Added, "POST", "/v1/vectors", query, json={"vectors": [*map(_numbers, vectors)]})

    def train(
        self,
        *,
        progress: Callable[[Job], None] | None = None,
        replace: bool = False,
        activate: bool | None = None,
        reset: bool = False,
        **settings: Any,
    ) -> Trained:
        """Train a version, changing the given settings of the active one.

        See `active` in the result: a version that does clearly worse on the check pictures is kept, and not activated.
        With `progress`, the job is followed, and it is cancelled if this call is interrupted.
        """
        query = {"model": self.model, "replace": replace, "wait": progress is None}
        query |= {"activate": activate, "reset": reset or None}
        if progress is None:
            return self.connection.call(Trained, "POST", "/v1/train", query, json=settings, timeout=None)
        job = self.connection.call(Job, "POST", "/v1/train", query, json=settings)
        try:
            while not job.ended:
                progress(job)
                time.sleep(_POLL_SECONDS)
                job = self.connection.call(Job, "GET", f"/v1/jobs/{job.id}")
        except KeyboardInterrupt:
            self.connection.send("DELETE", f"/v1/jobs/{job.id}")
            raise
        if job.error:
            raise job.error.as_error()
        if job.version is None:
            raise Conflict("The training was cancelled.", code="cancelled")
        return self.manage.version(job.version)

    def classify(
        self,
        image: "Image | None" = None,
        *,
        order: Order | None = None,
        camera: str | None = None,
        fresh: bool | None = None,
        box: Box | None = None,
        accept: float | None = None,
        reject: float | None = None,
        top: int | None = None,
        explain: bool | None = None,
        mask: str | os.PathLike[str] | bytes | None = None,
        version: int | None = None,
    ) -> Answer:
        """Say what an image, or one of the service's cameras, shows. `mask` is black where pixels are seen."""
        query = {"camera": camera, "fresh": fresh, "accept": accept, "reject": reject, "top": top, "explain": explain}
        query, data = self._question(image, order, box, query | {"version": version})
        if mask is None:
            return self.connection.ask(Answer, "/v1/classify", query, content=data)
        files = {"mask": outgoing(mask).data} | ({"image": data} if data else {})
        return self.connection.ask(Answer, "/v1/classify", query, files=files)

    def classify_vector(self, vector: Iterable[float | None], **options: Any) -> Answer:
        """Classify a feature vector. The options are those of `classify`."""
        return self.connection.ask(
            Answer, "/v1/classify", {"model": self.model, **options}, json={"vector": _numbers(vector)}
        )

    def classify_batch(self, images: Iterable[Image], *, order: Order | None = None, **options: Any) -> Batch:
        """Classify up to 256 files, or arrays of one shape, with one version."""
        sent = [outgoing(image, order) for image in images]
        if not sent or any(item.query != sent[0].query for item in sent):
            raise BadInput("A batch is one or more files, or arrays of one shape.")
        files = [("image", (item.name, item.data)) for item in sent]
        return self.connection.ask(
            Batch, "/v1/classify/batch", {"model": self.model, **options, **sent[0].query}, files=files
        )

    def classify_regions(
        self,
        image: "Image | None" = None,
        regions: Mapping[str, Box] | Sequence[Box] | None = None,
        *,
        order: Order | None = None,
        **options: Any,
    ) -> Batch:
        """Classify regions of one image, or of one frame of `camera=NAME`, whose saved regions are the default."""
        query, data = self._question(image, order, None, options)
        files: dict[str, Any] = {"image": data} if data else {}
        if regions is not None:
            files["boxes"] = json.dumps(regions, default=lambda array: array.tolist()).encode()
        return self.connection.ask(Batch, "/v1/classify/batch", query, files=files or None)

    def detect(
        self, image: "Image | None" = None, *, order: Order | None = None, box: Box | None = None, **options: Any
    ) -> Detections:
        """Find every taught object in an image, or with `camera=NAME`. The options are those of /v1/detect."""
        query, data = self._question(image, order, box, options)
        return self.connection.ask(Detections, "/v1/detect", query, content=data)

    def inspect(
        self, image: "Image | None" = None, *, order: Order | None = None, box: Box | None = None, **options: Any
    ) -> Inspection:
        """Pass or fail the part in an image, or with `camera=NAME`. The options are those of /v1/inspect."""
        query, data = self._question(image, order, box, options | {"annotate": options.get("annotate") and "base64"})
        return self.connection.ask(Inspection, "/v1/inspect", query, content=data)

    def pick(
        self,
        image: "Image | None" = None,
        *,
        depth: "Image | None" = None,
        lens: Lens | Mapping[str, Any] | None = None,
        arm: Pose | Sequence[float] | None = None,
        area: Sequence[float] | None = None,
        order: Order | None = None,
        box: Box | None = None,
        **options: Any,
    ) -> Picks:
        """Give picks for `camera=NAME`, or for an image with `as_camera=NAME`. The options are those of /v1/pick."""
        options |= {
            "arm": numbers_text(arm),
            "area": numbers_text(area),
            "annotate": options.get("annotate") and "base64",
        }
        query, data = self._question(image, order, box, options)
        return self.connection.ask(Picks, "/v1/pick", query, files=pick_files(data, depth, lens) or None)

    def stream(self, *, order: Order | None = None, **options: Any) -> Stream:
        """Open the WebSocket, for a `with` block. The options are those of /v1/stream."""
        return Stream(self.connection, self.model, order, options)

    def _question(
        self, image: "Image | None", order: Order | None, box: Box | None, options: dict[str, Any]
    ) -> tuple[dict[str, Any], bytes]:
        query = {"model": self.model, "box": box_text(box), **options}
        if image is None:
            return query, b""
        sent = outgoing(image, order)
        return query | sent.query, sent.data


def _numbers(vector: Iterable[float | None]) -> list[float | None]:
    return [None if value is None or math.isnan(value) else float(value) for value in vector]
