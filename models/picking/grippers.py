"""Where two fingers or a suction cup can take a part, clear of all else."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from robosight.models.maths.arrays import Floats
from robosight.models.picking.part import Part, top_of
from robosight.schemas.answering.picking import PickOptions, Reason

_STRAY_POINTS = 3
"""So many may be in a finger's way, and be the sensor's noise."""
_AS_NARROW = 1.07
_ENOUGH_ROOM = 0.02
_LEAST_REACH = 0.1
_CUP_SEALED = 0.7
_CUP_ROUGHNESS = 0.0006
_CUP_TILT = math.tan(math.radians(20))
_CUP_PLACES = 150
_CUP_GAP = (math.radians(20), math.radians(65))
"""The widest stretch of the rim that may have no point: of an outline's, and of a sensor's, which has holes."""


class Aim(NamedTuple):
    """A place to try, in the level frame."""

    place: Floats
    direction: float | None
    """Radians, in which the fingers close. None for across the narrow side."""


class Grasp(NamedTuple):
    """A safe way to take a part, in the level frame."""

    position: Floats
    direction: float
    opening: float | None
    contacts: list[Floats]
    """(corners, 2) each."""
    room: float
    """To the nearest obstacle."""


def reach_of(options: PickOptions) -> float:
    """Give how far beyond a part something may stand, and still be in the gripper's way."""
    body = math.hypot(options.body, options.body_width or 0) / 2
    fingers = math.hypot(options.finger_width / 2, options.finger_thickness + options.margin)
    return max(_LEAST_REACH, max(body, fingers, options.cup / 2) + options.margin + _ENOUGH_ROOM)


def with_fingers(part: Part, aims: Sequence[Aim], options: PickOptions) -> Iterator[Grasp | Reason]:
    """Try each aim, and for a round or square part each direction in which it is as narrow."""
    narrow = part.narrow_side()
    turns = [narrow + math.radians(degrees) for degrees in (0, 90, 60, 120, 45, 135, 30, 150, 15, 75, 105, 165)]
    widths = np.ptp(_unit(np.array(turns)) @ part.footprint.T, axis=1)
    # A direction between two sides would pinch a part by its corners.
    directions = [turn for turn, width in zip(turns, widths, strict=True) if width <= _AS_NARROW * widths[0]]
    for aim in aims or [Aim(part.centre(), None)]:
        for direction in directions if aim.direction is None else [aim.direction]:
            yield _pinch(part, aim.place, direction, options)


def _pinch(part: Part, place: Floats, direction: float, options: PickOptions) -> Grasp | Reason:
    reach = options.finger_width / 2 + options.margin
    outline = _turned(part.footprint - place, direction)
    across = outline[np.abs(outline[:, 0]) <= max(reach, part.spacing), 1]
    between = part.surface[np.abs(_turned(part.surface[:, :2] - place, direction)[:, 0]) <= max(reach, part.spacing)]
    if len(between) <= _STRAY_POINTS or not len(across):
        return "no_depth"
    # Fingers close alike from both sides, so off the middle they would push the part.
    place = place + (across.min() + across.max()) / 2 * _unit(direction)
    opening = float(np.ptp(across)) + part.slack + 2 * options.margin
    if options.stroke and opening > options.stroke:
        return "too_wide"
    top, outer = top_of(between[:, 2], part.noise), opening / 2 + options.finger_thickness
    tips = top - options.grip_depth
    standing = np.abs(_turned(part.others.compress(part.others[:, 2] > tips, axis=0)[:, :2] - place, direction))
    room = _room(np.maximum(standing[:, 0] - reach, standing[:, 1] - outer - options.margin))
    if room <= 0 or _blocks_body(part, place, direction, max(tips, 0), options):
        return "crowded"
    corners = np.array([(-1, 0), (1, 0), (1, 1), (-1, 1)]) * (options.finger_width / 2, options.finger_thickness)
    axes = np.array([_unit(direction - math.pi / 2), _unit(direction)])
    contacts = [place + side * (corners + np.array([0, opening / 2])) @ axes for side in (1, -1)]
    return Grasp(np.r_[place, top], direction, opening, contacts, room)


