"""An exported model that answers in this process, with no service."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from robosight.bundle import Bundle
from robosight.camera.decode import EncodedPicture, raw_picture
from robosight.camera.depth import decode_depth
from robosight.camera.picture import Picture
from robosight.client import Box
from robosight.client.images import Image, Order, outgoing
from robosight.client.picking import depth_file
from robosight.errors import BadInput, RobosightError
from robosight.files.archives import ArchiveLimits
from robosight.files.part import Part
from robosight.models.geometry.view import table_points_for, view_for
from robosight.models.predictor import Predictor
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.answering.detection import Detections, DetectOptions
from robosight.schemas.answering.inspection import Inspection, InspectOptions
from robosight.schemas.answering.picking import PickOptions, Picks
from robosight.schemas.base import describe
from robosight.schemas.live.calibration import Calibration, Lens
from robosight.schemas.models.teaching import Vectors
from robosight.schemas.networks import NetworkConfig

M = TypeVar("M", bound=BaseModel)
GivenCalibration = Calibration | Mapping[str, Any] | str | os.PathLike[str]
"""The reply of GET /v1/cameras/NAME/calibration, or a file that holds it."""

_NO_LIMIT_ON_EXAMPLES = ArchiveLimits(files=1_000_000, size=1 << 40)
"""They are never unpacked here."""


class LocalModel:
    """Takes what `Client` takes, and gives the answers that a service would. Threads may share it."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self.name, self.version, self.labels = predictor.name, predictor.version, predictor.model.classifier.labels

    def classify(
        self,
        image: Image,
        *,
        order: Order | None = None,
        box: Box | None = None,
        accept: float | None = None,
        reject: float | None = None,
        top: int | None = None,
        explain: bool | None = None,
        mask: str | os.PathLike[str] | bytes | None = None,
    ) -> Answer:
        """Say what an image shows. `mask` is black where pixels are seen."""
        options = _checked(ClassifyOptions, box=box, accept=accept, reject=reject, top=top, explain=explain)
        return self._predictor.classify(
            _picture(image, order), options, None, None if mask is None else _picture(mask, None)
        )

    def classify_vector(self, vector: Iterable[float | None], **options: Any) -> Answer:
        """Classify a feature vector, with None or NaN for a missing feature."""
        values = [None if value is None or np.isnan(value) else value for value in vector]
        _checked(Vectors, vectors=[values])
        return self._predictor.classify(np.array(values, np.float32), _checked(ClassifyOptions, **options))

    def detect(
        self,
        image: Image,
        *,
        order: Order | None = None,
        box: Box | None = None,
        calibration: GivenCalibration | None = None,
        **options: Any,
    ) -> Detections:
        """Find every taught object in an image. The options are those of /v1/detect."""
        checked = _checked(DetectOptions, box=box, **options)
        if checked.table:
            raise BadInput("Table points belong to a service's cameras. Pass that camera's `calibration` instead.")
        picture = _picture(image, order)
        return self._predictor.detect(picture, checked, None, table_points_for(_calibration(calibration), picture))

    def inspect(
        self, image: Image, *, order: Order | None = None, box: Box | None = None, **options: Any
    ) -> Inspection:
        """Pass or fail the part in an image. The options are those of /v1/inspect."""
        return self._predictor.inspect(_picture(image, order), _checked(InspectOptions, box=box, **options))

    def pick(
        self,
        image: Image,
        *,
        depth: "Image | None" = None,
        calibration: GivenCalibration | None = None,
        lens: Lens | Mapping[str, Any] | None = None,
        order: Order | None = None,
        **options: Any,
    ) -> Picks:
        """Give picks, with a camera's calibration as a service gives it, or just its lens."""
        if calibration is None and lens is None:
            raise BadInput(
                "Give the camera's `lens`, or its `calibration` from `robosight calibration --camera NAME --json`."
            )
        picture, checked = _picture(image, order), _checked(PickOptions, **options)
        optics = None if lens is None else _checked(Lens, **dict(lens))
        view = view_for(_calibration(calibration), picture, checked.arm, optics)
        return self._predictor.pick(picture, checked, view, None if depth is None else decode_depth(depth_file(depth)))


def load(path: str | os.PathLike[str], **networks: Any) -> LocalModel:
    """Read a file from `robosight export`.

    The options are the service's settings for networks, such as `weights`, `threads` and `provider`.
    `weights` defaults to ROBOSIGHT_WEIGHTS.
    """
    config = _checked(NetworkConfig, **{"weights": os.environ.get("ROBOSIGHT_WEIGHTS") or None, **networks})
    try:
        with Path(path).open("rb") as file:
            bundle = Bundle(Part("model", file, 0, file.seek(0, os.SEEK_END)), _NO_LIMIT_ON_EXAMPLES)
            _, model = bundle.version(config)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.", code="unreadable_file") from None
    except RobosightError as error:
        raise error.about(str(path)) from None
    about = bundle.manifest
    return LocalModel(Predictor(about.model, about.version, model, about.thresholds, about.stale))


def _calibration(given: GivenCalibration | None) -> Calibration:
    if not isinstance(given, str | os.PathLike):
        return _checked(Calibration, **dict(given or {}))
    try:
        return Calibration.model_validate_json(Path(given).read_bytes())
    except OSError as error:
        raise BadInput(f"The calibration {given} cannot be read: {error.strerror}.", code="unreadable_file") from None
    except ValidationError as error:
        raise BadInput(f"{given} is not a calibration: {describe(error)}.") from None


def _picture(image: Image, order: Order | None) -> Picture:
    sent = outgoing(image, order)
    if sent.query:
        return raw_picture(sent.data, sent.query["pixels"], (sent.query["width"], sent.query["height"]))
    return EncodedPicture(sent.data)


def _checked(kind: type[M], **options: Any) -> M:
    try:
        return kind.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        raise BadInput(f"{describe(error)}.") from None
