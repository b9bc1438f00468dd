"""The detector of models that have the large network. Two searches propose places, and one reader judges them all.

The layer's map proposes for labels that have close-ups, or too few scenes for a box head to be relied on. A box head
proposes for labels that have boxes, and for the rest its opinion counts beside the reader's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.classifier import Classifier
from robosight.models.detection.base import ACCEPT, Detection, calibrated, stored_sizes, whole_things
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.outlines.matting import box_prior, matte, solid, window_of
from robosight.models.detection.outlines.splitting import splits
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.reader import Look, Reader
from robosight.models.detection.patches.regions import ShareMap
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import Outline
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Floats, State, section, sections
from robosight.models.maths.boxes import as_array, covered, iou
from robosight.schemas.base import Rectangle

_WORTH_READING = 0.4
_WORTH_SPLITTING = 0.5
_FAMILIAR = 1.35
"""Objects that were taught with boxes seldom read below this level, and their untaught kin seldom above."""
_TIE = 0.03
"""Two labels whose levels are this close cannot be told apart."""


@dataclass(frozen=True)
class PatchHead:
    """A DetectorHead."""

    reader: Reader
    mapped: NDArray[np.bool_]
    """(labels,): those that the map is searched for."""
    box_head: BoxHead | None
    trusted: NDArray[np.bool_]
    """(labels,): those on which the box head's opinion counts."""
    sizes: Sizes

    def find(self, classifier: Classifier, picture: Picture, region: Rectangle, sizes: Sizes) -> list[Detection]:
        boxed = list(self._boxed(self.box_head, picture, region, sizes)) if self.box_head else []
        if not self.mapped.any():
            return boxed
        # A box head parts touching objects, which the map takes for one.
        sure = as_array(one.box for one in boxed if one.score >= ACCEPT and self.trusted[one.label])
        found = [*self._mapped(picture, region, sizes), *(one for one in boxed if not self.trusted[one.label])]
        found = whole_things(found, by_outline=True)
        inside = covered(sure, as_array(one.box for one in found)) > 0.8
        return [one for one in boxed if self.trusted[one.label]] + [
            one for one, holds in zip(found, inside.T, strict=True) if holds.sum() < 2
        ]

    def _mapped(self, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[Detection]:
        least = sizes[0] if sizes != self.sizes else max(sizes[0], self.reader.network.spec.least_size)
        shares, tried = ShareMap.of(self.reader, picture, region, least), list[Floats]()
        for regions in shares.peaks(self.mapped):
            for shape in filter(None, (shares.outline(picture, cells) for cells in regions)):
                if (iou(shape.box[None], as_array(tried)) < 0.85).all():
                    tried.append(shape.box)
                    levels = self.reader.levels(self.reader.look(picture, shape.box), shape)
                    pieces = self._pieces(picture, shape, levels)
                    yield from (one for one in pieces or [_named(levels, shape.box, shape)] if self.mapped[one.label])
                    if pieces:
                        break

    def _boxed(self, head: BoxHead, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[Detection]:
        boxes, opinions = head.levels(picture, region, head.sizes if sizes == self.sizes else sizes)
        for box, opinion in zip(boxes, opinions, strict=True):
            if opinion.max() < _WORTH_READING:
                continue
            look = self.reader.look(picture, box)
            shape = self._within(picture, box, look)
            levels = self.reader.levels(look, shape)
            if pieces := self._pieces(picture, shape, levels):
                yield from pieces
            elif self.trusted[opinion.argmax()]:
                named = _named(_fused(opinion, levels), (box + 2 * shape.box) / 3, shape, tie=0)
                yield replace(named, odd=opinion.max() * min(levels.max() / _FAMILIAR, 1) ** 2 < 0.9)
            else:
                yield _named(levels, shape.box, shape)

    def _within(self, picture: Picture, box: Floats, look: Look) -> Outline:
        """Give the outline of the object that a box was put round."""
        window, size = window_of(box, picture)
        inside, total = box_prior(box, window, size), look.spread(np.maximum(look.shares, 0).sum(axis=2), window, size)
        prior = inside * np.clip(
            total / max(float(np.quantile(total[inside >= 0.9 * inside.max()], 0.9)), 0.1) * 1.3 - 0.1, 0, 1
        )
        shape = matte(picture, window, prior, box[2:].max() / 7)
        return shape if shape and iou(shape.box[None], box[None]).item() > 0.3 else solid(box, picture)

    def _pieces(self, picture: Picture, shape: Outline, whole: Floats) -> list[Detection]:
        """Give the objects in an outline, if it reads better as several than as one."""
        pieces = sorted(splits(shape), key=lambda piece: piece.area) if whole.max() > _WORTH_SPLITTING else []
        levels: list[Floats] = []
        for piece in pieces:
            levels.append(self._alone(picture, piece, pieces))
            if sum(own.max() < 1 for own in levels) > len(pieces) - 2:
                return []
        if not pieces or np.sort(np.max(levels, axis=1))[-2:].mean() <= whole.max():
            return []
        return [_named(own, piece.box, piece) for own, piece in zip(levels, pieces, strict=True)]

    def _alone(self, picture: Picture, piece: Outline, pieces: Sequence[Outline]) -> Floats:
        others = np.any([one.mask for one in pieces], axis=0) & (piece.mask == 0)
        look = self.reader.look(picture, piece.box, replace(piece, mask=others.astype(np.uint8)))
        return self.reader.levels(look, piece)

    def state(self) -> State:
        parts = {"reader": self.reader.state()} | ({"boxes": self.box_head.state()} if self.box_head else {})
        return sections(parts) | {"mapped": self.mapped, "trusted": self.trusted, "sizes": np.array(self.sizes)}

    @classmethod
    def restore(cls, state: State, classifier: Classifier, spec: DetectorSpec) -> Self:
        """Undo `state`."""
        if spec.patches is None:
            raise ValueError("the detector's network is not named")
        labels, boxes = len(classifier.labels), section(state, "boxes")
        reader = Reader.restore(section(state, "reader"), PatchNetwork(spec.patches, classifier.networks), labels)
        mapped, trusted = (state[name].astype(bool).reshape(labels) for name in ("mapped", "trusted"))
        box_head = BoxHead.restore(boxes, classifier, spec) if boxes else None
        return cls(reader, mapped, box_head, trusted, stored_sizes(state))


def _fused(opinion: Floats, levels: Floats) -> Floats:
    """(labels,), (labels,) -> (labels,): one level from the box head's and the reader's.

    The box head is the better at telling labels apart, and the reader at telling them from other things.
    """
    return np.asarray(1.15 * opinion**0.7 * ((levels + levels.max()) / 2) ** 0.3)


def _named(levels: Floats, box: Floats, shape: Outline, tie: float = _TIE) -> Detection:
    label = int(levels.argmax())
    torn = np.sum(levels > levels[label] - tie) > 1
    return Detection(label, calibrated(min(levels[label], 0.9) if torn else levels[label], 1), box, shape)
