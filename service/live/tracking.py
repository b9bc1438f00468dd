"""Following detected objects from frame to frame, so that each has one id and makes one event."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from robosight.schemas.answering.detection import DetectedObject
from robosight.service.live.debounce import PATIENCE_S, Change, Run

_REACH = 0.8
"""How far from where it was expected an object may be found, in its own lengths."""
_FIRST_REACH = 2.0
"""The same, while its speed is not yet known."""
_RELABEL_REACH = 0.3
"""The same, if it is now read as something else."""


class _Track:
    def __init__(self, number: int, found: DetectedObject, moment: float) -> None:
        self.id = number
        self.latest = found
        self.seen = moment
        self.velocity: np.ndarray | None = None
        self.misses = 0
        self.labels = Run()
        self.announced: DetectedObject | None = None

    def guesses(self, moment: float, flow: np.ndarray) -> list[np.ndarray]:
        """Give where it is if it has moved on, and where it is if it has stopped."""
        centre = np.array(self.latest.center)
        moved = centre + (flow if self.velocity is None else self.velocity) * (moment - self.seen)
        # A belt may stop dead. But the place where a moving part was lost is soon taken by the next one.
        return [moved, moved if self.misses and self.velocity is not None else centre]

    def move(self, found: DetectedObject, moment: float, *, sure: bool = True) -> None:
        if moment > self.seen:
            # Frames that come in a burst would turn a pixel of jitter into a great speed.
            velocity = np.subtract(found.center, self.latest.center) / max(moment - self.seen, 0.02)
            self.velocity = velocity if self.velocity is None else (self.velocity + velocity) / 2
        self.latest = found.model_copy(update={"id": self.id, "label": (found if sure else self.latest).label})
        self.seen, self.misses = moment, 0
        if sure:
            self.labels.add(found.label, moment)


class Tracker:
    """An object appears once `frames` sightings agree, and is gone when missed as often and for a while."""

    def __init__(self, frames: int = 3, ids: Iterator[int] | None = None) -> None:
        self._frames = frames
        self._ids = ids or itertools.count(1)
        self._tracks: list[_Track] = []
        self._flow = np.zeros(2)

    @property
    def objects(self) -> list[DetectedObject]:
        """Those that have appeared and are not gone, where they were last seen."""
        return [track.announced for track in self._tracks if track.announced]

    @property
    def followed(self) -> set[int | None]:
        """The ids that may yet be seen again."""
        return {track.id for track in self._tracks}

    def update(
        self, found: Sequence[DetectedObject], moment: float, uncertain: Sequence[DetectedObject] = ()
    ) -> tuple[list[DetectedObject], list[Change]]:
        """Take one frame's objects. Give them back with their ids, and the changes that they settle.

        An `uncertain` sighting never makes an object appear, but keeps one that has from being gone.
        """
        pairs = self._pair(found, self._tracks, moment)
        missed = [track for track in self._tracks if track.announced and track not in pairs.values()]
        doubted = self._pair(uncertain, missed, moment)
        for track in self._tracks:
            track.misses += 1
        for index, track in doubted.items():
            track.move(uncertain[index], moment, sure=False)
        for index, each in enumerate(found):
            if index not in pairs:
                pairs[index] = _Track(next(self._ids), each, moment)
                self._tracks.append(pairs[index])
            pairs[index].move(each, moment)
        changes = self._drop_lost(moment)
        changes += filter(None, map(self._announce, [*pairs.values(), *doubted.values()]))
        return [pairs[index].latest for index in range(len(found))], changes

    def _pair(self, found: Sequence[DetectedObject], tracks: Sequence[_Track], moment: float) -> dict[int, _Track]:
        """Pair objects with tracks, nearest first, and those of the same label before any others."""
        if not found or not tracks:
            return {}
        # What is new most likely moves as the rest does.
        if known := [track.velocity for track in self._tracks if track.announced and track.velocity is not None]:
            self._flow = np.median(known, axis=0)
        centres = np.array([each.center for each in found])[:, None] @ (1, 1j)
        moved, stopped = np.array([track.guesses(moment, self._flow) for track in tracks]).transpose(1, 0, 2) @ (1, 1j)
        # A belt that moves in jerks leaves a part anywhere between the two.
        way = moved - stopped
        slowed = stopped + way * np.clip(((centres - stopped) * way.conj()).real / (np.abs(way) ** 2 + 1e-9), 0, 1)
        lengths = np.array([max(track.latest.box[2:]) for track in tracks])
        distance = np.minimum(np.abs(centres - moved) / lengths, np.abs(centres - slowed) / lengths + _REACH * 0.75)
        same = np.array([[each.label == track.latest.label for track in tracks] for each in found])
        far = [_FIRST_REACH + track.misses if track.velocity is None else _REACH for track in tracks]
        reach = np.where(same, far, _RELABEL_REACH)
        near = np.nonzero(distance <= reach)
        # A track that has not yet appeared may be a false sighting, and must not take a real one's object.
        cost = distance + _FIRST_REACH * ~same + [0 if track.announced else _RELABEL_REACH for track in tracks]
        pairs: dict[int, _Track] = {}
        taken = set()
        for index, column in np.transpose(near)[np.argsort(cost[near], kind="stable")].tolist():
            if index not in pairs and column not in taken:
                pairs[index] = tracks[column]
                taken.add(column)
        return pairs

    def _drop_lost(self, moment: float) -> list[Change]:
        def lost(track: _Track) -> bool:
            return track.misses >= self._frames and (not track.announced or moment - track.seen >= PATIENCE_S)

        gone = [track.announced for track in self._tracks if lost(track) and track.announced]
        self._tracks = [track for track in self._tracks if not lost(track)]
        return [Change("gone", each.label, object=each) for each in gone]

    def _announce(self, track: _Track) -> Change | None:
        now, before = track.latest, track.announced
        if before and before.label == now.label:
            track.announced = now
        elif track.labels.length >= self._frames:
            track.announced = now
            return Change(
                "changed" if before else "appeared", now.label, before.label if before else None, now.score, now
            )
        return None
