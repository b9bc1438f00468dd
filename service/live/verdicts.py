"""From an inspection of each frame to one verdict for each part that goes by."""

from collections.abc import Iterator

from robosight.schemas.detection import DetectedObject
from robosight.schemas.inspection import Inspection, PartVerdict
from robosight.service.live.tracking import Tracker

_ANY_PART = "part"
"""Parts are followed whatever they are read as, since a bad one may be recognised in some frames only."""


class Verdicts:
    """A part's verdict is the middle one of its first `frames` whole sightings, or of those it had when it left."""

    def __init__(self, frames: int, ids: Iterator[int]) -> None:
        self._frames = frames
        self._tracker = Tracker(min(frames, 2), ids)
        self._sightings: dict[int | None, list[PartVerdict]] = {}
        self._told: set[int | None] = set()

    def update(self, inspection: Inspection, moment: float) -> list[PartVerdict]:
        """Take one frame's parts, and give the verdicts that they settle."""
        parts = inspection.parts or []
        tracked, changes = self._tracker.update([*map(_as_object, parts)], moment)
        settled = []
        for part, found in zip(parts, tracked, strict=True):
            if found.id not in self._told:
                earlier = [one for one in self._sightings.get(found.id, ()) if one.whole]
                latest = part.model_copy(update={"id": found.id})
                self._sightings[found.id] = [*earlier, latest] if part.whole or not earlier else earlier
                if part.whole and len(earlier) + 1 >= self._frames:
                    self._told.add(found.id)
                    settled.append(_middle(self._sightings.pop(found.id)))
        gone = [change.object.id for change in changes if change.type == "gone" and change.object]
        settled += [_middle(self._sightings[number]) for number in gone if number in self._sightings]
        followed = self._tracker.followed
        self._told &= followed
        self._sightings = {number: seen for number, seen in self._sightings.items() if number in followed}
        return settled


def _as_object(part: PartVerdict) -> DetectedObject:
    x, y, width, height = part.box
    centre = (x + width / 2, y + height / 2)
    return DetectedObject.model_construct(label=_ANY_PART, score=1, box=part.box, center=centre, angle=None)


def _middle(sightings: list[PartVerdict]) -> PartVerdict:
    """Of an even number, the worse of the two in the middle."""
    return sorted(sightings, key=lambda one: one.anomaly)[len(sightings) // 2]
