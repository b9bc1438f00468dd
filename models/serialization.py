"""A classifier as one file: safetensors, with a JSON header among its arrays."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from safetensors.numpy import load, save

from robosight.camera.luminance import WINDOW
from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput, RobosightError
from robosight.models.classifier import Classifier
from robosight.models.dataset import Sample
from robosight.models.detection.detector import Detector
from robosight.models.features.extractor import EDITION, Extractor
from robosight.models.features.metric import Projection, Whitening
from robosight.models.methods.base import State
from robosight.models.methods.registry import method_for
from robosight.models.neighbours import Entry, Neighbours
from robosight.models.scale import Scale, families
from robosight.schemas.base import Label, Rectangle, Reply, Strict
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.thresholds import Thresholds
from robosight.schemas.training import TrainSettings

FORMAT = 1


class _Editions(Reply):
    """Read first, and leniently, so that a newer file is called newer and not damaged."""

    format: int
    features: int


class _Header(Strict):
    format: int
    features: int
    settings: TrainSettings
    weights: dict[str, str]
    labels: tuple[Label, ...] = Field(min_length=1)
    length: int = Field(ge=1, le=1_000_000)
    thresholds: Thresholds
    middles: list[float]
    spread: float = Field(ge=0)
    margin: float = Field(ge=0)
    examples: list[Entry]
    step: int = Field(ge=1)


def to_bytes(classifier: Classifier) -> bytes:
    """Write everything that an answer depends on, but for the networks' weights, which are named by hash."""
    header = _Header(
        format=FORMAT,
        features=EDITION,
        settings=classifier.settings,
        weights=classifier.features.weights,
        labels=classifier.labels,
        length=classifier.length,
        thresholds=classifier.thresholds,
        middles=classifier.scale.middles.tolist(),
        spread=classifier.scale.spread,
        margin=classifier.scale.margin,
        examples=list(classifier.neighbours.entries),
        step=classifier.neighbours.step,
    )
    parts: dict[str, State] = {
        "recognizer": classifier.recognizer.state(),
        "examples": {"points": classifier.neighbours.points},
    }
    if classifier.detector:
        parts["detector"] = classifier.detector.state()
    if classifier.metric:
        parts |= {"projection": asdict(classifier.metric[0]), "whitening": asdict(classifier.metric[1])}
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {f"{part}/{name}": np.asarray(array, order="C") for part in parts for name, array in parts[part].items()}
    return save({"header": np.frombuffer(header.model_dump_json().encode(), np.uint8), **arrays})


def from_bytes(data: bytes, networks: NetworkConfig) -> Classifier:
    """Read a classifier, and try it once: the file may come from anywhere."""
    try:
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            return _tried(_read(load(data), networks))
    except (RobosightError, MemoryError):
        raise
    except Exception as error:  # A wrong name, shape or type can surface as nearly any error.
        cause = " ".join(str(error).split())[:200]
        raise BadInput(
            f"The model's file is damaged ({type(error).__name__}: {cause}). Export or train it again.",
            code="damaged_model",
        ) from error


def _read(arrays: dict[str, NDArray[Any]], networks: NetworkConfig) -> Classifier:
    def part(name: str) -> dict[str, NDArray[Any]]:
        return {key.removeprefix(f"{name}/"): array for key, array in arrays.items() if key.startswith(f"{name}/")}

    header = _header(arrays["header"].tobytes())
    if header.settings.features != "vector" and any(np.isnan(array).any() for array in arrays.values()):
        raise ValueError("it holds NaN")
    extractor = Extractor(header.settings, networks)
    if extractor.weights != header.weights:
        needed = ", ".join(f"{name} (SHA-256 {digest[:12]})" for name, digest in header.weights.items())
        raise BadInput(
            f"The model was trained with other weights than those here. It needs {needed}: "
            "use those, or train it again.",
            code="other_weights",
        )
    classifier = Classifier(
        settings=header.settings,
        networks=networks,
        labels=header.labels,
        features=extractor,
        length=header.length,
        metric=(Projection(**part("projection")), Whitening(**part("whitening"))) if extractor.embedding else None,
        recognizer=method_for(header.settings).restore(part("recognizer"), header.settings),
        scale=Scale(
            families(header.labels, header.settings.groups), np.array(header.middles), header.spread, header.margin
        ),
        thresholds=header.thresholds,
        neighbours=Neighbours(header.examples, arrays["examples/points"], header.step),
    )
    return replace(classifier, detector=Detector.restore(part("detector"), classifier))


def _header(text: bytes) -> _Header:
    editions = _Editions.model_validate_json(text)
    if (editions.format, editions.features) != (FORMAT, EDITION):
        raise BadInput(
            f"The model has format {editions.format}.{editions.features}, and this robosight reads "
            f"{FORMAT}.{EDITION}. Use the release that wrote it, or train it again.",
            code="other_format",
        )
    header = _Header.model_validate_json(text)
    if len(set(header.labels)) < len(header.labels) or None in (header.thresholds.accept, header.thresholds.reject):
        raise ValueError("its labels repeat, or it has no thresholds")
    if len(header.middles) != len(header.labels):
        raise ValueError("it is not calibrated for each label")
    return header


def _tried(classifier: Classifier) -> Classifier:
    """Put one sample down the whole road, which checks every array's shape and warms the network up."""
    sample: Sample = np.linspace(0, 1, classifier.length, dtype=np.float32)
    box = None
    if classifier.settings.features != "vector":
        sample, box = ArrayPicture(np.tri(WINDOW, dtype=np.uint8) * 255), Rectangle(0, 0, WINDOW, WINDOW)
    look = classifier.preprocess(sample, box)
    scores = classifier.predict_all([look])[0].scores
    if scores.shape != (len(classifier.labels),) or not np.isfinite(scores).all():
        raise ValueError("it does not give one score for each label")
    if len(classifier.neighbours.points) != len(classifier.neighbours.entries):
        raise ValueError("its examples and their names differ in number")
    classifier.nearest(look, 1)
    return classifier
