"""A trained model as one file: safetensors, with a JSON header among its arrays."""

import json
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from safetensors.numpy import load, save

from robosight.camera.luminance import WINDOW
from robosight.camera.picture import ArrayPicture, Decoding
from robosight.errors import BadInput, RobosightError
from robosight.models.classifier import Classifier, FirstLook, SecondStage
from robosight.models.dataset import Sample
from robosight.models.detection.detector import Detector
from robosight.models.features.background.cropping import Backgrounds
from robosight.models.features.extractor import Extractor
from robosight.models.features.metric import Projection, Whitening
from robosight.models.features.specs import DETECTOR_SPECS, SPECS, DetectorSpec, FeatureSpec
from robosight.models.inspection.inspector import Inspector, StoredInspector
from robosight.models.maths.arrays import State, section, sections
from robosight.models.methods.registry import method_of
from robosight.models.neighbours import Entry, Neighbours
from robosight.models.picking.grips import Grip
from robosight.models.scale import Scale, families
from robosight.models.trained_model import TrainedModel
from robosight.schemas.base import Label, Rectangle, Strict
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.trainings.training import StoredSettings

FORMAT = 2
_Arrays = dict[str, NDArray[Any]]


class _StoredScale(Strict):
    middles: list[float]
    spread: float = Field(ge=0)
    margin: float = Field(ge=0)
    penalty: float = Field(ge=0)


class _StoredSecondStage(_StoredScale):
    weight: float = Field(ge=0, le=1)
    doubt: tuple[float, float]


class _Header(_StoredScale):
    format: int
    features: FeatureSpec
    recognizer: str
    detector: DetectorSpec | None
    inspector: StoredInspector | None = None
    grips: dict[Label, Grip] = {}
    settings: StoredSettings
    decoding: Decoding
    weights: dict[str, str]
    labels: tuple[Label, ...] = Field(min_length=1)
    length: int = Field(ge=1, le=1_000_000)
    thresholds: Thresholds
    second: _StoredSecondStage | None = None
    examples: list[Entry]
    step: int = Field(ge=1)


def to_bytes(model: TrainedModel) -> bytes:
    """Write everything that an answer depends on, but for the networks' weights, which are named by hash."""
    classifier, second = model.classifier, model.classifier.second
    header = _Header(
        format=FORMAT,
        features=classifier.features.spec,
        recognizer=classifier.recognizer_kind,
        detector=model.detector.spec if model.detector else None,
        inspector=model.inspector.stored if model.inspector else None,
        grips=dict(model.grips),
        settings=classifier.settings,
        decoding=model.decoding,
        weights=classifier.features.weights,
        labels=classifier.labels,
        length=classifier.length,
        thresholds=classifier.thresholds,
        **_fields(classifier.scale),
        second=_StoredSecondStage(**_fields(second.scale), weight=second.weight, doubt=second.doubt)
        if second
        else None,
        examples=list(classifier.neighbours.entries),
        step=classifier.neighbours.step,
    )
    parts: dict[str, State] = {
        "recognizer": classifier.recognizer.state(),
        "examples": {"points": classifier.neighbours.points},
        "backgrounds": classifier.features.backgrounds.state(),
    }
    if model.detector:
        parts["detector"] = model.detector.state()
    if model.inspector:
        parts["inspector"] = model.inspector.state()
    if classifier.metric:
        parts |= {"projection": asdict(classifier.metric[0]), "whitening": asdict(classifier.metric[1])}
    if second:
        parts["second.recognizer"] = second.recognizer.state()
        parts |= {"second.projection": asdict(second.metric[0]), "second.whitening": asdict(second.metric[1])}
    # safetensors writes an array's memory as it lies, whatever its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in sections(parts, "/").items()}
    return save({"header": np.frombuffer(header.model_dump_json().encode(), np.uint8), **arrays})


def _fields(scale: Scale) -> dict[str, Any]:
    return {"middles": scale.middles.tolist(), "spread": scale.spread, "margin": scale.margin, "penalty": scale.penalty}


def from_bytes(data: bytes, networks: NetworkConfig) -> TrainedModel:
    """Read a model, and try it once: the file may come from anywhere."""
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


