"""The head that inspects: one standard for each label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from robosight.camera.picture import ArrayPicture, Picture
from robosight.errors import BadInput
from robosight.models.inspection.cut import anomaly
from robosight.models.inspection.framing import part_sizes
from robosight.models.inspection.loose.template import MOST_TOGETHER
from robosight.models.inspection.patches import PatchSpec, patch_blocks
from robosight.models.inspection.silhouette import Survey
from robosight.models.inspection.standard import Heat, Standard, StoredStandard
from robosight.models.maths.arrays import Floats, State, section, sections
from robosight.models.maths.boxes import as_array, covered, rounded
from robosight.schemas.answering.inspection import Defect, Grade, Verdict
from robosight.schemas.base import Label, Rectangle, Strict
from robosight.schemas.networks import NetworkConfig

FEWEST_GOOD = 3
NO_PART = "No part was found."
_NO_STANDARD = 20.0
"""In deviations above the cut: how bad a part is taken to be that has nothing to be held against."""
_STRAY_SIZES = (0.35, 2.5)


class StoredInspector(Strict):
    """The part of an `Inspector` that is no array."""

    spec: PatchSpec
    standards: dict[Label, StoredStandard]


class Finding(NamedTuple):
    """A verdict, and the heat maps behind it."""

    verdict: Verdict
    heats: Sequence[Heat] = ()


def refusal(label: str | None, reason: str) -> Finding:
    """Fail a part that could not be inspected."""
    return Finding(Verdict(status="fail", label=label, anomaly=float(anomaly(_NO_STANDARD)), defects=[], reason=reason))


@dataclass(frozen=True, eq=False)
class Inspector:
    """It never changes, and any thread may use it."""

    spec: PatchSpec
    standards: Mapping[str, Standard]
    networks: NetworkConfig

    def inspect(self, picture: Picture, box: Rectangle | None, label: str, false_reject_rate: float) -> Finding:
        """Hold a picture, or a box in it, against one label's good parts."""
        if (standard := self.standards.get(label)) is None:
            return refusal(label, f'"{label}" was taught fewer than {FEWEST_GOOD} good parts.')
        judged = []
        for own in standard.chain:
            views = own.framing.views(picture, None if own.framing.template and own.whole_frames else box)
            if not views[0].found:
                return refusal(label, NO_PART)
            if len(views) > MOST_TOGETHER:
                return refusal(label, f"Over {MOST_TOGETHER} parts are in view. Inspect them with each=object.")
            judged += [(own, view) for view in views]
        heats = [
            own.heat(picture, v, patch_blocks(self.spec, self.networks, v.pixels), false_reject_rate)
            for own, v in judged
        ]
        worst, reason = max(heat.excess for heat in heats), None
        defects = _distinct([heat.defects(picture.size) for heat in heats])
        for own, view in judged:
            if own.gauge and view.size is not None and (fault := own.gauge.fault(view.size, false_reject_rate)):
                worst, reason = max(worst, fault[0]), fault[1]
        status: Grade = "fail" if worst > 0 else "pass"
        verdict = Verdict(status=status, label=label, anomaly=float(anomaly(worst)), defects=defects, reason=reason)
        return Finding(verdict, heats)

    def strays(self, picture: Picture, box: Rectangle | None, found: Sequence[Rectangle]) -> list[Rectangle]:
        """Box what has about a part's size and was not found: a part may be too broken for a detector to know."""
        followings = [one.framing.following for one in self.standards.values() if one.framing.following]
        if not followings:
            return []
        survey = Survey(picture, box)
        sizes = [size for following in followings for size in part_sizes(survey, following)]
        strays = []
        for blob in survey.blobs(float(np.median([following.level for following in followings]))):
            if not blob.at_edge and any(_STRAY_SIZES[0] < blob.radius / size < _STRAY_SIZES[1] for size in sizes):
                points = survey.to_source(blob.outline[:, 0].astype(float))
                stray = np.concatenate([points.min(axis=0) - survey.step, np.ptp(points, axis=0) + 2 * survey.step])
                if not _among(stray, found):
                    strays.append(rounded(stray, picture.size))
        return strays

    @property
    def stored(self) -> StoredInspector:
        return StoredInspector(spec=self.spec, standards={label: one.stored for label, one in self.standards.items()})

    def state(self) -> State:
        """Give the arrays to save."""
        return sections({str(number): one.state() for number, one in enumerate(self.standards.values())})

    @classmethod
    def restore(cls, stored: StoredInspector, state: State, networks: NetworkConfig) -> Self:
        """Undo `stored` and `state`. Each standard is tried once, which checks its arrays and warms its networks."""
        standards = {
            label: Standard.restore(one, section(state, str(number)))
            for number, (label, one) in enumerate(stored.standards.items())
        }
        inspector, card = cls(stored.spec, standards, networks), ArrayPicture(np.tri(64, dtype=np.uint8) * 255)
        for label in standards:
            if not np.isfinite(inspector.inspect(card, None, label, 0.5).verdict.anomaly):
                raise BadInput(f'The standard of "{label}" is damaged. Export or train it again.', code="damaged_model")
        return inspector


def _distinct(by_view: Sequence[Sequence[Defect]]) -> list[Defect]:
    """Give the defects worst first. One that two views show is given once, as the view that is surer boxes it."""
    kept: list[Defect] = []
    for defects in sorted(filter(None, by_view), key=lambda some: -some[0].anomaly):
        earlier = [one.box for one in kept]
        kept += [one for one in defects if not _among(as_array([one.box])[0], earlier)]
    return sorted(kept, key=lambda one: -one.anomaly)


def _among(box: Floats, others: Sequence[Rectangle]) -> bool:
    """Say whether a box lies mostly in one of the others, or one of them in it."""
    pair = box[None], as_array(others)
    return bool(max(covered(*pair).max(initial=0), covered(*pair[::-1]).max(initial=0)) >= 0.5)
