"""From detected objects to picks, best first, and the reason for each part that has none."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeGuard

import numpy as np
import scipy

from robosight.camera.picture import Depth, Picture
from robosight.models.geometry.view import CameraView
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import rounded, widened
from robosight.models.picking.from_depth import parts_from_depth
from robosight.models.picking.from_heights import parts_from_heights
from robosight.models.picking.grippers import Aim, Grasp, reach_of, with_fingers, with_suction
from robosight.models.picking.grips import Grip
from robosight.models.picking.holes import without_holes
from robosight.models.picking.part import Part, Unpickable
from robosight.models.picking.relief import Relief
from robosight.models.picking.splitting import split
from robosight.models.picking.table import LevelFrame, known_up
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject, Point
from robosight.schemas.answering.picking import Pick, PickOptions, Reason, Skipped
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.parts import PartSettings

_EDGE = 2
"""An outline within so many pixels of the picture's edge may go on beyond it."""
_AS_HIGH = 0.01
_SLANT = 1.3
"""How much larger a length may look than it would in the picture's middle."""
_BY_PROGRESS: tuple[Reason, ...] = (
    "no_heading",
    "no_depth",
    "no_flat_spot",
    "too_wide",
    "crowded",
    "cut_off",
    "outside_area",
)
"""Of the ways to take a part, the one that failed last gives the reason."""