def _read(arrays: _Arrays, networks: NetworkConfig) -> TrainedModel:
    part = partial(section, arrays, separator="/")
    header = _header(arrays)
    if header.features.kind != "vector" and any(np.isnan(array).any() for array in arrays.values()):
        raise ValueError("it holds NaN")
    extractor = Extractor(header.features, networks, header.settings, Backgrounds.restore(part("backgrounds")))
    if extractor.weights != header.weights:
        needed = ", ".join(f"{name} (SHA-256 {digest[:12]})" for name, digest in header.weights.items())
        raise BadInput(
            f"The model was trained with other weights than those here. It needs {needed}: "
            "use those, or train it again.",
            code="other_weights",
        )

    def metric(prefix: str) -> tuple[Projection, Whitening]:
        return Projection(**part(f"{prefix}projection")), Whitening(**part(f"{prefix}whitening"))

    def scale(stored: _StoredScale) -> Scale:
        if len(stored.middles) != len(header.labels):
            raise ValueError("it is not calibrated for each label")
        family = families(header.labels, header.settings.groups)
        return Scale(family, np.array(stored.middles), stored.spread, stored.margin, stored.penalty)

    restore, second = method_of(header.recognizer).restore, None
    if header.second:
        recognizer = restore(part("second.recognizer"), header.settings)
        second = SecondStage(
            metric("second."), recognizer, scale(header.second), header.second.weight, header.second.doubt
        )
    classifier = Classifier(
        settings=header.settings,
        networks=networks,
        labels=header.labels,
        features=extractor,
        length=header.length,
        metric=metric("") if extractor.embedding else None,
        recognizer=restore(part("recognizer"), header.settings),
        recognizer_kind=header.recognizer,
        scale=scale(header),
        second=second,
        thresholds=header.thresholds,
        neighbours=Neighbours(header.examples, arrays["examples/points"], header.step),
    )
    detector = Detector.restore(part("detector"), classifier, header.detector) if header.detector else None
    inspector = Inspector.restore(header.inspector, part("inspector"), networks) if header.inspector else None
    return TrainedModel(classifier, detector, inspector, decoding=header.decoding, grips=header.grips)


def _header(arrays: _Arrays) -> _Header:
    fields = json.loads(arrays["header"].tobytes())
    if fields["format"] > FORMAT:
        raise BadInput(
            f"The model has format {fields['format']}, and this robosight reads up to {FORMAT}. Upgrade robosight.",
            code="other_format",
        )
    header = _Header.model_validate(_from_format_1(fields, arrays) if fields["format"] == 1 else fields)
    if len(set(header.labels)) < len(header.labels) or None in (header.thresholds.accept, header.thresholds.reject):
        raise ValueError("its labels repeat, or it has no thresholds")
    if bool(header.second) != bool(header.features.second_look):
        raise ValueError("its second look is incomplete")
    return header


def _from_format_1(header: dict[str, Any], arrays: _Arrays) -> dict[str, Any]:
    """Spell out what format 1 left to the defaults of its day. It adds to `arrays`."""
    settings = header["settings"]
    modules = settings["method"] == "rbfn" and not {"recognizer/sigma", "recognizer/origin"} <= arrays.keys()
    if "detector/close-ups.cut" in arrays:
        arrays["detector/close-ups.sizes"] = np.array([0.05, 1.0])
    return header | {
        "features": SPECS[f"{settings['features']}/1"].resized(settings["input_size"]),
        "recognizer": "rbf-modules" if modules else settings["method"],
        "detector": DETECTOR_SPECS["detector/1"] if section(arrays, "detector", "/") else None,
        "penalty": 0.3,
        "decoding": Decoding(bit_depth=16, edition=1),
    }


def _tried(model: TrainedModel) -> TrainedModel:
    """Put one sample down the whole road, which checks every array's shape and warms the network up."""
    classifier = model.classifier
    sample: Sample = np.linspace(0, 1, classifier.length, dtype=np.float32)
    box = None
    if classifier.features.spec.kind != "vector":
        sample, box = ArrayPicture(np.tri(WINDOW, dtype=np.uint8) * 255), Rectangle(0, 0, WINDOW, WINDOW)
    look = classifier.preprocess(sample, box)
    predictions = classifier.predict_all([look])
    if classifier.second:
        doubt = FirstLook(classifier.features.of(look), predictions[0].scores)
        predictions.append(classifier.look_again(look, predictions[0]._replace(doubt=doubt)))
    if any(one.scores.shape != (len(classifier.labels),) or not np.isfinite(one.scores).all() for one in predictions):
        raise ValueError("it does not give one score for each label")
    if len(classifier.neighbours.points) != len(classifier.neighbours.entries):
        raise ValueError("its examples and their names differ in number")
    classifier.nearest(look, 1)
    return model
