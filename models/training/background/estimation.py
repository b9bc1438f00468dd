"""Estimating the empty place from thumbnails of a fixed camera, in each of which an object may hide a part of it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from robosight.camera.picture import Pixels
from robosight.models.features.background.alignment import Aligner, Plane
from robosight.models.features.background.cropping import Background
from robosight.models.features.background.regions import (
    Blob,
    Box,
    blobs,
    cells_of,
    major,
    mask_of,
    on_plain_ground,
    touching,
    union,
)
from robosight.models.features.background.subtraction import Subtractor, contrast, in_tolerances, opponent

_OFTEN = 0.3
"""Where more than this share of one label's pictures differ from their median, the median is not trusted."""
_OFTEN_AMONG_LABELS = 0.45
"""Two labels that agree on a cell outvote a third."""
_LEAST_CELLS = 8
_MOST_CELLS = 200
_MUCH = 0.4
_SMALL_THING = 0.15
"""The most of the frame that a thing on a plain ground covers to be taken for the object, and not for its tray."""
_ABOVE_NOISE = 2
_CLIPPED = 230
_STEADY_CELLS = 0.5


class _OwnView(NamedTuple):
    """The background as one label shows it."""

    pixels: Pixels
    staying: list[Pixels]
    """A mask of each region in which its object stays and varies."""
    covered: Pixels
    """(n, h, w): where each picture differs from the median."""

    @property
    def varies(self) -> bool:
        """Whether most pictures show something that the median does not."""
        return bool(self.covered.any(axis=(1, 2)).mean() > 0.5)

    def is_away_from(self, region: Pixels) -> bool:
        """Say whether the label's object was seen to vary or move, and does not stay in a region."""
        return self.varies and not any((part & region).any() for part in self.staying)


def estimate(labels: Sequence[Sequence[Pixels]]) -> Background:
    """Give the background from each label's thumbnails, which are aligned and in one light. It has no looks yet.

    An object that moves about drops out of the median. Where objects often stand, the label that least breaks the
    surroundings there shows the place, and what varies even in its pictures stays hidden.
    """
    views = [*map(_own_view, labels)]
    if len(labels) == 1:
        return Background.of(views[0].pixels, _whole_object(views[0], labels[0]))
    return Background.of(*_shared_view(views))


def median(pictures: Sequence[Pixels]) -> Pixels:
    """Give each value's median over some pictures."""
    return np.asarray(np.median(pictures, axis=0), np.uint8)


def islands(pixels: Pixels) -> list[Box]:
    """Give the things that a plain ground surrounds."""
    size = pixels.shape[1::-1]
    return [box for box in major(on_plain_ground(pixels)) if (box[:2] > 0).all() and (box[2:] < size).all()]


def is_steady(pixels: Pixels, pictures: Sequence[Pixels], ignored: Sequence[Box] = ()) -> bool:
    """Say whether most pictures lie on a background with no need of alignment."""
    motions = map(Aligner(pixels, mask_of(ignored, pixels)).motion, pictures)
    return bool(np.median([0 if motion is None else np.abs(motion[:, 2]).max() for motion in motions]) < _STEADY_CELLS)


def _shared_view(views: Sequence[_OwnView]) -> tuple[Pixels, list[Box]]:
    """Put the labels' views together, and give the boxes that stay hidden."""
    medians, staying = [view.pixels for view in views], [view.staying for view in views]
    # Two labels have no majority, and their mean would show both objects.
    pixels = median(medians) if len(medians) > 2 else medians[0]
    differing = [np.max([mask, *own], axis=0) for mask, own in zip(_covered(medians, pixels), staying, strict=True)]
    disputed = _regions(np.mean(differing, axis=0) > _OFTEN_AMONG_LABELS)
    seams = np.log([[_seam(one, region) for one in medians] for region in disputed])
    if len(medians) == len(disputed) == 2:
        seams -= seams.mean(axis=0)  # Each label has its object in one of the regions.
    hidden = []
    for region, own in zip(disputed, seams, strict=True):
        best = int(np.lexsort([own, [not view.is_away_from(region) for view in views]])[0])
        pixels = _patched(pixels, medians[best], region)
        # If that label's object varies over much of the region it is about that large. Otherwise it is smaller.
        parts = [_box(part) for part in staying[best] if (part & region).any()]
        hidden += [_box(region)] if parts and _area(union(parts)) > _MUCH * _area(_box(region)) else parts
    return pixels, hidden


def longest(box: Box) -> float:
    """Give a box's longer side."""
    return float((box[2:] - box[:2]).max())


def _area(box: Box) -> float:
    return float(np.prod(box[2:] - box[:2]))


def _own_view(pictures: Sequence[Pixels]) -> _OwnView:
    pixels = median(pictures)
    covered, staying = _covered(pictures, pixels), []
    for region in _regions(covered.mean(axis=0) > _OFTEN):
        # Pictures that have the object elsewhere, and agree on this region, show it empty.
        near = np.zeros_like(region)
        near[cells_of(_box(region))] = 1
        away = [seen for seen, mask in zip(pictures, covered, strict=True) if _has_part_outside(mask, near)]
        if len(away) > 1 and _covered(away, empty := median(away))[:, region > 0].mean() < _OFTEN / 2:
            pixels = _patched(pixels, empty, region)
        else:
            staying.append(region)
    return _OwnView(pixels, staying, covered)


