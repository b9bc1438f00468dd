"""Learning the labels' shapes from the examples that lie most clear of others."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from robosight.camera.picture import Picture
from robosight.models.dataset import Example
from robosight.models.detection.outlines.matting import completed, window_of
from robosight.models.detection.outlines.polygon import Polygon
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.views import shape_of
from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.shapes.aligned import AlignedJudge, aligned_view, usual_axes
from robosight.models.detection.shapes.edges import Complex, EdgeField
from robosight.models.detection.shapes.piles import PileSearch
from robosight.models.detection.shapes.silhouettes import Silhouettes
from robosight.models.detection.shapes.templates import Placed, Templates, likeness, masks, pose_of, template_of
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.boxes import as_array, covered, iou
from robosight.models.training.context import TrainingContext
from robosight.schemas.base import Rectangle

_PILED = 0.25
_SLENDER = 0.2
"""A part that fills less than this share of its length squared can lie across another."""
_CRISP = 0.58
"""An outline that fits its own picture's edges worse than this is no template."""
_RIGID = 0.68
"""Nor is one whose intersection over union with every other of its label is below this."""
_CONSTANT = 0.8
_TEMPLATES = 2
_LENGTH = 128


class Sample(NamedTuple):
    """What is kept of one example."""

    points: Features
    """(POINTS, 2): its template."""
    facts: Floats
    """How well that fits its own picture, which is 0 unless it is slender, and its length over the picture's."""
    x: np.ndarray
    """(2, d): its aligned cells, with either end first. There are none for a close-up that is not slender."""


def _hidden(examples: Sequence[Example]) -> list[float]:
    """Give the share of each example's box that others cover."""
    boxes: dict[str, list[Rectangle]] = {}
    for one in examples:
        boxes.setdefault(one.digest, []).extend([one.box] if one.box else [])
    arrays = {digest: as_array(own) for digest, own in boxes.items()}
    return [covered(as_array([one.box]), arrays[one.digest]).sum() - 1 if one.box else 0 for one in examples]


def clearest(examples: Sequence[Example], most: int) -> list[Example]:
    """Give the examples of each label that others cover least."""
    own: dict[str | None, list[Example]] = {}
    for _, one in sorted(zip(_hidden(examples), examples, strict=True), key=lambda pair: round(pair[0], 1)):
        own.setdefault(one.label, []).append(one)
    return [one for some in own.values() for one in some[:most]]


def shows_piles(examples: Sequence[Example]) -> bool:
    """Tell whether the boxed objects often lie across each other. If not, templates would only add false ones."""
    hidden = np.array(_hidden([one for one in examples if one.box]))
    return bool(np.sum(hidden > _PILED) > _PILED * len(hidden))


def sample_of(
    example: Example, region: Rectangle | None, network: PatchNetwork, grids: GridExtractor, context: TrainingContext
) -> Sample:
    """Read an example, which lies within `region`. The result is cached."""
    recipe = f"shape 6 {region} {bool(example.box)}"
    if stored := context.cache.get(example.digest, recipe):
        return Sample(**load(stored))
    picture = cast("Picture", example.load())
    shape = completed(picture, shape_of(example, picture, region, network, context))
    points = Polygon.of(shape, picture).points
    template, (middle, along), fit = template_of(points), pose_of(points), 0.0
    pairs = template.view(np.float32).reshape(-1, 2)
    whole = not example.box or iou(shape.box[None], as_array([example.box])).item() > 0.45
    if whole and shape.contrast and cv2.contourArea(pairs) < _SLENDER:
        window, scale = window_of(shape.box, picture)[0], min(_LENGTH / abs(along), 2)
        edges = EdgeField(
            picture.rgb((max(round(window.width * scale), 1), max(round(window.height * scale), 1)), window)
        )
        pose = np.array([[(middle - complex(*window[:2])) * scale - 0.5 - 0.5j], [along * scale]])
        fit = (
            Templates(template[None])
            .agreement(Placed(np.zeros(1, np.intp), pose[0], pose[1], np.ones(1)), edges)
            .mean()
        )
    views = [view := aligned_view(picture, points), view[::-1, ::-1]] if example.box or fit else []
    x = np.array([(grids.cells(one) @ usual_axes()).ravel() for one in views], np.float16)
    sample = Sample(pairs, np.array([fit, abs(along) / max(picture.size)]), x)
    context.cache.put(example.digest, recipe, save(sample._asdict()))
    return sample


def fit_judge(samples: Sequence[Sequence[Sample]], grids: GridExtractor) -> AlignedJudge | None:
    """`samples` are those of each label. Give None if there are no two labels to tell apart."""
    y = np.array([label for label, own in enumerate(samples) for one in own for _ in one.x], np.intp)
    x = np.array([row for own in samples for one in own for row in one.x], np.float32)
    return AlignedJudge.fit(grids, x, y, len(samples)) if len(set(y.tolist())) > 1 else None


def fit_piles(samples: Sequence[Sequence[Sample]], sized: NDArray[np.bool_], piled: bool) -> PileSearch | None:
    """Give None if no label is slender and rigid.

    Labels that are `sized` are taught by scenes, which show how large they look, and whether they are ever `piled`.
    """
    chosen = [(label, one) for label, own in enumerate(samples) for one in _typical(own, sized[label])]
    chosen = [(label, one) for label, one in chosen if piled or not sized[label]]
    if not chosen:
        return None
    lengths = np.tile([0.0, 1.0], (len(samples), 1))
    for label in {label for label, _ in chosen if sized[label]}:
        own = [one.facts[1] for one in samples[label] if one.facts[0] >= _CRISP]
        lengths[label] = np.quantile(own, (0.2, 0.8)) * (0.8, 1.25)
    y, points, usual = zip(*((label, one.points @ (1, 1j), one.facts[0]) for label, one in chosen), strict=True)
    return PileSearch(Silhouettes(Templates(np.array(points, np.complex64)), np.array(y)), np.array(usual), lengths)


def fit_silhouettes(samples: Sequence[Sequence[Sample]]) -> Silhouettes | None:
    """Keep the outlines of the labels whose examples seldom show one that no other does."""
    kept = []
    for label, own in enumerate(samples):
        if len(points := np.array([one.points @ (1, 1j) for one in own], np.complex64)) > 2:
            nearest = _likenesses(points)[:, -1]
            kept += [(label, one) for one in points if np.mean(nearest > _CONSTANT) > 0.65]
    y, chosen = zip(*kept, strict=True) if kept else ((), ())
    return Silhouettes(Templates(np.array(chosen)), np.array(y)) if kept else None


def _likenesses(templates: Complex) -> Floats:
    """(n, POINTS) -> (n, n - 1): how like each is to the others, least first."""
    drawn = masks(templates)
    return np.sort(likeness(drawn, drawn), axis=1)[:, :-1]


def _typical(samples: Sequence[Sample], boxed: bool) -> list[Sample]:
    """Give the crisp outlines that are most like the others."""
    crisp = [one for one in samples if one.facts[0] >= _CRISP]
    # A carton is slender from one side only. Of boxed parts, many are hidden or are outlined with their neighbours.
    if not (boxed or 2 * sum(one.facts[0] > 0 for one in samples) >= len(samples)):
        return []
    if len(crisp) < 2:
        return crisp if len(samples) == 1 else []
    points = np.array([one.points @ (1, 1j) for one in crisp])
    alike = _likenesses(points)
    merit = alike[:, -3:].mean(axis=1) + np.array([one.facts[0] for one in crisp])
    return [crisp[row] for row in np.argsort(-merit, kind="stable")[:_TEMPLATES] if alike[row, -1] >= _RIGID]
