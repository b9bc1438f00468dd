"""The experiments of Maciel and Peters: a yes-or-no detector for each object, trained with distractors."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np

from robosight.camera.decode import EncodedPicture
from robosight.camera.luminance import WINDOW, paper_crop
from robosight.camera.picture import ArrayPicture, Pixels
from robosight.errors import BadInput, RobosightError
from robosight.experiments.results import Figures, Progress, Results
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example
from robosight.models.decision import thresholds_in_force
from robosight.models.maths.arrays import Features, Floats
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.trainings.training import TrainSettings

TRIALS = ((4, 1), (8, 2), (15, 5), (20, 10), (25, 15), (30, 20), (35, 25), (40, 30), (40, 40), (40, 50))
"""Table I: pictures of the object, and distractors."""
TESTS = 10
_STRESSED_TRIAL = TRIALS[5]
_STRESSES = {"noise": (0, 5, 10, 15, 20), "turned": (0, 15, 45, 90), "moved": (0, 8, 16)}
_QUICK_STRESSES = {"noise": (0, 10, 20)}

_PAPER = {"preset": "paper", "per_label_thresholds": True}
METHODS: dict[str, dict[str, Any]] = {
    "RBFN": _PAPER | {"width_rule": "per-centre", "width_factor": 1, "ridge": 0.01},  # Equation 1.
    "one-width": _PAPER,
    "SDFN": _PAPER | {"method": "sdfn"},
    "spectrum": _PAPER | {"features": "spectrum"},
    "hybrid": _PAPER | {"method": "hybrid"},
    "default": {},
}


def window(path: Path) -> Pixels:
    """Read the paper's 128x128 window of a 640x480 frame. A picture of any other size is scaled to it."""
    try:
        picture = EncodedPicture(path.read_bytes())
        return picture.rgb((WINDOW, WINDOW), paper_crop(picture) if picture.size == (640, 480) else None)
    except RobosightError as error:
        raise BadInput(f"{path}: {error.detail}", code=error.code) from None


def stressed(rgb: Pixels, stress: str, level: int, random: np.random.Generator) -> Pixels:
    """Add noise with a variance of `level` percent of the range squared, or turn by degrees, or move by pixels."""
    if stress == "noise":
        noise = 255 * np.sqrt(level / 100) * random.standard_normal((WINDOW, WINDOW, 1), np.float32)
        return cast("Pixels", np.rint(rgb + noise).clip(0, 255).astype(np.uint8))
    warp = cv2.getRotationMatrix2D(((WINDOW - 1) / 2,) * 2, level if stress == "turned" else 0, 1)
    if stress == "moved":
        direction = random.uniform(0, 2 * np.pi)
        warp[:, 2] = np.rint([level * np.cos(direction), level * np.sin(direction)])
    return cast("Pixels", cv2.warpAffine(rgb, warp, (WINDOW, WINDOW), borderMode=cv2.BORDER_REPLICATE))


def rates(said_yes: np.ndarray, is_target: np.ndarray) -> Figures:
    """Give the paper's accuracy, and the figures that show whether it is earned by more than saying no."""
    recall, false_accepts = said_yes[is_target].mean(), said_yes[~is_target].mean()
    return {
        "accuracy": np.mean(said_yes == is_target),
        "recall": recall,
        "false_accepts": false_accepts,
        "balanced_accuracy": (recall + 1 - false_accepts) / 2,
    }


@dataclass(frozen=True)
class _Detector:
    method: str
    target: str
    classifier: Classifier

    @property
    def thresholds(self) -> dict[str, float]:
        """The score from which it says yes, by each rule. The default's scores are not raw outputs."""
        retuned = {"retuned": thresholds_in_force(self.classifier.thresholds, Thresholds(), self.target)[0]}
        return retuned | ({"0.8": 0.8, "0.5": 0.5} if METHODS[self.method] else {})

    def features(self, pictures: Sequence[Pixels]) -> list[Features]:
        return [self.classifier.features.extract(ArrayPicture(rgb)) for rgb in pictures]

    def scores(self, features: Sequence[Features]) -> Floats:
        predictions = self.classifier.predict_features(np.array(features), [None] * len(features))
        return np.array([prediction.scores[0] for prediction in predictions])


