"""Finding things of any kind, so that those which were never taught can be told from an empty table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from robosight.camera.picture import Picture
from robosight.models.detection.base import MOST_PROPOSALS, UNKNOWN, Detection, calibrated, whole_things
from robosight.models.detection.outlines.matting import by_colour, solid
from robosight.models.detection.patches.cutout import cut_out
from robosight.models.detection.patches.network import COLOURS, WIDTH, PatchNetwork, unit
from robosight.models.detection.patches.stock import stock
from robosight.models.detection.patches.views import STEPS, coverage
from robosight.models.detection.proposals.feature_grid import GridExtractor, Sizes
from robosight.models.detection.proposals.generic import generic_proposer
from robosight.models.detection.proposals.proposer import Proposer
from robosight.models.detection.segmentation import Outline
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Features, Floats, State, section, sections
from robosight.models.maths.boxes import HIT, as_array, iou, rounded
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

_FAINTEST = 0.26
_OBJECTNESS = 0.4
_CONTRAST = 0.6
_STANDS_OUT = 0.72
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

    def find(self, picture: Picture, region: Rectangle, sizes: Sizes, known: Sequence[Detection]) -> list[Detection]:
        """Give the things that are none of the `known` objects."""
        proposals = self.proposer.propose(self.grid_extractor, picture, region, sizes, MOST_PROPOSALS)
        taken, found = as_array(one.box for one in known), []
        for box, objectness in zip(proposals.boxes, proposals.objectness, strict=True):
            if objectness < (_FAINTEST if self.network else _OBJECTNESS) or (iou(box[None], taken) > HIT).any():
                continue
            shape, level = self._check(picture, box, objectness)
            rows = np.flatnonzero(iou(shape.box[None], taken)).tolist()
            near = [known[row].outline or solid(taken[row], picture) for row in rows]
            explained = sum(shape.shared(one) / min(shape.area, one.area) for one in near)
            if level >= 1 and shape.contrast > _CONTRAST and explained < _EXPLAINED:
                found.append(Detection(UNKNOWN, calibrated(level, 1), shape.box, shape))
        return whole_things(found, by_outline=True)

    def _check(self, picture: Picture, box: Floats, objectness: float) -> tuple[Outline, float]:
        """Give an outline and its level. A thing is unlike its surroundings, and differs from them as things do."""
        if self.network is None:
            return by_colour(picture, box), objectness / _OBJECTNESS
        shape, patches = cut_out(self.network, picture, rounded(box, picture.size), tight=True)
        table, thing = self.usual[:, WIDTH:-COLOURS]
        cover = coverage(shape.mask.astype(np.float32), patches)
        on, around = (x[WIDTH:-COLOURS] - table for x in patches.on_and_around(cover))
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
