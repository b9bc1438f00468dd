"""Deciding where a pile may be, and what of the other searches' answers its parts replace."""

from collections.abc import Iterator, Sequence

import numpy as np

from robosight.camera.picture import Picture
from robosight.models.detection.base import ACCEPT, Detection, calibrated
from robosight.models.detection.patches.network import PATCH
from robosight.models.detection.patches.reader import Reader
from robosight.models.detection.segmentation import Outline
from robosight.models.detection.shapes.aligned import AlignedJudge
from robosight.models.detection.shapes.piles import SIDE, Match, PileSearch
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import HIT, as_array, clipped, covered, intersections, iou, rounded, widened
from robosight.schemas.base import Rectangle

_SUSPECT = calibrated(0.6, 1)
_CONVEX = 0.8
_PATCHES = 14
"""Along a pile's longer side."""
_RESEMBLANCE = 0.62
_UNCOVERED = 1.15
"""The level that a part must reach if no other crosses it."""
_MARGIN = 0.15
_HANDLE = 0.8
_MOSTLY = 0.75
_ALONE = 0.8
"""A part that is this much of an outline has nothing lying across it."""
_JUDGE = 0.2
"""What the aligned judge counts for, against the level of a template's fit."""


def sorted_out(
    answers: Sequence[Detection],
    found: Sequence[Detection],
    search: PileSearch,
    reader: Reader,
    judge: AlignedJudge | None,
    picture: Picture,
    region: Rectangle,
) -> list[Detection]:
    """Search for parts wherever something like a slender label has an outline that no single one of them has.

    `found` is all that was read, and `answers` is what of that would be reported.
    """
    likely = sorted((one for one in found if one.score >= _SUSPECT and one.outline), key=lambda one: -one.score)
    boxes, windows, parts = as_array(one.box for one in likely), list[Rectangle](), list[Detection]()
    plain = [one for one in likely if _plain(one, search)]
    for one in likely:
        seen = (covered(one.box[None], as_array(windows)) > 0.85).any()
        if seen or one.label not in search.silhouettes.y or any(_piece_of(one.outline, other) for other in plain):
            continue
        windows.append(window := rounded(clipped(_pile_round(one, boxes)[None], region)[0], picture.size))
        matches = [
            match
            for match in _matches(search, reader, picture, window)
            if not _cut_off(match.outline.box, window, region)
        ]
        for match in matches:
            # The reader's word stands where it has seen the very same thing, or has named one of which this is a piece.
            holders = [other for other in likely if _piece_of(match.outline, other)]
            same = [other for other in holders if other.outline and match.outline.area > _ALONE * other.outline.area]
            if same and _plain(same[0], search):
                parts.append(same[0])
            elif not ((same and len(matches) == 1) or any(_whole(other, search) for other in holders)):
                named = _named(match, judge, picture)
                crossed = any(other is not match and match.outline.shared(other.outline) for other in matches)
                # Edges alone fit in foliage or a shadow too.
                if (crossed or match.levels.max() > _UNCOVERED) and reader.resemblance(picture, match.outline)[
                    named.label
                ] > _RESEMBLANCE:
                    parts.append(named)
    return [*parts, *(one for one in answers if not _replaced(one, parts, search) or any(one is o for o in plain))]


def _matches(search: PileSearch, reader: Reader, picture: Picture, window: Rectangle) -> Iterator[Match]:
    scale = np.divide(window[2:], max(window[2:]))
    columns, rows = np.maximum(np.rint(_PATCHES * scale), 3).astype(int).tolist()
    width, height = np.maximum(np.rint(SIDE * scale), 16).astype(int).tolist()
    shares = reader.layer.shares(reader.network(picture.rgb((columns * PATCH, rows * PATCH), window)).x)
    return search.find(picture, window, (width, height), np.maximum(shares, 0).transpose(2, 0, 1).copy())


def _plain(one: Detection, search: PileSearch) -> bool:
    """Tell whether it is one whole object, as far as its outline shows."""
    shape = one.outline
    if shape is None or not shape.contrast or one.score < ACCEPT:
        return False
    return search.resembles(one.label, shape)


def _pile_round(one: Detection, boxes: Floats) -> Floats:
    """Give a (4,) window that takes in something's neighbours, and theirs. What is convex may be just a handle."""
    box = widened(one.box, _HANDLE * one.box[2:].max() * _convex(one))
    near = np.r_[box[None], boxes[intersections(box[None], boxes)[0] > 0]]
    near = np.r_[near, boxes[intersections(near, boxes).any(axis=0)]]
    low, high = near[:, :2].min(axis=0), (near[:, :2] + near[:, 2:]).max(axis=0)
    return widened(np.r_[low, high - low], _MARGIN * near[1:, 2:].max())


def _cut_off(box: Floats, window: Rectangle, region: Rectangle) -> bool:
    """Tell whether a box ends at a side of the window, beyond which its part may go on."""
    ends, window_ends, region_ends = (np.r_[one[:2], np.add(one[:2], one[2:])] for one in (box, window, region))
    return bool(((np.abs(ends - window_ends) < 0.01 * max(window[2:])) & (window_ends != region_ends)).any())


def _piece_of(shape: Outline | None, other: Detection) -> bool:
    """Tell whether an outline lies mostly on another's."""
    if not (shape and other.outline and other.outline.contrast and iou(other.box[None], shape.box[None]).item()):
        return False
    return shape.shared(other.outline) > _MOSTLY * shape.area


def _convex(one: Detection) -> bool:
    return one.outline is not None and one.outline.solidity() > _CONVEX


def _whole(one: Detection, search: PileSearch) -> bool:
    """Tell whether it was named, and is no pile."""
    return one.score >= ACCEPT and (_convex(one) or one.label not in search.silhouettes.y or _plain(one, search))


def _named(match: Match, judge: AlignedJudge | None, picture: Picture) -> Detection:
    levels = match.levels
    if judge and np.count_nonzero(levels) > 1:
        levels = (levels + _JUDGE * judge.outputs(picture, match.outline.hull())) * (levels > 0)
    return Detection(int(levels.argmax()), calibrated(match.levels.max(), 1), match.outline.box, match.outline)


def _replaced(one: Detection, parts: Sequence[Detection], search: PileSearch) -> bool:
    """Tell whether something that another search found is one of the parts, or is made of them."""
    shape, fit = one.outline, iou(one.box[None], as_array(part.box for part in parts))[0]
    near = [part for part, value in zip(parts, fit, strict=True) if value]
    if shape is None or not near or one.label not in search.silhouettes.y:
        return False
    if any(part.label == one.label and value >= 0.8 * HIT for part, value in zip(parts, fit, strict=True)):
        return True
    if search.lengths[one.label, 0]:
        # A box head's box may be right where its outline takes in others.
        return bool(fit.max() > _MOSTLY)
    return sum(shape.shared(part.outline) for part in near if part.outline) > 0.5 * shape.area
