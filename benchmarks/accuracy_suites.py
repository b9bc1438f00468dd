"""Suites of labelled pictures, and trying robosight or a peer on one.

A suite is a folder with teach/, test/ and untaught/, each of which holds one folder for each label. Two other
kinds of folder are read as suites with nothing untaught: scenes with a boxes.json in teach/ and test/, whose boxes are
cut out, and one folder of numbered views for each object, of which every sixth is taught.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.peers import Peer
from robosight.camera.decode import EncodedPicture, encode
from robosight.files.folders import files_in
from robosight.models.classifier import Classifier, Prediction
from robosight.models.dataset import Dataset, Example
from robosight.models.decision import decide, thresholds_in_force
from robosight.models.maths.sampling import spaced
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureSource
from robosight.schemas.base import Rectangle
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.reports.evaluation import Trial
from robosight.schemas.trainings.training import TrainSettings
from robosight.service.config import load_config

Shot = tuple[str | None, bytes]
"""An image file and its label, which is None for something untaught."""
Judged = tuple[list[Trial], list[bool]]
"""The answer to each picture, and whether it took a second look."""
Judge = Callable[[Sequence[Shot]], Judged]


@dataclass(frozen=True)
class Suite:
    """What is taught, what must then be named, and what must not."""

    name: str
    teach: Sequence[Shot]
    test: Sequence[Shot]
    untaught: Sequence[Shot]
    """These have their own labels, which are not taught."""

    @classmethod
    def read(cls, folder: Path) -> "Suite":
        """Read a suite's folder."""
        if (folder / "teach/boxes.json").exists():
            return cls(folder.name, _crops(folder / "teach", 10), _crops(folder / "test", 24), [])
        if (folder / "teach").exists():
            parts = [files_in(folder / part) for part in ("teach", "test", "untaught")]
        else:
            views = [view for own in sorted(folder.iterdir()) for view in enumerate(sorted(own.iterdir(), key=_number))]
            parts = [[file for n, file in views if not n % 6], [file for n, file in views if n % 6], []]
        return cls(folder.name, *([(file.parent.name, file.read_bytes()) for file in files] for files in parts))

    @property
    def labels(self) -> list[str]:
        """The taught labels."""
        return sorted({str(label) for label, _ in self.teach})

    def relabelled(self, names: Mapping[str, str]) -> "Suite":
        """Rename or merge labels. Those that are not in `names` are dropped."""
        teach, test = ([(names[k], data) for k, data in part if k in names] for part in (self.teach, self.test))
        return replace(self, teach=teach, test=test)

    def without(self, labels: Collection[str]) -> "Suite":
        """Leave some labels untaught. Their test pictures must then not be named."""
        part = self.relabelled({label: label for label in self.labels if label not in labels})
        return replace(part, untaught=[*self.untaught, *(shot for shot in self.test if shot[0] in labels)])


def _number(file: Path) -> int:
    return int(re.findall(r"\d+", file.stem)[-1])


def _crops(folder: Path, most: int) -> list[Shot]:
    """Cut out at most so many boxes of each label."""
    boxes: dict[str, list[tuple[str, Rectangle]]] = {}
    for name, objects in json.loads((folder / "boxes.json").read_text()).items():
        for one in objects:
            boxes.setdefault(one["label"], []).append((name, Rectangle(*one["box"])))
    some = ((label, *own[n]) for label, own in boxes.items() for n in spaced(np.arange(len(own)), most))
    return [(k, encode(EncodedPicture((folder / name).read_bytes()).rgb(box=box), "PNG")) for k, name, box in some]


def nameless(folder: Path) -> list[Shot]:
    """Read every picture below a folder as something untaught."""
    return [(None, file.read_bytes()) for file in files_in(folder)]


def examples(shots: Sequence[Shot]) -> list[Example]:
    """Give pictures as training takes them."""
    return [
        Example(number, f"{number}", label, hashlib.sha256(data).hexdigest(), lambda data=data: EncodedPicture(data))
        for number, (label, data) in enumerate(shots)
    ]


@cache
def shared_context() -> TrainingContext:
    """Give one workbench for the whole run, so that no picture's features are computed twice."""
    return TrainingContext(load_config().networks)


def ours(taught: Sequence[Shot], settings: TrainSettings, calibration: Sequence[Shot] = ()) -> Judge:
    """Train robosight, and give its answers at its own thresholds."""
    dataset = Dataset(examples(taught), calibration=examples(calibration))
    classifier = train(dataset, settings.model_copy(update={"detect": False}), shared_context())[0].classifier
    source = FeatureSource(classifier.features, shared_context())

    def judge(shots: Sequence[Shot]) -> Judged:
        predictions = [_predicted(classifier, rows[0]) for rows in source.each(examples(shots), 0, "features")]
        trials = [_trial(classifier, label, one) for (label, _), one in zip(shots, predictions, strict=True)]
        return trials, [one.second_look for one in predictions]

    return judge


def _predicted(classifier: Classifier, features: np.ndarray) -> Prediction:
    first, added = np.split(features, [classifier.length])
    return classifier.reconsider(classifier.predict_features(first[None], [None])[0], added)


def _trial(classifier: Classifier, truth: str | None, prediction: Prediction) -> Trial:
    best = classifier.labels[prediction.ranking[0]]
    decision = decide(prediction, classifier.labels, thresholds_in_force(classifier.thresholds, Thresholds(), best), {})
    return Trial(truth, best, float(prediction.scores.max()), decision.status == "match")


@cache
def _remembering(large: bool) -> Peer:
    peer = Peer(large=large)
    peer.features = cache(peer.features)
    return peer


def theirs(taught: Sequence[Shot], *, large: bool) -> Judge:
    """Train a peer. It has no "unknown", so it names everything."""
    peer = _remembering(large)
    peer.fit({name: [data for label, data in taught if label == name] for name in sorted({str(k) for k, _ in taught})})

    def judge(shots: Sequence[Shot]) -> Judged:
        scores = [peer.scores(data) for _, data in shots]
        return [
            Trial(k, peer.labels[p.argmax()], float(p.max()), True) for (k, _), p in zip(shots, scores, strict=True)
        ], [False] * len(shots)

    return judge
