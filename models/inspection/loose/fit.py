"""Finding the rigid things that move between good pictures, by lining them up with each other in turn."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from robosight.models.inspection.loose.template import ANOTHER_FIT, SIDE, Edges, Sketch, Template, matrix
from robosight.models.inspection.silhouette import Mask
from robosight.models.maths.arrays import Features, Floats

_ROUNDS = 4
_STARTS = 3
_MOST = 0.85
_LEAST_FIT = 1.3
_MOST_KINDS = 4
_SAME_KIND = 0.35
"""How much worse than usual a part may fit. One of a like kind must be left for its own template."""
_LEAST_LEFT = 0.33
"""The share of the moving edges that must be left for another kind to be sought. Noise leaves 0.3."""
_LEAST_EDGE = 0.25
_SAME_COLOUR = 20
_AREAS = (0.008, 0.6)
_LEAST_MOVEMENT = 2.5
"""In pixels of a sketch. The memory's own reach takes care of less."""
_NEAR = np.ones((7, 7), np.uint8)
_RIM = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
"""The outer half of the part's edge, which shows the clutter."""


class LoosePart(NamedTuple):
    """How to find it, and what it covers in the template's pixels."""

    template: Template
    mask: Mask


def fit_loose_parts(sketches: Sequence[Sketch], least_fixed: float = 0) -> list[LoosePart]:
    """Give each kind of thing that nearly all the pictures show and that has moved, while its surroundings have not.

    `least_fixed` is the share of all edges that must never move.
    """
    fixed = _fixed(sketches)
    moving = _moving(sketches, fixed)
    if moving > (1 - least_fixed) * np.abs([one.edges for one in sketches]).sum():
        return []
    parts: list[LoosePart] = []
    while len(parts) < _MOST_KINDS and _moving(sketches, fixed) > _LEAST_LEFT * moving:
        if (part := _one_kind(sketches, fixed)) is None:
            break
        template, mask = part
        poses = [template.find_all(sketch, mask) for sketch in sketches]
        count = np.quantile([*map(len, poses)], [1 - _MOST], method="lower")
        parts.append(LoosePart(replace(template, count=count), mask))
        sketches = [sketch.erased(mask, own) for sketch, own in zip(sketches, poses, strict=True)]
    if len(parts) == 1:  # With no other kind to mistake for it, a damaged one is followed too.
        return [parts[0]._replace(template=replace(parts[0].template, another_fit=np.array([ANOTHER_FIT])))]
    return parts


def _moving(sketches: Sequence[Sketch], fixed: Edges) -> float:
    return float(np.abs([one.without(fixed).edges for one in sketches]).sum())


def _one_kind(sketches: Sequence[Sketch], fixed: Edges) -> LoosePart | None:
    moving = [sketch.without(fixed) for sketch in sketches]
    poses = _congealed(sketches, moving, fixed)
    if not (mask := _mask(_lined_up(moving, poses))).any():
        return None
    # About its own middle, a turn of the part moves its edges least.
    middle = np.argwhere(mask).mean(axis=0)[::-1]
    poses = [np.array([*matrix(pose) @ (*middle, 1), pose[2]]) for pose in poses]
    part = _mean(lined_up := _lined_up(moving, poses))
    part = part._replace(edges=part.edges * cv2.dilate(_mask(lined_up), _NEAR).astype(np.bool_))
    poses, fits = map(list, zip(*map(Template.of(part, fixed, np.pi).find, sketches), strict=True))
    mask = _mask(_lined_up(moving, poses))
    points = np.argwhere(mask)[:, ::-1]
    if not _AREAS[0] < mask.mean() < _AREAS[1] or np.quantile(fits, 1 - _MOST) < _LEAST_FIT:
        return None
    places = np.array([points @ move[:, :2].T + move[:, 2] for move in map(matrix, poses)])
    if np.quantile(np.linalg.norm(places - np.median(places, axis=0), axis=2).mean(axis=1), 0.75) < _LEAST_MOVEMENT:
        return None
    # No more is undone than good parts turn, or one that is fitted the wrong way round would pass.
    reach = 1.5 * max(abs(pose[2]) for pose in poses) + np.radians(8)
    template = Template.of(part, fixed, np.pi if reach > np.pi / 2 else reach)
    another_fit = np.array([max(float(np.median(fits)) - _SAME_KIND, ANOTHER_FIT)])
    return LoosePart(replace(template, another_fit=another_fit), cv2.erode(mask, _RIM).astype(np.uint8))


