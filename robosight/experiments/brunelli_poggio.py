"""The paper-clip experiments of Brunelli and Poggio (sections 4 to 6, figures 3 to 5)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robosight.experiments.clips.views import CLIPS, Photographs, Views, photograph
from robosight.experiments.clips.wire import Points, segment_angles
from robosight.experiments.results import Figures, Progress, Results
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.kernels import gaussian, regularised_inverse, squared_distances
from robosight.models.maths.missing import about_centroid
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Recognizer
from robosight.models.methods.radial import modules
from robosight.models.methods.radial.matching import Metric
from robosight.models.methods.radial.widths import overall_width
from robosight.models.methods.registry import kind_for, method_of
from robosight.schemas.trainings.training import TrainSettings

_TESTS = 10
_LEAST_ERROR = 0.01
_OCCLUSION_EXAMPLES = 16

_RBF = {"width_rule": "nearest-neighbour", "ridge": 1e-6}
_HYPERBF = {"method": "hyperbf", "centres": 1, "ridge": 1e-4}
METHODS: dict[str, dict[str, Any]] = {
    "nearest neighbour": {"method": "nearest"},
    "PCPI": _RBF | {"scheme": "pcpi"},
    "PCPNI": _RBF | {"scheme": "pcpni"},
    "PCPNI(n)": _RBF | {"scheme": "pcpni-n"},
    "PNCPNI": _RBF,
    "PNCPNI, multiquadric": _RBF | {"basis": "multiquadric"},
    "PNCPNI, 4 centres a clip": _RBF | {"centres": 4},
    "HyperBF, diagonal": _HYPERBF,
    "HyperBF, full": _HYPERBF | {"metric": "full"},
    "HyperBF, full, random search": _HYPERBF | {"metric": "full", "optimiser": "random"},
    "HyperBF, full, linear terms": _HYPERBF | {"metric": "full", "linear_terms": True},
}

Measurement = tuple[str, str, float, Figures]
"""Study, series, x, figures."""


def judge(errors: Floats) -> Figures:
    """Give RECOGNITION and MIN/MAX from each module's error on each view: (clips, views, modules).

    Modules that tie for the least error share the credit. MIN/MAX is a module's least error on a wrong clip over
    its greatest on the right one. Clipped outputs can make either 0, so both count as at least 0.01.
    """
    own = np.eye(len(errors), dtype=bool)[:, None, :]
    least = errors == errors.min(axis=2, keepdims=True)
    floored = np.maximum(errors, _LEAST_ERROR)
    ratios = np.where(own, np.inf, floored).min(axis=(0, 1)) / np.where(own, floored, 0).max(axis=(0, 1))
    return {
        "recognition": np.mean((least & own).sum(axis=2) / least.sum(axis=2)),
        "min_max_mean": ratios.mean(),
        "min_max_worst": ratios.min(),
    }


def _rows(points: Points) -> Features:
    return points.reshape(points.shape[0] * points.shape[1], -1).astype(np.float32)


def _set(points: Points) -> TrainingSet:
    return TrainingSet.of(_rows(points), np.repeat(np.arange(CLIPS), points.shape[1]))


def _settings(method: str, **changes: Any) -> TrainSettings:
    return TrainSettings(**{"features": "vector", "point_size": 2, "both_orders": True} | METHODS[method] | changes)


def _fit(data: TrainingSet, method: str, **changes: Any) -> Recognizer:
    settings = _settings(method, **changes)
    return method_of(kind_for(settings)).fit(data, settings).recognizer


def _score(outputs: Callable[[Features], Floats], test: Points) -> Figures:
    return judge(1 - outputs(_rows(test)).clip(0, 1).reshape(CLIPS, -1, CLIPS))


def _prototype_errors(learn: Points, test: Points) -> Floats:
    """Map every view of a clip to its first one, and give the distance by which a test view misses that."""
    orders = [about_centroid(_rows(points), 2) for points in (test, test[:, :, ::-1])]
    errors = []
    for views in learn:
        x = about_centroid(views.reshape(len(views), -1), 2)
        width = overall_width(x, 2)
        weights = regularised_inverse(gaussian(squared_distances(x, x), width), 1e-6) @ np.tile(x[0], (len(x), 1))
        mapped = [gaussian(squared_distances(rows, x), width) @ weights for rows in orders]
        errors.append(np.linalg.norm(np.array(mapped) - x[0], axis=2).min(axis=0))
    return np.transpose(errors).reshape(CLIPS, -1, CLIPS)


def _by_examples(learn: Points, test: Points, unscreened: Points) -> Iterator[Measurement]:
    count, data = learn.shape[1], _set(learn)
    for method in METHODS:
        yield "examples", method, count, _score(_fit(data, method).outputs, test)
    yield "examples", "PCPI, prototype view", count, judge(_prototype_errors(learn, test))
    angles = _fit(_set(segment_angles(learn)), "PCPI", point_size=1)
    yield "examples", "PCPI, angles", count, _score(angles.outputs, segment_angles(test))
    exhaustive = _fit(data, "PCPI", missing="exhaustive")
    yield "examples", "PCPI, unscreened pictures", count, _score(exhaustive.outputs, unscreened)


def _by_negatives(learn: Points, test: Points, random: np.random.Generator) -> Iterator[Measurement]:
    """Figure 5, left: each module gets a random part of the other clips' examples."""
    count, data = learn.shape[1], _set(learn)
    for percent in (20, 35, 50, 65, 80):
        each = []
        for clip in range(CLIPS):
            wanted = max(1, round(count * percent / (100 - percent)))
            negatives = random.permutation(np.flatnonzero(data.y != clip))[:wanted]
            x = np.r_[data.x[data.y == clip], data.x[negatives]]
            each.append(_fit(TrainingSet.of(x, np.repeat([0, DISTRACTOR], [count, wanted])), "HyperBF, diagonal"))
        outputs = np.hstack([module.outputs(_rows(test)) for module in each])
        yield "negatives", f"RBF({count})", percent, judge(1 - outputs.clip(0, 1).reshape(CLIPS, -1, CLIPS))


