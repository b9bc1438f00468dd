"""From one answer for each frame to one change for each object."""

from dataclasses import dataclass
from typing import Literal

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject

PATIENCE_S = 0.5
"""How long an object is still held to be there when the answers neither show it nor agree on anything else."""
_ABOVE_EMPTY = 0.1
"""By how much a part in doubt must outscore the empty place, where that is `uncertain` too."""


@dataclass(frozen=True)
class Change:
    """What an event tells, before it has a time and a number."""

    type: Literal["appeared", "changed", "gone"]
    label: str | None
    """None for an object that was not taught."""
    previous: str | None = None
    score: float | None = None
    object: DetectedObject | None = None


class Run:
    """How many frames in a row have said the same, and since when."""

    def __init__(self) -> None:
        self._said: object = None
        self.length = 0
        self.since = 0.0

    def add(self, said: object, moment: float) -> None:
        if self.length == 0 or said != self._said:
            self._said, self.length, self.since = said, 0, moment
        self.length += 1


class Debouncer:
    """Holds a label until `frames` answers in a row agree on another, or on none."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._same = Run()
        self._absent = Run()
        self.label: str | None = None
        self._emptiest: Answer | None = None
        """The lowest answer of this version while nothing was held, which is taken for the empty place's."""

    def update(self, answer: Answer, moment: float) -> list[Change]:
        held, seen = self.label, answer.label
        # However long a part stays in doubt, it is one part, and not a row of them.
        doubted = answer.status == "uncertain" and held in [one.label for one in answer.candidates[:2]]
        doubted = self._differs_from_empty(answer) and doubted
        self._same.add((seen, doubted), moment)
        self._absent.add(seen != held and not doubted, moment)
        if seen == held or doubted:
            return []
        if seen is not None and self._same.length >= self._frames:
            self.label, self._absent = seen, Run()
            return [Change("changed" if held else "appeared", seen, held, answer.score)]
        empty = seen is None and self._same.length >= self._frames
        expired = self._absent.length >= self._frames and moment - self._absent.since >= PATIENCE_S
        if held is None or not (empty or expired):
            return []
        self.label = None
        return [Change("gone", held)]

    def _differs_from_empty(self, answer: Answer) -> bool:
        """Note an answer, and tell it from an empty place that reads as a part in doubt, and would hold it for ever."""
        empty = self._emptiest if self._emptiest and self._emptiest.version == answer.version else None
        if self.label is None and answer.label is None and (empty is None or answer.score < empty.score):
            self._emptiest = empty = answer
        return empty is None or empty.status != "uncertain" or answer.score > empty.score + _ABOVE_EMPTY
