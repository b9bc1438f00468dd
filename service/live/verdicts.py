"""From an inspection of each frame to one verdict for each part that goes by."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from robosight.camera.picture import Picture
from robosight.models.inspection.inspector import refusal
from robosight.models.inspection.request import in_view
from robosight.models.maths.arrays import Floats
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.inspection import Inspection, PartVerdict
from robosight.schemas.base import Rectangle
from robosight.service.live.motion import Background
from robosight.service.live.tracking import Tracker

NOT_RECOGNISED = "It moved through the view, and was not recognised."
_ANY_PART = "part"
"""Parts are followed whatever they are read as, since a bad one may be recognised in some frames only."""


class _Sighting(NamedTuple):
    part: PartVerdict
    object: DetectedObject


@dataclass
class _Passage:
    """What has been seen of one thing."""

    latest: PartVerdict
    inspected: list[PartVerdict] = field(default_factory=list)
    cut_off: PartVerdict | None = None
    unrecognised: int = 0
    """In how many frames it was wholly in view, and yet not found."""
    shared: Floats = field(default_factory=lambda: np.array([[-np.inf] * 2, [np.inf] * 2]))
    """The corners of what all its boxes have in common."""
    told: bool = False
    handed_over: bool = False

    def add(self, part: PartVerdict) -> None:
        start, end = np.array(part.box[:2]), np.add(part.box[:2], part.box[2:])
        self.latest, self.shared = part, np.array([np.maximum(self.shared[0], start), np.minimum(self.shared[1], end)])
        if part.reason == NOT_RECOGNISED:
            self.unrecognised += part.whole
        elif not part.whole:
            self.cut_off = part
        elif not self.told:
            self.inspected.append(part)

    def hand_over(self, other: "_Passage") -> None:
        """Leave the one verdict to another passage of the same thing, unless it has been given."""
        if not self.handed_over:
            other.told |= self.told
            self.told = self.handed_over = True

    @property
    def travelled(self) -> bool:
        """Whether it has moved by its own length, as a flicker or the gap that a part has left never does."""
        return bool((self.shared[0] >= self.shared[1]).any())

    def settled(self, frames: int) -> bool:
        if self.inspected:
            return len(self.inspected) >= frames
        return self.travelled and self.unrecognised >= frames

    def verdict(self) -> PartVerdict | None:
        """Give the middle inspection, or the worse of the two in the middle."""
        if self.inspected:
            return sorted(self.inspected, key=lambda one: one.anomaly)[len(self.inspected) // 2]
        if self.cut_off and not self.unrecognised:
            return self.cut_off
        return self.latest if self.cut_off or self.travelled else None


class _Passages:
    """A tracker, and what has been seen of each thing that it follows."""

    def __init__(self, frames: int, ids: Iterator[int] | None = None) -> None:
        self._frames, self._tracker = frames, Tracker(min(frames, 2), ids)
        self._gone: set[int | None] = set()
        self.by_id: dict[int | None, _Passage] = {}

    def update(self, own: list[_Sighting], others: list[_Sighting], moment: float) -> dict[Rectangle, _Passage]:
        """Take a frame's sightings, and give the passage that each box belongs to, once that has been seen twice.

        The `others` only continue a passage that has none of its own.
        """
        tracked, changes = self._tracker.update([one.object for one in own], moment, [one.object for one in others])
        self._gone = {change.object.id for change in changes if change.type == "gone" and change.object}
        for (part, _), found in zip(own, tracked, strict=True):
            numbered = part.model_copy(update={"id": found.id})
            self.by_id.setdefault(found.id, _Passage(numbered)).add(numbered)
        at = {found.center: self.by_id[found.id] for found in self._tracker.objects}
        return {part.box: at[found.center] for part, found in own + others if found.center in at}

    def verdicts(self) -> list[PartVerdict]:
        """Give those that the last frame settled, and forget what has gone."""
        settled = []
        for number, passage in self.by_id.items():
            if not passage.told and (number in self._gone or passage.settled(self._frames)):
                passage.told = True
                settled.append(passage.verdict())
        followed = self._tracker.followed
        self.by_id = {number: passage for number, passage in self.by_id.items() if number in followed}
        return [verdict for verdict in settled if verdict]


class Verdicts:
    """A part's verdict is the middle one of its first `frames` whole sightings, or of those it had when it left.

    What moves through the box and is never found fails: a part may be too broken for a detector to know. Such things
    are followed apart, so that a shadow never takes a part's place.
    """

    def __init__(self, frames: int, ids: Iterator[int], box: Rectangle | None = None) -> None:
        self._ids, self._box = ids, box
        self._parts, self._things = _Passages(frames, ids), _Passages(frames)
        self._background: Background | None = None
        self._part_length = 0

    def update(self, inspection: Inspection, picture: Picture, moment: float) -> list[PartVerdict]:
        """Take one frame and its parts, and give the verdicts that they settle."""
        found = inspection.parts or []
        self._part_length = min((max(part.box[2:]) for part in found if part.whole), default=self._part_length)
        parts = [*map(_sighting, found)]
        # The tracker's reach goes by an object's length, and a splinter moves as fast as a part does.
        things = [_sighting(one, self._part_length) for one in self._unrecognised(picture, moment, found)]
        of_parts = self._parts.update(parts, things, moment)
        missed = [one for one in things if one.part.box in of_parts]
        of_things = self._things.update([one for one in things if one not in missed], parts + missed, moment)
        for part, _ in missed:
            of_parts[part.box].add(part.model_copy(update={"id": of_parts[part.box].latest.id}))
        for box in of_parts.keys() & of_things.keys():  # The thing has turned out to be this part.
            of_things[box].hand_over(of_parts[box])
        return self._parts.verdicts() + [
            one.model_copy(update={"id": next(self._ids)}) for one in self._things.verdicts()
        ]

    def _unrecognised(self, picture: Picture, moment: float, found: list[PartVerdict]) -> list[PartVerdict]:
        if self._background is None or self._background.size != picture.size:
            self._background = Background(picture, self._box)
        passages = [*self._parts.by_id.values(), *self._things.by_id.values()]
        travellers = [passage.latest.box for passage in passages if passage.travelled]
        failed = dict(refusal(None, NOT_RECOGNISED).verdict)
        return [
            PartVerdict(**failed, box=box, whole=in_view(box, self._background.region))
            for box in self._background.things(picture, moment, [part.box for part in found], travellers)
        ]


def _sighting(part: PartVerdict, least_length: int = 0) -> _Sighting:
    x, y, width, height = part.box
    box, centre = part.box._replace(width=max(width, least_length)), (x + width / 2, y + height / 2)
    return _Sighting(part, DetectedObject.model_construct(label=_ANY_PART, score=1, box=box, center=centre, angle=None))
