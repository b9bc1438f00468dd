"""Finding things of any kind, so that those which were never taught can be told from an empty table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from robosight.camera.picture import Picture
from robosight.models.detection.base import MOST_PROPOSALS, UNKNOWN, Detection, calibrated, whole_things
from robosight.models.detection.from_boxes.head import middle_of
from robosight.models.detection.outlines.matting import by_colour, solid, window_of
from robosight.models.detection.patches.cutout import cut_out
from robosight.models.detection.patches.network import COLOURS, WIDTH, PatchNetwork, unit
from robosight.models.detection.patches.stock import stock
from robosight.models.detection.patches.views import STEPS, coverage
from robosight.models.detection.proposals.feature_grid import GridExtractor, Sizes
from robosight.models.detection.proposals.generic import generic_proposer
from robosight.models.detection.proposals.islands import islands
from robosight.models.detection.proposals.proposer import Proposer
from robosight.models.detection.segmentation import Outline, union
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.affine import bounds, turning
from robosight.models.maths.arrays import Features, Floats, State, section, sections
from robosight.models.maths.boxes import HIT, as_array, clipped, covered, intersections, iou, rounded, widened
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

_FAINTEST = 0.26
_OBJECTNESS = 0.4
_CONTRAST = 0.6
_STANDS_OUT = 0.72
_ON_ANOTHER = 0.45
_APPENDAGE = 0.2
_EXPLAINED = 0.35
"""An outline that holds this much of known objects, or lies this much on them, is no thing of its own."""


@dataclass(frozen=True)
class ThingFinder:
    """The generic proposer, with a check that what it proposes stands out from the table."""

    grid_extractor: GridExtractor
    proposer: Proposer
    network: PatchNetwork | None
    """Without it, the check is by colour alone."""
    usual: Features
    """(2, channels): the mean patch of made-up tables, and that of made-up things."""

    @classmethod
    def generic(cls, spec: DetectorSpec, networks: NetworkConfig) -> Self:
        """Give the finder that comes with the package."""
        usual = np.array([stock().x.mean(axis=0) / STEPS, stock().descriptor[WIDTH:]], np.float32)
        return cls.restore(sections({"proposer": generic_proposer().state()}) | {"usual": usual}, spec, networks)

    def find(
        self,
        picture: Picture,
        region: Rectangle,
        sizes: Sizes,
        known: Sequence[Detection],
        doubted: Sequence[Detection],
        near: Floats | None = None,
    ) -> list[Detection]:
        """Give the things that are none of the `known` objects. Some may be pieces of others.

        What was `doubted` as a taught object may be one of their untaught kin, and is tried first. With `near`,
        only things that reach into one of those (n, 4) boxes are sought.
        """
        taken, found = as_array(one.box for one in known), list[Detection]()
        shapes = [one.outline or solid(one.box, picture) for one in known]
        traced = [shape for shape in shapes if shape.contrast]
        places = islands(picture, region, sizes[0], shapes)
        if near is not None:
            everywhere = np.array_equal(places, [region])
            places = clipped(near, region) if everywhere else places[intersections(places, near).any(axis=1)]
        proposals = self.proposer.propose(self.grid_extractor, picture, region, sizes, MOST_PROPOSALS, places)
        kin = [(one.box, _OBJECTNESS) for one in doubted if self.network]
        for box, objectness in [*kin, *zip(proposals.boxes, proposals.objectness, strict=True)]:
            if not all(intersections(box[None], some).any() for some in (places, near) if some is not None):
                continue
            if objectness < (_FAINTEST if self.network else _OBJECTNESS) or (iou(box[None], taken) > HIT).any():
                continue
            if _in_the_way(box, [*traced, *(one.outline for one in found if one.outline)], picture):
                continue
            shape, level = self._check(picture, box, objectness, traced)
            beside = [shapes[row] for row in np.flatnonzero(iou(shape.box[None], taken)).tolist()]
            explained = sum(shape.shared(one) / min(shape.area, one.area) for one in beside)
            if level >= 1 and shape.contrast > _CONTRAST and explained < _EXPLAINED:
                found.append(Detection(UNKNOWN, calibrated(level, 1), shape.box, shape))
        return found

    def _check(
        self, picture: Picture, box: Floats, objectness: float, known: Sequence[Outline]
    ) -> tuple[Outline, float]:
        """Give an outline and its level. A thing is unlike its surroundings, and differs from them as things do."""
        if self.network is None:
            return by_colour(picture, box), objectness / _OBJECTNESS
        shape, patches = cut_out(self.network, picture, rounded(box, picture.size), True, known)
        table, thing = self.usual[:, WIDTH:-COLOURS]
        cover = coverage(shape.mask.astype(np.float32), patches)
        free = ~union(known, shape.window, (cover.shape[1], len(cover)))
        on, around = (x[WIDTH:-COLOURS] - table for x in patches.on_and_around(cover, free))
        unlike = 1 - unit(on[:WIDTH]) @ unit(around[:WIDTH])
        raw = unlike + 0.5 * (on - around) @ unit(thing - table) + 0.3 * (objectness - _OBJECTNESS)
        return shape, float(raw / _STANDS_OUT)

    def state(self) -> State:
        """Give the arrays to save. A version keeps its own copy, so that it answers the same under any release."""
        return sections({"proposer": self.proposer.state()}) | {"usual": self.usual}

    @classmethod
    def restore(cls, state: State, spec: DetectorSpec, networks: NetworkConfig) -> Self:
        """Undo `state`. Raises KeyError or ValueError if it is malformed."""
        network = PatchNetwork(spec.patches, networks) if spec.patches else None
        usual = state["usual"].astype(np.float32).reshape(2, network.channels if network else -1)
        return cls(GridExtractor(spec, networks), Proposer.restore(section(state, "proposer")), network, usual)


def _in_the_way(box: Floats, others: Sequence[Outline], picture: Picture) -> bool:
    """Tell whether a (4,) box shows a piece of what was already found, or a group with some of that in it."""
    boxes = as_array(one.box for one in others)
    within = covered(boxes, box[None])[:, 0] > 0.7
    if boxes[within, 2:].prod(axis=1).sum() > _APPENDAGE * box[2:].prod():
        return True
    return bool(union(others, rounded(middle_of(box), picture.size), (16, 16)).mean() > _ON_ANOTHER)


def joined_up(things: Sequence[Detection], picture: Picture) -> list[Detection]:
    """Give each thing once, with the small things that hang on it, such as a fruit's stalk."""
    kept: list[Detection] = []
    for one in sorted(things, key=lambda one: -one.box[2:].prod()):
        for row in np.flatnonzero(iou(widened(one.box[None], 3), as_array(other.box for other in kept))).tolist():
            if whole := _with_appendage(kept[row].outline, one.outline, picture):
                kept[row] = replace(kept[row], score=max(kept[row].score, one.score), box=whole.box, outline=whole)
                break
        else:
            kept.append(one)
    return whole_things(kept, by_outline=True)


def _with_appendage(body: Outline | None, small: Outline | None, picture: Picture) -> Outline | None:
    if not (body and small and body.contrast and small.contrast and small.area < _APPENDAGE * body.area):
        return None
    window, size = window_of(bounds([np.r_[body.hull(), small.hull()]], turning(0))[0], picture)
    first, second = (union([one], window, size).view(np.uint8) for one in (body, small))
    touches = first[cv2.dilate(second, np.ones((5, 5), np.uint8)) > 0].any()
    return Outline(first | second, window, body.contrast) if touches else None