@dataclass(frozen=True)
class Planner:
    """One request."""

    picture: Picture
    view: CameraView
    options: PickOptions
    parts: Mapping[str, PartSettings]
    grips: Mapping[str, Grip]
    classify: Callable[[Picture], Answer]

    def plan(self, objects: Sequence[DetectedObject], depth: Depth | None) -> dict[str, Any]:
        """Give the fields of `Picks`. With no depth, the view must know its table."""
        ranked: list[tuple[tuple[float, ...], Pick]] = []
        skipped: list[Skipped] = []
        if any(self._wanted(found) for found in objects):
            frame, parts = self._placed(objects, depth)
            # Depth shows what stands beyond the searched box. With none, nothing does.
            known = self._searched if depth is None else Rectangle(0, 0, *self.picture.size)
            for part in parts:
                found = part.found
                about: dict[str, Any] = {"label": found.label, "score": found.score, "box": found.box}
                if isinstance(grasp := self._grasp(frame, part, known), str):
                    skipped.append(Skipped(reason=grasp, **about))
                else:
                    # What stands highest is least in the way of others, and nothing lies on it.
                    rank = round(grasp.position[2] / _AS_HIGH), grasp.room, found.score
                    ranked.append((rank, Pick(**about, **self._posed(frame, grasp, found))))
        picks = [pick for _, pick in sorted(ranked, key=lambda pair: pair[0], reverse=True)]
        left_out = dict(Counter(one.reason for one in skipped))
        return {"frame_id": self.view.frame_id, "picks": picks, "skipped": skipped, "left_out": left_out}

    def surroundings(self, depth: Depth | None, label: str, box: Floats) -> Floats | None:
        """Give the (4,) box in which a thing may be in the way of a part's pick. None if the part is not wanted."""
        if self.options.label not in (None, label):
            return None
        if depth is None:
            assert self.view.table is not None
            distance = self.view.table.offset - (self._height_of(label) or 0)  # No ray to it is shorter.
        else:
            size = depth.shape[1], len(depth)
            x, y, width, height = rounded(box * size[0] / self.picture.size[0], size)
            some = depth[y : y + height : height // 32 + 1, x : x + width : width // 32 + 1]
            known = some[some > 0]
            distance = float(np.percentile(known, 10)) / 1000 if len(known) else 0
        focal = max(self.view.lens.fx, self.view.lens.fy)
        return widened(box, _SLANT * focal * reach_of(self.options) / max(distance, 0.01))

    @property
    def _searched(self) -> Rectangle:
        return self.picture.inside(self.options.box) if self.options.box else Rectangle(0, 0, *self.picture.size)

    def _wanted(self, found: DetectedObject) -> bool:
        return found.label is not None and self.options.label in (None, found.label)

    def _placed(
        self, objects: Sequence[DetectedObject], depth: Depth | None
    ) -> tuple[LevelFrame, Iterable[Part | Unpickable]]:
        tallest = self.options.unknown_height
        if depth is not None:
            relief = Relief(self.view, depth, self.picture.size, objects)
            splitter = partial(split, self.picture, relief, self.classify)
            return relief.frame, parts_from_depth(relief, self._wanted, splitter, reach_of(self.options), tallest)
        assert self.view.table is not None
        frame = LevelFrame.on(self.view, *self.view.table)
        parts = parts_from_heights(frame, objects, self._wanted, self._height_of, tallest)
        solid = partial(without_holes, self.picture, frame, margin=self.options.margin)
        return frame, (solid(part) if self._needs_a_seat(part) else part for part in parts)

    def _needs_a_seat(self, part: Part | Unpickable) -> TypeGuard[Part]:
        """Tell whether a place for a cup must be found on it. A taught one is believed."""
        return isinstance(part, Part) and self.options.gripper == "suction" and part.found.label not in self.grips

    def _height_of(self, label: str) -> float | None:
        taught = self.parts[label].height if label in self.parts else None
        return self.options.part_height if taught is None else taught

    def _grasp(self, frame: LevelFrame, part: Part | Unpickable, known: Rectangle) -> Grasp | Reason:
        if not _within(np.array(part.found.outline), self._searched, _EDGE):
            return "cut_off"
        if isinstance(part, Unpickable):
            return part.reason
        grip = self.grips.get(part.found.label or "")
        aims = [_aim(frame, part, *way) for way in grip.on(part.found)] if grip else []
        if grip and not aims:
            return "no_heading"
        reasons: list[Reason] = []
        for grasp in (with_fingers if self.options.gripper == "fingers" else with_suction)(part, aims, self.options):
            outcome = grasp if isinstance(grasp, str) else self._unreachable(frame, grasp, known) or grasp
            if not isinstance(outcome, str):
                return outcome
            reasons.append(outcome)
        return max(reasons, key=_BY_PROGRESS.index)

    def _unreachable(self, frame: LevelFrame, grasp: Grasp, known: Rectangle) -> Reason | None:
        if not _within(frame.pixels(np.concatenate(grasp.contacts), grasp.position[2]), known, 0):
            return "cut_off"  # Nothing is known of what lies there.
        (x, y, _), area = self._answered(frame, grasp.position), self.options.area
        return (
            "outside_area" if area and not (area.x_min <= x <= area.x_max and area.y_min <= y <= area.y_max) else None
        )

    def _answered(self, frame: LevelFrame, position: Floats) -> Floats:
        return np.asarray((self.view.pose @ np.r_[frame.optical(position), 1])[:3])

    def _posed(self, frame: LevelFrame, grasp: Grasp, found: DetectedObject) -> dict[str, Any]:
        to_answer, grip = self.view.pose[:3, :3], self.grips.get(found.label or "")
        up = known_up(self.view)  # Truer than a plane through noisy depth.
        z = to_answer @ -(frame.from_camera[2, :3] if up is None else up)
        y = to_answer @ (
            np.array([math.cos(grasp.direction), math.sin(grasp.direction), 0]) @ frame.from_camera[:3, :3]
        )
        x = np.cross(y, z)
        # Half a turn is the same grip, unless a taught one says which way round the part is to be held.
        if x[0] < 0 and not (grip and grip.follows == "heading" and grip.direction is not None):
            x = -x
        x /= np.linalg.norm(x)
        turn = scipy.spatial.transform.Rotation.from_matrix(np.c_[x, np.cross(z, x), z])
        height = float(grasp.position[2])
        return {
            "position": self._answered(frame, grasp.position).round(5).tolist(),
            "orientation": turn.as_quat(canonical=True).round(6).tolist(),
            "opening": grasp.opening and round(grasp.opening, 5),
            "height": round(height, 5),
            "pixel": frame.pixels(grasp.position[None, :2], height)[0].round(1).tolist(),
            "contacts": [frame.pixels(contact, height).round(1).tolist() for contact in grasp.contacts],
        }


def _aim(frame: LevelFrame, part: Part, pixel: Point, degrees: float | None) -> Aim:
    """Carry a taught grip from the picture onto the part, at the height that the part has there."""
    some = part.surface[:: len(part.surface) // 2000 + 1]
    gaps = np.linalg.norm(frame.view.project(frame.optical(some)) - pixel, axis=1)
    turn = math.radians(degrees or 0)
    pixels = np.array([pixel, (pixel[0] + math.cos(turn), pixel[1] - math.sin(turn))])
    place, ahead = frame.at_height(pixels, float(np.median(some[np.argsort(gaps)[:9], 2])))
    return Aim(place, None if degrees is None else math.atan2(*(ahead - place)[::-1]))


def _within(pixels: Floats, box: Rectangle, margin: float) -> bool:
    corner = np.array(box[:2])
    return bool(((pixels >= corner + margin) & (pixels <= corner + box[2:] - margin)).all())
