"""A version's detector: its ways of finding objects, and how their boxes become one answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from typing import NamedTuple, Self

import numpy as np

from robosight.camera.picture import Picture
from robosight.errors import Conflict, TooLarge
from robosight.models.classifier import Classifier
from robosight.models.detection.base import UNKNOWN, Detection, DetectorHead, side_by_side
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.from_close_ups.head import CloseUpHead
from robosight.models.detection.outlines.matting import by_colour, completed, solid
from robosight.models.detection.outlines.polygon import Polygon, clearances, extents
from robosight.models.detection.outlines.references import References
from robosight.models.detection.patches.head import PatchHead
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import Outline, outline
from robosight.models.detection.sliding.head import SlidingHead
from robosight.models.detection.unknown import ThingFinder, joined_up
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Floats, State, section, sections
from robosight.models.maths.boxes import as_array, covered, iou, rounded
from robosight.schemas.answering.detection import MOST_OBJECTS, DetectedObject, DetectOptions
from robosight.schemas.base import Rectangle

_HEADS: dict[str, Callable[[State, Classifier, DetectorSpec], DetectorHead]] = {
    "boxes": BoxHead.restore,
    "close-ups": CloseUpHead.restore,
    "patches": PatchHead.restore,
    "filters": SlidingHead.restore,
}
_SAME_OBJECT = 0.5
_NESTED = 0.8
_SLACK = 1.15
_UNCERTAIN = 0.4
"""An object with this share of its threshold is uncertain."""
_SMALL_THING = 0.04
_QUICK_SIDE = 96


class Needs(NamedTuple):
    """What a pick, which takes only some of the objects, wants to know of a picture."""

    headings: bool = True
    other_sizes: bool = False
    """Whether objects of the usual sizes that were not asked for are given too, with no label."""
    surroundings: Callable[[str, Floats], Floats | None] | None = None
    """For a label and a (4,) box, the box in which unknown things matter, if any. By default they do everywhere."""


USUAL_NEEDS = Needs()


@dataclass(frozen=True)
class Detector:
    """Without the large network, close-ups and boxes have a head each."""

    spec: DetectorSpec
    heads: Mapping[str, DetectorHead]
    references: References | None = None
    things: ThingFinder | None = None

    def detect(
        self,
        classifier: Classifier,
        picture: Picture,
        options: DetectOptions,
        accept: Callable[[str], float],
        needs: Needs = USUAL_NEEDS,
    ) -> list[DetectedObject]:
        """Search with every head, and give each object once. Uncertain ones come last, if they are asked for."""
        region = picture.inside(options.box) if options.box else Rectangle(0, 0, *picture.size)
        least, most = (options.min_size or 0) / _SLACK, (options.max_size or 1) * _SLACK

        def sizes(taught: Sizes) -> Sizes:
            asked = _sizes(taught, options)
            return (min(asked[0], taught[0]), max(asked[1], taught[1])) if needs.other_sizes else asked

        def asked_for(one: Detection) -> bool:
            return bool(least <= max(one.box[2:]) / max(picture.size) <= most)

        def sized(some: Iterable[Detection]) -> list[Detection]:
            return [one for one in some if needs.other_sizes or asked_for(one)]

        def reaches(one: Detection, share: float) -> bool:
            return one.score >= share * accept(classifier.labels[one.label])

        searches = (head.find(classifier, picture, region, sizes(head.sizes)) for head in self.heads.values())
        found = sized(once_each(chain.from_iterable(searches), bool(self._patch_head)))
        objects = [one if asked_for(one) else replace(one, label=UNKNOWN) for one in found if reaches(one, 1)]
        doubted = [one for one in found if reaches(one, _UNCERTAIN) and not reaches(one, 1)]
        if options.unknown:
            near, named = None, [one for one in objects if one.label != UNKNOWN]
            if around := needs.surroundings:
                boxes = (around(classifier.labels[one.label], one.box) for one in named)
                near = as_array(box for box in boxes if box is not None)
            things = self._finder().find(picture, region, sizes(self._sizes_of_things()), objects, doubted, near)
            # Whoever asks for these has a reject gate, where a doubt must not pass.
            odd = [self._odd(one, picture) for one in objects]
            things += [replace(one, label=UNKNOWN) for one in compress(objects, odd)]
            objects = [*compress(objects, np.logical_not(odd)), *sized(joined_up(things, picture))]
        if len(objects) > MOST_OBJECTS:
            raise TooLarge(
                f"The picture holds more than {MOST_OBJECTS} objects. Search it in parts, with box=.",
                code="too_many_objects",
            )
        describe = partial(self._described, classifier, picture, self.references if needs.headings else None)
        return describe(objects) + (describe(doubted) if options.uncertain else [])

    def _finder(self) -> ThingFinder:
        if self.things is None:
            raise Conflict(
                'This version cannot find unknown things. Train it again, with {"features": "auto"} or "embedding".',
                code="cannot_detect",
            )
        return self.things

    def _sizes_of_things(self) -> Sizes:
        least, most = zip(*(head.sizes for head in self.heads.values()), strict=True)
        return min(min(least), max(min(least) / 2, _SMALL_THING)), min(2 * max(most), 1)

    def _odd(self, one: Detection, picture: Picture) -> bool:
        return one.odd or bool(self._patch_head and self._patch_head.misshapen(picture, one))

    @property
    def _patch_head(self) -> PatchHead | None:
        return head if isinstance(head := self.heads.get("patches"), PatchHead) else None

    def _described(
        self, classifier: Classifier, picture: Picture, references: References | None, found: Sequence[Detection]
    ) -> list[DetectedObject]:
        shapes = [self._shape(one, picture) for one in found]
        polygons = [Polygon.of(shape, picture) for shape in shapes]
        objects = []
        for one, shape, polygon, gap in zip(found, shapes, polygons, clearances(polygons, picture.size), strict=True):
            # An outline may have gained a thin tip.
            traced = self.spec.refined and one.outline and np.array_equal(one.box, one.outline.box)
            box = rounded(shape.box if traced and self._patch_head else one.box, picture.size)
            center, angle = polygon.pose() if self.spec.refined else shape.pose()
            if not shape.contrast:
                center, angle = (box.x + box.width / 2, box.y + box.height / 2), None
            length, width = extents(polygon.points, angle and -angle)
            taught = one.label != UNKNOWN
            turn = references.heading(one.label, picture, polygon) if references and taught and shape.contrast else None
            objects.append(
                DetectedObject(
                    label=classifier.labels[one.label] if taught else None,
                    score=one.score,
                    box=box,
                    center=polygon.held(center) if self.spec.refined else center,
                    angle=angle,
                    heading=turn,
                    length=round(length, 2),
                    width=round(width, 2),
                    clearance=gap,
                    outline=polygon.corners(),
                )
            )
        return objects

    def _shape(self, found: Detection, picture: Picture) -> Outline:
        if self.spec.refined and not (found.outline and self._patch_head):
            return completed(picture, by_colour(picture, found.box, _QUICK_SIDE))
        shape = found.outline or outline(picture, found.box) or solid(found.box, picture)
        shape = completed(picture, shape) if self.spec.refined else shape
        return self._patch_head.unshaded(picture, found.label, shape) if self._patch_head else shape

    def state(self) -> State:
        """Give the arrays to save."""
        parts = {kind: head.state() for kind, head in self.heads.items()}
        parts |= {"references": self.references.state()} if self.references else {}
        return sections(parts | ({"things": self.things.state()} if self.things else {}))

    @classmethod
    def restore(cls, state: State, classifier: Classifier, spec: DetectorSpec) -> Self:
        """Undo `state`. A malformed one raises KeyError, ValueError or the like."""
        # A single number may be a limit that is switched off.
        if not all(np.abs(a, dtype=np.float64).max(initial=0) < 1e9 or a.tolist() == np.inf for a in state.values()):
            raise ValueError("the detector holds a number that is out of range")
        heads = {kind: _HEADS[kind](part, classifier, spec) for kind in _HEADS if (part := section(state, kind))}
        references, things = section(state, "references"), section(state, "things")
        return cls(
            spec,
            heads,
            References.restore(references, len(classifier.labels)) if references else None,
            ThingFinder.restore(things, spec, classifier.networks) if things else None,
        )


def once_each(found: Iterable[Detection], by_outline: bool = False) -> list[Detection]:
    """Keep the best box of each object, best first.

    Two boxes show one object if they overlap much. So do two of one label if one lies within the other and over its
    middle, as when two scales each find the object. `by_outline` lets outlines overrule boxes, either way.
    """
    ranked = sorted(found, key=lambda one: -one.score)
    boxes, labels = as_array(one.box for one in ranked), np.array([one.label for one in ranked])
    off_middle = np.abs((middles := boxes[:, :2] + boxes[:, 2:] / 2)[:, None] - middles)
    nested = (covered(boxes, boxes) >= _NESTED) & (off_middle <= boxes[:, None, 2:] / 2).all(axis=2)
    same = (iou(boxes, boxes) >= _SAME_OBJECT) | ((nested | nested.T) & np.equal.outer(labels, labels))
    touching, kept = iou(boxes, boxes) > 0, list[int]()
    for row in range(len(ranked)):
        near = np.array(kept, np.intp)[touching[row, kept]]
        if not any(_one(ranked[row], ranked[i], same[row, i]) if by_outline else same[row, i] for i in near):
            kept.append(row)
    return [ranked[row] for row in kept]


def _one(a: Detection, b: Detection, by_boxes: bool) -> bool:
    if by_boxes:
        return not side_by_side(a, b)
    if not (a.label == b.label and a.outline and b.outline and a.outline.contrast and b.outline.contrast):
        return False
    return a.outline.shared(b.outline) > _NESTED * min(a.outline.area, b.outline.area)


def _sizes(taught: Sizes, options: DetectOptions) -> Sizes:
    least = options.min_size or min(taught[0], options.max_size or 1)
    return least, options.max_size or max(taught[1], least)
