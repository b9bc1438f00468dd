"""A taught grip, kept in its part's own frame so that it follows the part as it moves and turns."""

import cmath
import math
from collections.abc import Callable, Mapping
from typing import Literal

from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example, Scene
from robosight.schemas.answering.detection import DetectedObject, Point
from robosight.schemas.base import Strict
from robosight.schemas.trainings.parts import PartSettings, TaughtGrip

_ALIKE_EVERY = {"heading": 360, "angle": 180, "nothing": 30}
"""Degrees."""


class Grip(Strict):
    """As the part lies when it is turned by 0, with x to the right and y up."""

    offset: Point
    """From its centre, as a share of its length."""
    direction: float | None
    """Degrees."""
    follows: Literal["heading", "angle", "nothing"]
    """What tells how the part is turned. Without a heading both ends are alike, and without an angle many turns."""

    def on(self, found: DetectedObject) -> list[tuple[Point, float | None]]:
        """Give the pixel and direction of each way in which the grip fits an object. None, if its turn is unknown."""
        known = {"heading": found.heading, "angle": found.angle, "nothing": 0}[self.follows]
        turns = [] if known is None else [known + more for more in range(0, 360, _ALIKE_EVERY[self.follows])]
        offsets = [complex(*self.offset) * cmath.rect(found.length or 0, math.radians(turn)) for turn in turns]
        return [
            (
                (found.center[0] + offset.real, found.center[1] - offset.imag),
                None if self.direction is None else self.direction + turn,
            )
            for offset, turn in zip(offsets, turns, strict=True)
        ]


def fit_grips(
    parts: Mapping[str, PartSettings], dataset: Dataset, detect: Callable[[Picture], list[DetectedObject]]
) -> dict[str, Grip]:
    """Find each marked part with the new version, whose headings may count from another picture than the last one's."""
    grips, taught = {}, dataset.labels
    for label, part in parts.items():
        if part.grip and label in taught:
            picture = _example(label, part.grip, dataset).load()
            if not isinstance(picture, Picture):
                raise _refusal(label, "a grip is marked on a picture, and this model was taught vectors")
            grips[label] = _grip(label, part.grip, detect(picture))
    return grips


def _example(label: str, grip: TaughtGrip, dataset: Dataset) -> Example | Scene:
    showing: list[Example | Scene] = [one for one in dataset.examples if one.label == label]
    showing += [scene for scene in dataset.scenes if any(one.label == label for one in scene.objects)]
    named = {one.digest: one for one in showing if grip.picture in (one.name, one.digest)}
    if len(named) != 1:
        raise _refusal(
            label, f'{len(named) or "none"} of its examples and scenes are called "{grip.picture}". Mark the grip again'
        )
    return named.popitem()[1]


def _grip(label: str, grip: TaughtGrip, objects: list[DetectedObject]) -> Grip:
    x, y = grip.at
    for found in objects:
        if (
            found.label == label
            and 0 <= x - found.box.x <= found.box.width
            and 0 <= y - found.box.y <= found.box.height
        ):
            known: list[tuple[Literal["heading", "angle", "nothing"], float | None]] = [
                ("heading", found.heading),
                ("angle", found.angle),
                ("nothing", 0),
            ]
            follows, turn = next((name, turn) for name, turn in known if turn is not None)
            offset = complex(x - found.center[0], found.center[1] - y) / cmath.rect(
                found.length or 1, math.radians(turn)
            )
            direction = None if grip.direction is None else grip.direction - turn
            return Grip(offset=(offset.real, offset.imag), direction=direction, follows=follows)
    raise _refusal(label, f"no such part is found at {x:g}, {y:g} in that picture. Mark a point on the part")


def _refusal(label: str, cause: str) -> BadInput:
    return BadInput(f'The setting parts."{label}" cannot be used: {cause}. Or set it to null.', code="bad_settings")