def with_suction(part: Part, aims: Sequence[Aim], options: PickOptions) -> Iterator[Grasp | Reason]:
    """Try each aim, or else places from the centre outwards. The cup must seal on measured, level surface."""
    radius, tree = max(options.cup / 2, 1.5 * part.spacing), scipy.spatial.KDTree(part.surface[:, :2])
    narrow = part.narrow_side()
    for aim in aims or [Aim(place, None) for place in _outwards(part, radius)]:
        under = part.surface[tree.query_ball_point(aim.place, radius)] - np.r_[aim.place, 0]
        if (top := _seat(under, radius, part)) is None:
            yield "no_flat_spot"
            continue
        direction = narrow if aim.direction is None else aim.direction
        standing = part.others[part.others[:, 2] > top + 2 * part.noise, :2]
        room = _room(np.linalg.norm(standing - aim.place, axis=1) - radius - options.margin)
        if room <= 0 or _blocks_body(part, aim.place, direction, top, options):
            yield "crowded"
            continue
        rim = aim.place + options.cup / 2 * _unit(np.linspace(0, 2 * np.pi, 16, endpoint=False))
        yield Grasp(np.r_[aim.place, top], direction, None, [rim], room)


def _outwards(part: Part, radius: float) -> Floats:
    centre, step = part.centre(), max(radius / 2, float(np.ptp(part.footprint, axis=0).max()) / 16)
    cells = np.unique(np.r_[np.zeros((1, 2)), np.rint((part.surface[:, :2] - centre) / step)], axis=0)
    return np.asarray(centre + step * cells[np.argsort(np.linalg.norm(cells, axis=1), kind="stable")[:_CUP_PLACES]])


def _seat(under: Floats, radius: float, part: Part) -> float | None:
    """Give the height of the plane through the points under a cup, if they are all round its rim and on one plane."""
    rim = under[np.linalg.norm(under[:, :2], axis=1) > radius - max(1.5 * part.spacing, radius / 6)]
    if not len(rim) or len(under) < _CUP_SEALED * 0.5 * np.pi * (radius / part.spacing) ** 2:
        return None
    turns = np.sort(np.arctan2(rim[:, 1], rim[:, 0]))
    if np.diff(turns, append=turns[0] + 2 * np.pi).max() > max(2 * part.spacing / radius, _CUP_GAP[part.noise > 0]):
        return None
    if np.linalg.norm(under[:, :2], axis=1).min() > max(radius / 2, 1.5 * part.spacing):
        return None
    plane, squares, *_ = np.linalg.lstsq(np.c_[under[:, :2], np.ones(len(under))], under[:, 2])
    smooth = np.sqrt(squares.sum() / len(under)) <= _CUP_ROUGHNESS + part.noise
    return float(plane[2]) if smooth and np.hypot(*plane[:2]) <= _CUP_TILT else None


def _room(gaps: Floats) -> float:
    return (
        min(float(np.partition(gaps, _STRAY_POINTS)[_STRAY_POINTS]), _ENOUGH_ROOM)
        if len(gaps) > _STRAY_POINTS
        else _ENOUGH_ROOM
    )


def _blocks_body(part: Part, place: Floats, direction: float, tips: float, options: PickOptions) -> bool:
    """The body is a disc, or a rectangle if it has a width of its own."""
    points = np.concatenate([some[some[:, 2] > tips + options.stickout, :2] for some in (part.others, part.surface)])
    high = np.abs(_turned(points - place, direction))
    if options.body_width is None:
        return _room(np.linalg.norm(high, axis=1) - options.body / 2 - options.margin) <= 0
    return _room((high - np.array([options.body_width, options.body]) / 2).max(axis=1) - options.margin) <= 0


def _unit(radians: float | Floats) -> Floats:
    return np.stack([np.cos(radians), np.sin(radians)], axis=-1)


def _turned(places: Floats, direction: float) -> Floats:
    """(n, 2) -> (n, 2): across a direction, and along it."""
    cos, sin = math.cos(direction), math.sin(direction)
    return np.asarray(places @ np.array([[sin, cos], [-cos, sin]]))
