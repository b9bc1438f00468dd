"""Counting hits on held-out pictures, and choosing the threshold by them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.boxes import hits
from robosight.schemas.trainings.detector_training import Tally


@dataclass(frozen=True)
class Matches:
    """Every box that was found in some pictures, whatever its score, and the labels of the true ones."""

    scores: Floats
    labels: Indices
    hit: NDArray[np.bool_]
    present: Indices

    @classmethod
    def of(cls, boxes: Floats, scores: Floats, labels: Indices, truth: Floats, present: Indices) -> Self:
        """Judge the boxes of one picture."""
        order = np.argsort(-scores, kind="stable")
        return cls(scores[order], labels[order], hits(boxes[order], labels[order], truth, present), present)

    @classmethod
    def joined(cls, per_picture: Sequence[Self]) -> Self:
        """Put several pictures together."""
        return cls(*map(np.concatenate, zip(*(vars(matches).values() for matches in per_picture), strict=True)))

    def tally(self, threshold: float, label: int | None = None) -> Tally:
        """Count at a threshold, for one label or for all."""
        reported = (self.scores >= threshold) & (label is None or self.labels == label)
        objects = len(self.present) if label is None else int(np.sum(self.present == label))
        right, count = int(self.hit[reported].sum()), int(reported.sum())
        return Tally(
            objects=objects,
            precision=right / max(count, 1),
            recall=right / max(objects, 1),
            f1=2 * right / max(count + objects, 1),
        )

    def best_f1(self) -> float:
        """Give the F1 of the luckiest threshold, by which two trials can be compared."""
        right = self.hit[np.argsort(-self.scores)].cumsum()
        return float(np.max(2 * right / (np.arange(len(right)) + 1 + len(self.present)), initial=0))

    def best_threshold(self, least: float, most: float) -> float:
        """Give the middle of the thresholds whose F1 is about the best. The very best is mostly luck."""
        thresholds = np.geomspace(least, most, 50)
        f1 = np.array([self.tally(threshold).f1 for threshold in thresholds])
        return float(np.median(thresholds[f1 >= f1.max() - 0.02]))