def _by_occlusion(learn: Views, test: Views, radius: float, backwards: np.ndarray) -> Iterator[Measurement]:
    """Figure 3. As in the paper, widths and exhaustive matching rest on the learning views as wire frames."""
    whole, occluded = _set(learn.points), _set(learn.occluded(radius).points)
    shown = _either_way(test.occluded(radius).points, backwards)
    hidden = {"hidden": np.isnan(shown).mean()}
    rows = np.arange(len(whole.y))
    for metric in ("masked", "trace"):
        exhaustive = modules.network(whole, _settings("PCPI", missing="exhaustive", missing_metric=metric))
        settings = _settings("PCPI", missing="mixed", missing_metric=metric)
        widths = modules.widths_for(whole, rows, settings)
        counted = modules.solve(occluded, rows, widths, Metric.of(settings, by_count=True), settings)
        mixed = replace(modules.network(occluded, settings), placed=exhaustive.placed, counted=counted)
        yield "occlusion", f"exhaustive, {metric}", radius, {**_score(exhaustive.outputs, shown), **hidden}
        yield "occlusion", f"mixed, {metric}", radius, {**_score(mixed.outputs, shown), **hidden}
    others = {
        "modules alone": replace(mixed, options=_settings("PCPI", missing="modules")),
        "nearest neighbour, exhaustive": _fit(whole, "nearest neighbour", missing="exhaustive"),
    }
    for name, recognizer in others.items():
        yield "occlusion", name, radius, {**_score(recognizer.outputs, shown), **hidden}


def _either_way(points: Points, backwards: np.ndarray) -> Points:
    return np.where(backwards[..., None, None], points[:, :, ::-1], points)


def _measure(pictures: Photographs, quick: bool, random: np.random.Generator) -> Iterator[Measurement]:
    order = random.permutation(pictures.good.points.shape[1])
    test, pool = pictures.good.take(order[:_TESTS]), pictures.good.take(order[_TESTS:])
    backwards = random.random((CLIPS, _TESTS)) < 0.5
    shown = _either_way(test.points, backwards)
    for count in (2, 4, 16) if quick else (2, 4, 8, 16, 32):
        yield from _by_examples(pool.points[:, :count], shown, pictures.unscreened.points)
    for count in (4,) if quick else (2, 4, 16):
        yield from _by_negatives(pool.points[:, :count], shown, random)
    for radius in (0.1, 0.4, 0.8) if quick else (0.025, 0.2, 0.4, 0.6, 0.8):
        yield from _by_occlusion(pool.take(np.arange(_OCCLUSION_EXAMPLES)), test, radius, backwards)


def run(seeds: range, quick: bool, progress: Progress) -> dict[str, Any]:
    """Give the results. Each seed has its own five clips, and its own split of their views."""
    results = Results()
    for done, seed in enumerate(seeds, 1):
        random = np.random.default_rng(seed)
        pictures = photograph(random, good=_TESTS + _OCCLUSION_EXAMPLES if quick else 80, unscreened=2 * _TESTS)
        extraction = {"share_good": pictures.share_good, "error_pixels": pictures.error_pixels}
        results.add("extraction", "thin wire", 0, seed, extraction)
        for study, series, x, figures in _measure(pictures, quick, random):
            results.add(study, series, x, seed, figures)
        progress(done, len(seeds))
    return {"experiment": "brunelli-poggio", "seeds": list(seeds), "quick": quick, "studies": results.summary()}
