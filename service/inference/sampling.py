"""Measuring a few of the answered frames, for the owner's watch on drift."""

import math
import time
from collections.abc import Callable
from typing import cast

from robosight.camera.appearance import appearance
from robosight.camera.picture import Picture
from robosight.schemas.answering.answers import Answer, Status
from robosight.schemas.answering.detection import Detections
from robosight.schemas.base import Rectangle, Reply
from robosight.schemas.live.drift import Appearance

_SECONDS_APART = 0.5


class FrameSample(Reply):
    """One answered frame, in a few numbers."""

    model: str
    camera: str | None
    version: int
    status: Status
    label: str | None
    appearance: Appearance
    layout: list[int]


class DriftSampler:
    """Takes two frames a second at most from each model and camera, which costs under a thousandth of a core."""

    report: Callable[[FrameSample], None]
    """Returns at once. It is called on the event loop."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str | None], float] = {}

    def due(self, result: Answer | Detections) -> bool:
        """Tell whether to sample this frame, and if so count it as sampled."""
        key, now = (result.model, result.frame.camera if result.frame else None), time.monotonic()
        if due := now - self._last.get(key, -math.inf) >= _SECONDS_APART:
            self._last[key] = now
        return due


def sample_of(picture: Picture, box: Rectangle | None, result: Answer | Detections) -> FrameSample:
    """Measure a frame, or the region of it that was asked about."""
    figures, layout = appearance(picture, box)
    answer = result if isinstance(result, Answer) else None
    return FrameSample(
        model=result.model,
        camera=result.frame.camera if result.frame else None,
        version=result.version,
        status=answer.status if answer else "match" if cast("Detections", result).objects else "unknown",
        label=answer.label if answer else None,
        appearance=figures,
        layout=layout.tolist(),
    )