def _has_part_outside(mask: Pixels, near: Pixels) -> bool:
    """Say whether something that is not tiny beside a region lies mostly outside it."""
    return any(part.sum() > max(4 * np.sum(part & near), near.sum() / 10) for part in _regions(mask > 0))


def _patched(pixels: Pixels, patch: Pixels, region: Pixels) -> Pixels:
    return np.where(cv2.dilate(region, np.ones((5, 5), np.uint8))[..., None] > 0, patch, pixels)


def _covered(pictures: Sequence[Pixels], background: Pixels) -> Pixels:
    """(n, h, w): 1 within the convex hull of anything that differs from the background."""
    subtractor = Subtractor(background, unknown=np.ones(background.shape[:2], np.bool_))  # They are aligned already.
    covered = np.zeros((len(pictures), *background.shape[:2]), np.uint8)
    for seen, inside in zip(pictures, covered, strict=True):
        strength = subtractor.compare(seen).strength
        for box in major(blobs(strength)):
            points = np.argwhere(strength[cells_of(box)] > 1)[:, ::-1] + box[:2]
            cv2.fillConvexPoly(inside, cv2.convexHull(points.astype(np.int32)), [1])
    return covered


def _regions(mask: Plane) -> list[Pixels]:
    """Give a mask of 0 and 1 for each connected region."""
    count, regions = cv2.connectedComponents(mask.view(np.uint8))
    return [region.view(np.uint8) for n in range(1, count) if (region := regions == n).sum() >= _LEAST_CELLS]


def _box(mask: Pixels) -> Box:
    x, y, width, height = cv2.boundingRect(mask)
    return np.array([x, y, x + width, y + height], np.float64)


def _seam(pixels: Pixels, region: Pixels) -> float:
    """Give how much a region stands out: by an edge along its outline, and by colours that are not found around it."""
    colours = opponent(pixels)
    edge = np.minimum(in_tolerances(contrast(colours)), 8)[contrast(region) > 0].mean()
    inside, around = (colours[where > 0] for where in (region, cv2.dilate(region, np.ones((7, 7), np.uint8)) - region))
    inside, around = (cells[:: len(cells) // _MOST_CELLS + 1] for cells in (inside, around))
    foreign = in_tolerances(inside[:, None] - around).min(axis=1).mean() if len(around) else 0
    return float((edge + 0.2) * (foreign + 0.1))


def _whole_object(view: _OwnView, pictures: Sequence[Pixels]) -> list[Box]:
    """Widen what varies in one label's pictures to the thing that it is a part of, if that lies on a plain ground.

    The outline of a can is the same from every side, and nothing varies at all in an object that lies still.
    """
    pixels, varying = view.pixels, [*map(_box, view.staying)]
    if view.varies and not varying:
        return []  # It moves about.
    inner = islands(pixels)
    if not (varying := varying or _trembling(pixels, pictures)):
        lone = len(inner) == len(major(on_plain_ground(pixels))) == 1
        return inner if lone and _area(inner[0]) < _SMALL_THING * pixels[..., 0].size else []
    things = np.reshape([*inner, *major(within_plain_rim(pixels))], (-1, 4))
    part = union(varying)
    whole = union([part, *things[touching(things, part)]])
    # A small part of a large thing is more likely an object on a tray.
    return [whole] if longest(whole) <= 2 * longest(part) else varying


def within_plain_rim(pixels: Pixels) -> list[Blob]:
    """Give what differs from the border's colour, if it has one. This finds a thing that fills most of the frame."""
    colours, rim = opponent(pixels), np.ones(pixels.shape[:2], np.bool_)
    rim[1:-1, 1:-1] = False
    strength = in_tolerances(colours - np.median(colours[rim], axis=0)) / 2
    return blobs(strength) if np.mean(strength[rim] > 1) < _OFTEN else []


def _trembling(pixels: Pixels, pictures: Sequence[Pixels]) -> list[Box]:
    """Give the one region that varies faintly, but far more than its noise: a round object that was turned, say."""
    spread = np.abs(np.array(pictures, np.float32) - pixels).mean(axis=(0, 3))
    spread[pixels.max(axis=2) > _CLIPPED] = 0  # These do not follow the exposure, and so vary once that is evened out.
    edges = contrast(pixels).mean(axis=2)
    # A camera that trembles moves every edge.
    shaking = np.median((spread / (edges + 1))[edges >= np.quantile(edges, 0.9)])
    found = major(blobs(spread / (_ABOVE_NOISE * (max(float(np.median(spread)), 0.5) + shaking * edges))))
    # A large one is rather a long edge that flickers.
    return found if len(found) == 1 and longest(found[0]) < min(pixels.shape[:2]) / 2 else []
