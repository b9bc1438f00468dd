"""Noticing that a camera's light or focus is no longer what it was when the model was taught.

A frame may be dark because of what it shows, or because nothing is there. So it counts as evidence only against a
picture of the same thing: the taught pictures of the label that it was given, or an earlier frame of the same scene.
"""

import asyncio
from collections import Counter, deque
from contextlib import suppress
from typing import get_args

import httpx
import numpy as np

from robosight.camera.appearance import typical
from robosight.errors import RobosightError
from robosight.schemas.answering.answers import Status
from robosight.schemas.live.drift import Appearance, Change, Drift, TaughtAppearance
from robosight.service.inference.sampling import FrameSample
from robosight.service.store import Store

_RECENT = 120
_EVIDENCE = 30
_LEAST_EVIDENCE = 12
_RAISED, _CLEARED = 0.6, 0.2
"""The shares of the evidence above which an alarm begins, and below which it ends."""
_SCENES = 128
_SAME_LAYOUT = 0.97
_FLAT_LEVELS = 1.5
_FACTOR = 0.65
"""A figure has changed when it is under this share of what it was, or the other way round."""
_SLIGHTLY = 0.9


class DriftTracker:
    """The recent frames of one camera under one version."""

    def __init__(self, taught: TaughtAppearance | None) -> None:
        self._taught = taught
        self._recent: deque[FrameSample] = deque(maxlen=_RECENT)
        self._evidence: deque[set[Change]] = deque(maxlen=_EVIDENCE)
        self._scenes: deque[tuple[np.ndarray, Appearance]] = deque(maxlen=_SCENES)
        self.changes: list[Change] = []

    def add(self, sample: FrameSample) -> None:
        self._recent.append(sample)
        now, earlier = sample.appearance, self._same_scene(sample)
        own = self._taught.labels.get(sample.label or "") if self._taught else None
        if not (own or earlier):
            return
        found = _changes(now, *own, _FACTOR) if own else set()
        if earlier:
            # The earlier frame may have been the odd one, so the change must also lead away from what was taught.
            usual = typical(own) if own else self._taught or earlier
            found |= _changes(now, earlier, earlier, _FACTOR) & _changes(now, usual, usual, _SLIGHTLY)
        self._evidence.append(found)
        if len(self._evidence) >= _LEAST_EVIDENCE:
            self.changes = [change for change in get_args(Change) if self._holds(change)]

    def state(self) -> Drift:
        last, count = self._recent[-1], len(self._recent)
        statuses = Counter(sample.status for sample in self._recent)
        when = "when taught" if self._taught else "it was"
        return Drift(
            model=last.model,
            camera=last.camera,
            version=last.version,
            frames=count,
            **{status: round(statuses[status] / count, 3) for status in get_args(Status)},
            recent=typical([sample.appearance for sample in self._recent][-_EVIDENCE:]),
            taught=Appearance(**dict(self._taught)) if self._taught else None,
            changes=self.changes,
            detail=f"{' and '.join(self.changes)} than {when}" if self.changes else "no drift is seen",
        )

    def _holds(self, change: Change) -> bool:
        share = sum(change in found for found in self._evidence) / len(self._evidence)
        return share > (_CLEARED if change in self.changes else _RAISED)

    def _same_scene(self, sample: FrameSample) -> Appearance | None:
        """Give how the scene looked when it was first seen, if it has been. A plain frame has no scene to know."""
        layout = np.array(sample.layout, np.float32)
        if (spread := layout.std()) < _FLAT_LEVELS:
            return None
        layout = (layout - layout.mean()) / spread
        found = next((first for known, first in self._scenes if known @ layout > _SAME_LAYOUT * len(layout)), None)
        if found is None:
            self._scenes.append((layout, sample.appearance))
        return found


def _changes(now: Appearance, least: Appearance, most: Appearance, factor: float) -> set[Change]:
    tests: dict[Change, bool] = {
        "darker": now.brightness < factor * least.brightness,
        "brighter": factor * now.brightness > most.brightness,
        "blurrier": now.sharpness < factor * least.sharpness,
    }
    return {change for change, holds in tests.items() if holds}


class DriftMonitor:
    """The owner's trackers, one for each model and camera. Samples are added on the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._trackers: dict[tuple[str, str | None], tuple[str, DriftTracker]] = {}
        """Each with the file of its version."""

    def add(self, sample: FrameSample) -> None:
        """Take a sample from the active version. A new version starts afresh."""
        with suppress(RobosightError):  # The model may be gone. The request has been answered, in any case.
            model, key = self._store.models.row(sample.model), (sample.model, sample.camera)
            if model["active"] != sample.version:
                return
            if key not in self._trackers or self._trackers[key][0] != model["file"]:
                taught = self._store.versions.get(sample.model, sample.version).report.appearance
                self._trackers[key] = model["file"], DriftTracker(taught)
            self._trackers[key][1].add(sample)

    def tracker(self, model: str, camera: str) -> DriftTracker | None:
        return self._trackers[model, camera][1] if (model, camera) in self._trackers else None

    def states(self, model: str | None = None) -> list[Drift]:
        """Give one model's, or all. Those of a version that no longer answers are left out."""
        active = {one.model: one.version for one in self._store.models.active_versions()}
        states = [tracker.state() for (name, _), (_, tracker) in list(self._trackers.items()) if model in (None, name)]
        return [state for state in states if active.get(state.model) == state.version]


class RemoteDrift:
    """The monitor as a worker process sees it."""

    def __init__(self, owner: httpx.AsyncClient) -> None:
        self._owner = owner
        self._sending: set[asyncio.Task[None]] = set()

    def report(self, sample: FrameSample) -> None:
        self._sending.add(task := asyncio.create_task(self._send(sample)))
        task.add_done_callback(self._sending.discard)

    async def _send(self, sample: FrameSample) -> None:
        with suppress(httpx.HTTPError, RuntimeError):  # The owner, or this worker's client, is closing.
            await self._owner.post("/v1/drift", content=sample.model_dump_json())
