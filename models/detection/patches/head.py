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
from robosight.models.detection.base import (
    ACCEPT,
    Detection,
    calibrated,
    evidence_for,
    raw_score,
    stored_sizes,
    whole_things,
)
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.outlines.matting import (
    box_prior,
    claimed,
    completed,
    matte,
    sharpened,
    solid,
    unshaded,
    window_of,
)
from robosight.models.detection.outlines.splitting import splits
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.reader import Look, Reader
from robosight.models.detection.patches.regions import peaks, share_maps
from robosight.models.detection.proposals.feature_grid import GridExtractor, Sizes
from robosight.models.detection.segmentation import Outline, segment
from robosight.models.detection.shapes.aligned import AlignedJudge
from robosight.models.detection.shapes.piles import PileSearch
from robosight.models.detection.shapes.silhouettes import Silhouettes
from robosight.models.detection.shapes.sorting import sorted_out
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Floats, State, section, sections
from robosight.models.maths.boxes import as_array, covered, iou
from robosight.schemas.base import Rectangle

_WORTH_READING = 0.38
_FEW = 3
"""With more sure boxes than this in a picture, those that colour can outline are not read."""
_HURRIED_SIDE = 128
_FILLS, _CONTRAST = 0.68, 0.72
_NEIGHBOUR = 0.7
_RIVAL = 0.2
_JUDGE = 1.5
"""What the aligned judge counts for, against 1 for the box head."""
_WORTH_SPLITTING = 0.5
_SURE = 1.5
"""From this level on, no other view or opinion is sought."""
_FAMILIAR = 1.35
"""Objects that were taught with boxes seldom read below this level, and their untaught kin seldom above."""
_MISSHAPEN, _TYPICAL = 0.6, 0.85
"""An outline's intersection over union with the most alike of its label's."""
_BETTER = 0.04
_ODD = 0.9
_CONFIRMED, _UNRECOGNISED = 0.26, 0.2
"""Classify's evidence: below the first, a level loses _VETO times the shortfall. Below the second, an object is odd."""
_VETO = 1.2
_SHARED = 0.4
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
    judge: AlignedJudge | None = None
    piles: PileSearch | None = None
    silhouettes: Silhouettes | None = None
    """Of the labels whose examples show all the outlines that they have."""

    def find(self, classifier: Classifier, picture: Picture, region: Rectangle, sizes: Sizes) -> list[Detection]:
        boxed = list(self._boxed(self.box_head, picture, region, sizes)) if self.box_head else []
        mapped = list(self._mapped(picture, region, sizes)) if self.mapped.any() else []
        answers = self._joined(boxed, mapped) if self.mapped.any() else boxed
        if self.piles:
            answers = sorted_out(answers, [*boxed, *mapped], self.piles, self.reader, self.judge, picture, region)
        if classifier.recognizer_kind != "rbfn":  # The others' evidence is on scales of their own.
            return answers
        boxes = as_array(one.box for one in answers if one.score >= ACCEPT)
        # Of a box that is much shared with another object, classify can say little.
        alone = {id(one) for one in mapped if covered(one.box[None], boxes).sum() < 1 + _SHARED}
        return [_confirmed(classifier, picture, one) if id(one) in alone else one for one in answers]

    def misshapen(self, picture: Picture, one: Detection) -> bool:
        """Tell whether an object's outline is unlike all that its label has shown."""
        shape, known = one.outline, self.silhouettes
        if not (known and one.label in known.y and shape and shape.contrast) or one.score < ACCEPT or shape.cut_off:
            return False
        return known.likeness(one.label, shape) < _MISSHAPEN > known.likeness(one.label, completed(picture, shape))

    def unshaded(self, picture: Picture, label: int, shape: Outline) -> Outline:
        """Leave out what may be a hard shadow, if only the rest has an outline that the label has shown."""
        known = self.silhouettes
        if not (known and label in known.y and shape.contrast) or shape.cut_off:
            return shape
        lit = unshaded(picture, shape)
        if lit is None or (most := known.likeness(label, lit) - _BETTER) < _TYPICAL:
            return shape
        return lit if known.likeness(label, shape) < most else shape

    def _splits(self, shape: Outline, levels: Floats) -> list[Outline]:
        """Give the pieces that an outline may be, unless it is surely of a label that has just that outline."""
        pieces, known = splits(shape), self.silhouettes
        whole = pieces and known and levels.max() > _SURE and known.likeness(int(levels.argmax()), shape) > _TYPICAL
        return [] if whole else pieces

    def _joined(self, boxed: Sequence[Detection], mapped: Sequence[Detection]) -> list[Detection]:
        # A box head parts touching objects, which the map takes for one.
        sure = as_array(one.box for one in boxed if one.score >= ACCEPT and self.trusted[one.label])
        found = [*mapped, *(one for one in boxed if not self.trusted[one.label])]
        found = whole_things(found, by_outline=True)
        inside = covered(sure, as_array(one.box for one in found)) > 0.8
        return [one for one in boxed if self.trusted[one.label]] + [
            one for one, holds in zip(found, inside.T, strict=True) if holds.sum() < 2
        ]

    def _mapped(self, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[Detection]:
        least = sizes[0] if sizes != self.sizes else max(sizes[0], self.reader.network.spec.least_size)
        tried = list[Floats]()
        for shares, regions in peaks(share_maps(self.reader, picture, region, least), self.mapped):
            hopeful = (cells for cells in regions if not shares.hopeless(self.reader, cells))
            for shape in filter(None, (shares.outline(picture, cells) for cells in hopeful)):
                if (iou(shape.box[None], as_array(tried)) < 0.85).all():
                    tried.append(shape.box)
                    look = shares.look if shares.look and shares.look.frames(shape.box) else None
                    levels = self.reader.levels(look or self.reader.look(picture, shape.box), shape)
                    pieces = self._pieces(picture, shape, levels)
                    yield from (one for one in pieces or [_named(levels, shape.box, shape)] if self.mapped[one.label])
                    if pieces or levels.max() > _SURE:
                        break

    def _boxed(self, head: BoxHead, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[Detection]:
        proposals, opinions = head.levels(picture, region, head.sizes if sizes == self.sizes else sizes)
        sure = (opinions.max(axis=1) > _SURE) & self.trusted[opinions.argmax(axis=1)]
        hurried = sure & (sure.sum() > _FEW)
        for row in np.flatnonzero(opinions.max(axis=1) >= _WORTH_READING).tolist():
            box, opinion = proposals.boxes[row], opinions[row]
            shape = _evident(picture, box) if hurried[row] else None
            if shape and not self._splits(shape, opinion):
                levels: Floats = np.full(len(opinion), _FAMILIAR)
            else:
                look = self.reader.look(picture, box)
                shape = self._within(picture, box, look, proposals.boxes[opinions.max(axis=1) > _NEIGHBOUR])
                levels = self.reader.levels(look, shape)
                pieces = self._pieces(picture, shape, levels)
                # Each half of a long screw reads well as a short one.
                if any(piece.label == opinion.argmax() or not sure[row] for piece in pieces):
                    familiar = calibrated(_FAMILIAR, 1) * self.trusted[opinion.argmax()]
                    yield from (replace(piece, odd=piece.score < familiar) for piece in pieces)
                    continue
            if self.trusted[opinion.argmax()]:
                fused = _fused(opinion, proposals.objectness[row], levels)
                odd = opinion.max() * min(levels.max() / _FAMILIAR, 1) ** 2 < _ODD
                label = self._label(picture, shape, opinion, fused)
                yield Detection(label, calibrated(fused.max(), 1), 0.4 * box + 0.6 * shape.box, shape, odd)
            else:
                yield _named(levels, shape.box, shape)

    def _label(self, picture: Picture, shape: Outline, opinion: Floats, fused: Floats) -> int:
        """Where the box head sees something of two labels in an object, ask the aligned judge."""
        rivals = opinion > _RIVAL * opinion.max()
        torn = shape.contrast and rivals.sum() > 1 and fused.max() > 0.8
        if not (torn and self.judge and self.judge.known[rivals].all()):
            return int(fused.argmax())
        votes = opinion / opinion.sum() + _JUDGE * self.judge.outputs(picture, shape.hull())
        return int(np.where(rivals, votes, -np.inf).argmax())

    def _within(self, picture: Picture, box: Floats, look: Look, others: Floats) -> Outline:
        """Give the outline of the object that a box was put round, and not of those in the (n, 4) other boxes."""
        window, size = window_of(box, picture)
        inside, total = box_prior(box, window, size), look.spread(np.maximum(look.shares, 0).sum(axis=2), window, size)
        prior = inside * np.clip(
            total / max(float(np.quantile(total[inside >= 0.9 * inside.max()], 0.9)), 0.1) * 1.3 - 0.1, 0, 1
        )
        theirs = claimed(box, others, window, size)
        shape = matte(picture, window, prior, box[2:].max() / 7, theirs)
        return shape if shape and iou(shape.box[None], box[None]).item() > 0.3 else solid(box, picture)

    def _pieces(self, picture: Picture, shape: Outline, whole: Floats) -> list[Detection]:
        """Give the objects in an outline, if it reads better as several than as one."""
        pieces = (
            sorted(self._splits(shape, whole), key=lambda piece: piece.area) if whole.max() > _WORTH_SPLITTING else []
        )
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
        some: dict[str, Reader | BoxHead | AlignedJudge | PileSearch | Silhouettes | None] = {
            "reader": self.reader,
            "boxes": self.box_head,
            "judge": self.judge,
            "piles": self.piles,
            "silhouettes": self.silhouettes,
        }
        parts = {name: part.state() for name, part in some.items() if part}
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
        judge, piles, silhouettes = (section(state, name) for name in ("judge", "piles", "silhouettes"))
        return cls(
            reader,
            mapped,
            box_head,
            trusted,
            stored_sizes(state),
            AlignedJudge.restore(judge, GridExtractor(spec, classifier.networks), labels) if judge else None,
            PileSearch.restore(piles, labels) if piles else None,
            Silhouettes.restore(silhouettes, labels) if silhouettes else None,
        )


def _confirmed(classifier: Classifier, picture: Picture, one: Detection) -> Detection:
    """Ask classify about an object that only just reads as its label.

    The reader has learned to look past light and turn, and so takes one yellow package for another. Classify has not.
    """
    if not ACCEPT <= one.score < calibrated(_FAMILIAR, 1):
        return one
    evidence = evidence_for(classifier, picture, one)
    level = raw_score(one.score, 1) - _VETO * max(_CONFIRMED - evidence, 0)
    return replace(one, score=calibrated(level, 1), odd=evidence < _UNRECOGNISED)


def _evident(picture: Picture, box: Floats) -> Outline | None:
    """Give the outline that colour alone draws, if it fills the box as an object would."""
    rough = segment(picture, box)
    if rough is None or iou(rough.box[None], box[None]).item() < _FILLS - 0.1:
        return None
    shape = sharpened(picture, rough, _HURRIED_SIDE)
    fills = iou(shape.box[None], box[None]).item() > _FILLS
    return shape if fills and shape.contrast > _CONTRAST else None


def _fused(opinion: Floats, objectness: float, levels: Floats) -> Floats:
    """(labels,), (labels,) -> (labels,): one level from the box head's and the reader's.

    The box head is the better at telling labels apart, and the reader at telling them from other things. With the
    reader to say that a thing is there, the proposer's doubt counts for less than it does in the opinion.
    """
    read = ((levels + levels.max()) / 2) ** 0.3 * min(levels.max() / 1.1, 1)
    return np.asarray(1.16 * (0.6 / objectness) ** 0.15 * opinion**0.7 * read)


def _named(levels: Floats, box: Floats, shape: Outline) -> Detection:
    label = int(levels.argmax())
    torn = np.sum(levels > levels[label] - _TIE) > 1
    return Detection(label, calibrated(min(levels[label], 0.9) if torn else levels[label], 1), box, shape)
