"""What one label's parts are held against."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np
from pydantic import Field

from robosight.camera.picture import Picture, Size
from robosight.models.inspection.cut import anomaly
from robosight.models.inspection.framing import CELL, Following, Framing, View
from robosight.models.inspection.gauge import Gauge
from robosight.models.inspection.loose.template import Template
from robosight.models.inspection.memory import Memory
from robosight.models.inspection.patches import PatchProjection
from robosight.models.inspection.registration import Registration
from robosight.models.inspection.specks import Specks, contrasts
from robosight.models.maths.arrays import Features, Floats, State, section, sections
from robosight.models.maths.boxes import rounded
from robosight.schemas.answering.inspection import Defect
from robosight.schemas.base import Strict

_FINER = 4
_SKIRT = 3
"""In deviations: a region reaches at least this far below the worst patch, so that a long crack stays one."""
_CORNERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


class StoredStandard(Strict):
    """The part of a `Standard` that is no array."""

    grid: tuple[int, int]
    following: Following | None
    worst: int = Field(ge=1)
    reach: int = Field(ge=1)
    whole_frames: bool
    loose: "StoredStandard | None" = None


class Heat(NamedTuple):
    """How unusual a view is, in deviations of good parts above the cut."""

    excess: float
    cells: Floats
    """(rows, columns)."""
    to_source: Floats
    """(2, 3), as a `View`'s."""

    def defects(self, size: Size) -> list[Defect]:
        """Box each region of a failed part that rises above the cut, the highest and widest first."""
        if self.excess <= 0:
            return []
        # Only what stands out as well is boxed, or a gross defect's box would take in the whole part.
        heights = self.cells - min(self.cells.max() / 3, self.cells.max() - _SKIRT)
        count, regions = cv2.connectedComponents((heights > 0).astype(np.uint8))
        found = []
        for own in (regions == region for region in range(1, count)):
            if self.cells[own].max() > 0:
                cells = np.argwhere(own & (heights >= heights[own].max() / 3))[:, ::-1]
                corners = (cells[:, None] + _CORNERS).reshape(-1, 2) * CELL - 0.5
                points = corners @ self.to_source[:, :2].T + self.to_source[:, 2] + 0.5
                box = rounded(np.concatenate([points.min(axis=0), np.ptp(points, axis=0)]), size)
                found.append((float(heights[own].sum()), box))
        found.sort(reverse=True)
        return [Defect(box=box, anomaly=float(anomaly(self.excess * (mass / found[0][0])))) for mass, box in found]

    def anomalies(self) -> tuple[Floats, Floats]:
        """Give a smooth map in [0, 1], and the (2, 3) matrix from its pixels to the picture's."""
        # One patch may lie above the cut in a part that passes, which is judged by several.
        cells = anomaly(self.cells if self.excess > 0 else self.cells - self.cells.max() + self.excess)
        fine = cv2.resize(cells.astype(np.float32), None, fx=_FINER, fy=_FINER, interpolation=cv2.INTER_LINEAR)
        step = CELL / _FINER
        to_view = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
        return np.asarray(fine, np.float32), self.to_source @ to_view


def worst_mean(distances: Floats, count: int) -> Floats:
    """(..., places) -> (...): the mean of the `count` largest."""
    return np.asarray(np.sort(distances, axis=-1)[..., -count:].mean(axis=-1))


@dataclass(frozen=True, eq=False)
class Standard:
    """A memory of good parts, and the scale on which distances from it are read."""

    framing: Framing
    projection: PatchProjection
    memory: Memory
    worst: int
    whole_frames: bool
    """Whether it was taught whole frames and follows no part in them, so that a box means nothing to it."""
    scale: Floats
    """(2, 2): the level, then the spread, of each kind of log distance."""
    cuts: Floats
    """(2, n): rising false reject rates, and the cut for each."""
    gauge: Gauge | None = None
    specks: Specks | None = None
    loose: "Standard | None" = None
    """That of the next kind of part which lies loose in the view. All must pass, and their one cut allows for that."""

    @property
    def chain(self) -> list["Standard"]:
        """Itself, and those of each kind of loose part."""
        return [self, *(self.loose.chain if self.loose else ())]

    def cut(self, false_reject_rate: float) -> float:
        """Give the score, in deviations, that this share of good parts is expected to exceed."""
        return float(np.interp(np.log(false_reject_rate), np.log(self.cuts[0]), self.cuts[1]))

    def heat(self, picture: Picture, view: View, blocks: list[Features], false_reject_rate: float) -> Heat:
        """Judge a view by its `patch_blocks`, and by any specks that only its picture shows."""
        distances = self.memory.distances(self.projection(blocks))
        distances = np.where(view.on_part.ravel(), distances, 1e-9)
        cut = self.cut(false_reject_rate)
        level, spread = self.scale[..., None]
        cells = ((np.log(distances) - level) / spread).max(axis=0) - cut
        excess = ((np.log(worst_mean(distances, self.worst))[:, None] - level) / spread).max() - cut
        cells = cells.reshape(view.on_part.shape)
        if self.specks:
            specks = self.specks.excesses(contrasts(picture, view, int(self.specks.zoom[0])), view.on_part)
            if specks.max() > max(excess, 0):
                excess, cells = specks.max(), np.maximum(cells, specks)
        return Heat(float(excess), cells, view.to_source)

    @property
    def stored(self) -> StoredStandard:
        return StoredStandard(
            grid=self.framing.grid,
            following=self.framing.following,
            worst=self.worst,
            reach=self.memory.reach,
            whole_frames=self.whole_frames,
            loose=self.loose.stored if self.loose else None,
        )

    def state(self) -> State:
        """Give the arrays to save."""
        return sections(
            {
                "framing": {"rings": self.framing.rings, "footprint": self.framing.footprint},
                "registration": vars(self.framing.registration) if self.framing.registration else {},
                "template": self.framing.template.state() if self.framing.template else {},
                "gauge": vars(self.gauge) if self.gauge else {},
                "specks": vars(self.specks) if self.specks else {},
                "loose": self.loose.state() if self.loose else {},
                "projection": vars(self.projection),
                "memory": {"good": self.memory.good, "bad": self.memory.bad},
                "reading": {"scale": self.scale, "cuts": self.cuts},
            }
        )

    @classmethod
    def restore(cls, stored: StoredStandard, state: State) -> Self:
        """Undo `stored` and `state`."""
        registration = Registration(**arrays) if (arrays := section(state, "registration")) else None
        template = Template(**arrays) if (arrays := section(state, "template")) else None
        framing = section(state, "framing")
        return cls(
            Framing(stored.grid, stored.following, **framing, registration=registration, template=template),
            PatchProjection(**section(state, "projection")),
            Memory(stored.grid, stored.reach, **section(state, "memory")),
            stored.worst,
            stored.whole_frames,
            **section(state, "reading"),
            gauge=Gauge(**arrays) if (arrays := section(state, "gauge")) else None,
            specks=Specks(**arrays) if (arrays := section(state, "specks")) else None,
            loose=cls.restore(stored.loose, section(state, "loose")) if stored.loose else None,
        )