class _Seed:
    """One random split of the pictures, and what is measured on it."""

    def __init__(
        self, objects: Mapping[str, list[Pixels]], seed: int, results: Results, context: TrainingContext
    ) -> None:
        self._seed, self._results, self._bench = seed, results, context
        random = np.random.default_rng(seed)
        dealt = {name: [rgbs[i] for i in random.permutation(len(rgbs))] for name, rgbs in objects.items()}
        self._pools = {name: rgbs[TESTS:] for name, rgbs in dealt.items()}
        self._turns = random.permutation(list(objects)).tolist()
        self._tests = [rgb for rgbs in dealt.values() for rgb in rgbs[:TESTS]]
        self._shows = np.repeat(list(objects), TESTS)
        self._features: dict[tuple[str, str, int], list[Features]] = {}

    def _scores(self, detector: _Detector, stress: str = "", level: int = 0) -> Floats:
        """Score the test pictures. Their features are the same for all of a method's detectors, so they are kept."""
        if (key := (detector.method, stress, level)) not in self._features:
            random = np.random.default_rng([self._seed, level])
            pictures = [stressed(rgb, stress, level, random) for rgb in self._tests] if level else self._tests
            self._features[key] = detector.features(pictures)
        return detector.scores(self._features[key])

    def _taught(self, target: str, trial: tuple[int, int]) -> list[Pixels]:
        """Distractors come from the other objects in turn, so each trial's pictures include the last one's."""
        rounds = zip_longest(*(self._pools[name] for name in self._turns if name != target))
        distractors = [rgb for one_each in rounds for rgb in one_each if rgb is not None]
        return self._pools[target][: trial[0]] + distractors[: trial[1]]

    def _record(self, study: str, x: int, detector: _Detector, scores: Floats, is_target: np.ndarray) -> None:
        for rule, threshold in detector.thresholds.items():
            figures = rates(scores >= threshold, is_target)
            self._results.add(f"{study}/{rule}", detector.method, x, self._seed, figures)
            if study in ("trials", "noise") and rule != "0.5":
                brief = {name: figures[name] for name in ("accuracy", "balanced_accuracy")}
                self._results.add(f"{study}/{rule}/{detector.method}", detector.target, x, self._seed, brief)

    def trial(self, method: str, target: str, trial: tuple[int, int]) -> tuple[_Detector, Floats]:
        """Experiment 1: train one detector, and give it with its scores on the test pictures."""
        taught, size = self._taught(target, trial), sum(trial)
        examples = [_example(n, rgb, target if n < trial[0] else None) for n, rgb in enumerate(taught)]
        start = time.process_time()
        detector = _Detector(
            method, target, train(Dataset(examples), TrainSettings(**METHODS[method]), self._bench)[0].classifier
        )
        trained = time.process_time()
        timed = detector.scores(detector.features(self._tests[:TESTS]))
        read = time.process_time()
        scores, is_target = self._scores(detector), self._shows == target
        cost = {
            "training_seconds": trained - start,
            "reading_ms": 1000 * (read - trained) / len(timed),
            "accuracy_per_image": rates(scores >= detector.thresholds["retuned"], is_target)["accuracy"] / size,
        }
        self._results.add("cost", method, size, self._seed, cost)
        self._record("trials", size, detector, scores, is_target)
        return detector, scores

    def stress(self, detector: _Detector, trial: tuple[int, int], scores: Floats, quick: bool) -> None:
        """Experiment 2, the claims about turning and moving, and the accuracy on the training pictures."""
        is_target = self._shows == detector.target
        for stress, levels in (_QUICK_STRESSES if quick else _STRESSES).items():
            for level in levels:
                self._record(
                    stress, level, detector, self._scores(detector, stress, level) if level else scores, is_target
                )
        taught = self._taught(detector.target, trial)
        on_taught = detector.scores(detector.features(taught))
        self._record("training set", sum(trial), detector, on_taught, np.arange(len(taught)) < trial[0])


def _example(number: int, rgb: Pixels, label: str | None) -> Example:
    digest = hashlib.sha256(rgb.tobytes()).hexdigest()
    return Example(number, f"picture {number}", label, digest, lambda: ArrayPicture(rgb))


def _possible_trials(objects: Mapping[str, Sequence[object]]) -> Iterator[tuple[int, int]]:
    spare = sorted(len(pictures) - TESTS for pictures in objects.values())
    if len(spare) < 2 or spare[0] < TRIALS[0][0]:
        raise BadInput(
            f"The experiment needs a folder for each of two or more objects, with {TESTS + TRIALS[0][0]} pictures "
            f"in each, or {TESTS + TRIALS[-1][0]} for all ten trials.",
            code="too_few_pictures",
        )
    return (trial for trial in TRIALS if trial[0] <= spare[0] and trial[1] <= sum(spare[:-1]))


def run(
    files: Mapping[str, Sequence[Path]],
    methods: Sequence[str],
    seeds: range,
    quick: bool,
    context: TrainingContext,
    progress: Progress,
    only_trial: int | None = None,
) -> dict[str, Any]:
    """Give the results for each object's files. The quick form runs two trials, for the last two objects."""
    trials = list(_possible_trials(files))
    if only_trial is not None:
        if only_trial > len(trials):
            raise BadInput(f"There are pictures enough for trials 1 to {len(trials)} only.", code="too_few_pictures")
        trials = [trials[only_trial - 1]]
    stressed_trial = trials[0] if len(trials) == 1 else min(trials[-1], _STRESSED_TRIAL)
    objects = {name: [window(path) for path in paths] for name, paths in files.items()}
    targets = list(objects)[-2:] if quick else list(objects)
    steps = list(product(methods, targets, sorted({trials[0], stressed_trial}) if quick else trials))
    results = Results()
    outputs: dict[str, dict[str, Any]] = {method: {} for method in methods}
    for turn, seed in enumerate(seeds):
        split = _Seed(objects, seed, results, context)
        for done, (method, target, trial) in enumerate(steps, 1):
            detector, scores = split.trial(method, target, trial)
            if trial == stressed_trial:
                split.stress(detector, trial, scores, quick)
                shown = {"scores": scores.round(4).tolist(), "thresholds": detector.thresholds}
                outputs[method].setdefault(target, shown)
            progress(turn * len(steps) + done, len(seeds) * len(steps))
    return {
        "experiment": "maciel-peters",
        "seeds": list(seeds),
        "quick": quick,
        "objects": list(objects),
        "detectors": targets,
        "always_no_accuracy": 1 - 1 / len(objects),
        "stressed_at": sum(stressed_trial),
        "studies": results.summary(),
        "outputs": outputs,
    }