def _fixed(sketches: Sequence[Sketch]) -> Edges:
    edges = np.array([sketch.edges for sketch in sketches])
    return np.asarray(np.median(edges.real, axis=0) + 1j * np.median(edges.imag, axis=0), np.complex64)


def _congealed(sketches: Sequence[Sketch], moving: Sequence[Sketch], fixed: Edges) -> list[Floats]:
    """Give each picture's pose. The mean of one half lines up the other, for a picture would always match itself."""
    trials = []
    for start in moving[:_STARTS]:
        weights = np.abs(start.edges) ** 2 + 1e-9
        middle = [np.average(axis, weights=weights) for axis in np.indices((SIDE, SIDE))[::-1]]
        template = Template.of(start.seen_from(np.array([*middle, 0])), fixed, np.pi)
        trials.append([*map(template.find, sketches)])
    best = max(trials, key=lambda trial: float(np.median([fit for _, fit in trial])))
    poses, order = [pose for pose, _ in best], np.argsort([-fit for _, fit in best], kind="stable").tolist()
    known, rest = order[: -(-len(order) // 2)], order[-(-len(order) // 2) :]
    for _ in range(_ROUNDS):
        template = Template.of(_mean([moving[n].seen_from(poses[n]) for n in known]), fixed, np.pi)
        for n in rest:
            poses[n] = template.find(sketches[n])[0]
        known, rest = rest, known
    return poses


def _lined_up(sketches: Sequence[Sketch], poses: Sequence[Floats]) -> list[Sketch]:
    return [sketch.seen_from(pose) for sketch, pose in zip(sketches, poses, strict=True)]


def _mean(sketches: Sequence[Sketch]) -> Sketch:
    """Give the mean, in which an edge counts as far as the pictures agree on it."""
    edges = np.array([sketch.edges for sketch in sketches])
    mean = edges.mean(axis=0)
    coherence = np.abs(mean) / (np.abs(edges).mean(axis=0) + 1e-3)
    return Sketch(np.median([sketch.colours for sketch in sketches], axis=0), mean * coherence**2)


def _mask(lined_up: Sequence[Sketch]) -> Mask:
    """Give what lies within the edges that the pictures share, less the bays in which their colours differ."""
    mean = _mean(lined_up)
    same = (_disagreement(lined_up, mean.colours) < _SAME_COLOUR).astype(np.uint8)
    shared = (np.abs(mean.edges) > _LEAST_EDGE).astype(np.uint8)
    count, regions = cv2.connectedComponents(np.maximum(cv2.dilate(shared, _NEAR), same))
    mask = np.zeros((SIDE, SIDE), np.uint8)
    if not shared.any():
        return mask
    own = shared * (regions == np.bincount(regions[shared > 0], minlength=count).argmax())
    cv2.fillConvexPoly(mask, cv2.convexHull(np.argwhere(own)[:, ::-1].astype(np.int32)), (1,))
    outlines = cv2.findContours(mask & (same | own), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.fillPoly(np.zeros_like(mask), [max(outlines, key=cv2.contourArea)], (1,)).astype(np.uint8)


def _disagreement(lined_up: Sequence[Sketch], usual: Features) -> Features:
    """(SIDE, SIDE): by how many grey levels the pictures differ from the usual colours, apart from their exposure."""
    colours = np.array([sketch.colours for sketch in lined_up])
    middle = np.s_[..., SIDE // 2 - 8 : SIDE // 2 + 8, SIDE // 2 - 8 : SIDE // 2 + 8, :]
    gains = np.median((usual[middle] + 1) / (colours[middle] + 1), axis=(1, 2, 3), keepdims=True)
    return np.asarray(np.quantile(np.abs(colours * gains - usual).max(axis=3), 0.75, axis=0), np.float32)
