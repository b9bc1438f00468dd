"""Learning from good pictures whether there is one part to follow, and how it moves."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from robosight.camera.picture import Picture, Size
from robosight.models.inspection.framing import CELL, Following, Framing, main_blob, pose_of, wrapped
from robosight.models.inspection.loose.fit import LoosePart, fit_loose_parts
from robosight.models.inspection.loose.template import Sketch
from robosight.models.inspection.registration import Registration
from robosight.models.inspection.silhouette import ANGLES, RINGS, Blob, Survey, likeness_by_turn
from robosight.models.maths.affine import turning
from robosight.models.maths.arrays import Features
from robosight.models.maths.sampling import spaced
from robosight.schemas.base import Rectangle

_LEVELS = (10, 15, 22, 33, 50)
_SMOOTH = 0.8
"""The most `Survey.grain` of a backdrop that is blurred. A coarser one is learned, and would stay sharp in shadows."""
_MOST = 0.85
"""The share of the pictures in which something must hold."""
_LEAST_SHOWN = 4
_SAME_SIZE = 0.12
_MARGIN = 0.07
_ELONGATED = 1.6
_GRIDS = ((18, 18), (21, 15), (25, 13), (30, 11), (40, 8))
"""Each needs a graph of its own, so there are few. All have about as many patches."""

_SKETCHED = 12
_FIXED_TRAY = 0.4
_NO_RINGS = np.zeros((ANGLES, RINGS, 3), np.float32)

_Found = list[tuple[Survey, Blob]]
_Pictures = Sequence[tuple[Callable[[], Picture], Rectangle | None]]


def fit_framings(pictures: _Pictures) -> list[Framing]:
    """Follow the part if each picture has one that stands clear of a plain backdrop. Else take all there is.

    Each kind of part that lies loose in that gets a framing too. The first stays, for the rest may be a kit.
    """
    surveys = [Survey(load(), box) for load, box in pictures]
    chosen = _parts(surveys)
    first = _following(*chosen) if chosen else _whole(pictures, surveys)
    # What stands clear of the backdrop but never moves may be a tray, with the part on it.
    sketches = [Sketch.of(pictures[row][0](), surveys[row].box) for row in spaced(np.arange(len(pictures)), _SKETCHED)]
    return [first, *map(_loose, fit_loose_parts(sketches, _FIXED_TRAY if chosen else 0))]


def _loose(part: LoosePart) -> Framing:
    middle, sides, degrees = cv2.minAreaRect(np.argwhere(part.mask)[:, ::-1].astype(np.float32))
    extent = np.add(sides, 2 * _MARGIN * np.sqrt(np.prod(sides)) + 2)
    grid = _grid(extent[0] / extent[1])
    size = np.multiply(grid, CELL)
    linear = turning(-degrees)[:, :2] * (extent / size).max()
    window = np.column_stack([linear, middle - linear @ (size - 1) / 2])
    covered = cv2.warpAffine(part.mask * 255, window, size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    footprint = (cv2.blur(covered, (CELL, CELL)) > 127).astype(np.uint8)
    return Framing(grid, None, _NO_RINGS, footprint, template=replace(part.template, window=window))


def _whole(pictures: _Pictures, surveys: Sequence[Survey]) -> Framing:
    grid = _grid(float(np.median([survey.box.width / survey.box.height for survey in surveys])))
    everything = np.ones(np.multiply(grid[::-1], CELL), np.uint8)
    still = Framing(grid, None, _NO_RINGS, everything)
    squares = [still.square_pixels(load(), survey.box) for (load, _), survey in zip(pictures, surveys, strict=True)]
    if (registration := Registration.fit(squares)) is None:
        return still
    moving = replace(still, registration=registration)
    shown = np.sum([moving.views(load(), box)[0].on_part for load, box in pictures], axis=0)
    # Only what enough good pictures show can be judged.
    known = (shown >= min(_LEAST_SHOWN, len(pictures))).astype(np.uint8)
    return replace(moving, footprint=known.repeat(CELL, axis=0).repeat(CELL, axis=1)) if known.mean() > 0.4 else still


def _parts(surveys: Sequence[Survey]) -> tuple[float, _Found] | None:
    """Choose the level at which the part is whole, alone and most alike from picture to picture."""
    options: list[tuple[float, float, _Found]] = []
    for level in _LEVELS:
        blobs = [survey.blobs(level) for survey in surveys]
        parts = [main_blob(some) for some in blobs]
        found = [(s, part) for s, part in zip(surveys, parts, strict=True) if part and not part.at_edge]
        if len(found) < _MOST * len(surveys):
            continue
        if options and _area(found) < max(0.65 * _area(options[-1][2]), 0.4 * _area(options[0][2])):
            break  # The fainter pieces of the part are being lost.
        if not options and sum(map(_has_company, blobs, parts)) > len(surveys) / 2:
            return None  # Several pieces, each of which may go missing.
        shapes = np.log([(blob.axis[1], blob.area / blob.radius**2) for _, blob in found])
        options.append((float(shapes.std(axis=0).sum()), level, found))
    if not options:
        return None
    steadiest = min(spread for spread, _, _ in options)
    _, chosen, found = next(option for option in options if option[0] <= 1.3 * steadiest + 0.005)
    # Where much else differs from the backdrop, that is the product, and the blob one of its features.
    rest = [np.mean(survey.contrast > chosen) - blob.area / survey.contrast.size for survey, blob in found]
    boxed = all(survey.box != survey.region for survey, _ in found)
    return (chosen, found) if np.median(rest) < (0.3 if boxed else 0.12) else None


def _area(found: _Found) -> float:
    return float(np.median([blob.area / survey.contrast.size for survey, blob in found]))


def _has_company(blobs: list[Blob], part: Blob | None) -> bool:
    return part is not None and any(b is not part and not b.at_edge and b.area > 0.015 * part.area for b in blobs)


def _following(level: float, found: _Found) -> Framing:
    radii = np.log([blob.radius / survey.units for survey, blob in found])
    usual = np.median(radii, axis=0)
    steady = np.quantile(np.abs(radii - usual), _MOST, axis=0) < _SAME_SIZE
    colours = np.array([survey.colour for survey, _ in found])
    elongated = bool(np.quantile([blob.axis[1] for _, blob in found], 1 - _MOST) > _ELONGATED)
    backdrop = np.median(colours, axis=0).tolist()
    reference, rings, reach = _turns(found, elongated, backdrop)
    following = Following(
        level=level,
        smooth_backdrop=bool(np.median([survey.grain(level) for survey, _ in found]) < _SMOOTH),
        radii=tuple(float(np.exp(radius)) if kept else None for radius, kept in zip(usual, steady, strict=True)),
        reach=reach,
        direction=reference.axis[0] if elongated else 0,
        elongated=elongated,
        window=(0, 0, 1, 1),
        backdrop=backdrop,
        backdrop_spread=float(np.abs(colours - backdrop).max()),
    )
    outlines = [pose_of(survey, blob, following, rings).own(blob) for survey, blob in found]
    low = np.quantile([outline.min(axis=0) for outline in outlines], 0.1, axis=0)
    high = np.quantile([outline.max(axis=0) for outline in outlines], 0.9, axis=0)
    extent = high - low + 2 * _MARGIN * np.sqrt((high - low).prod()) + 0.04 * (high - low).max()
    grid = _grid(extent[0] / extent[1])
    extent = np.array(grid) * (extent / grid).max()
    window = (*((low + high - extent) / 2).tolist(), *extent.tolist())
    framing = Framing(grid, following.model_copy(update={"window": window}), rings, np.zeros(0, np.uint8))
    covered = np.mean([framing.hull(framing.in_view(outline)) for outline in outlines], axis=0)
    return replace(framing, footprint=(covered > 0.6).astype(np.uint8))


def _turns(found: _Found, elongated: bool, backdrop: tuple[float, float, float]) -> tuple[Blob, Features, float]:
    """Give the most typical part, its rings, and how far good parts are seen to turn from it.

    No more is undone than that, or a part that is fitted the wrong way round would pass.
    """
    rings = [survey.rings(blob, backdrop) for survey, blob in found]
    likeness = np.array([[likeness_by_turn(one, other) for one in rings] for other in rings[:12]])
    best = int((likeness.max(axis=2) + 0.2 * likeness[..., 0]).sum(axis=1).argmax())
    angles = wrapped(np.arange(ANGLES) * 2 * np.pi / ANGLES)
    # Of the turns that fit a symmetric part about equally, the least counts.
    turns = np.abs(angles[(likeness[best] - 0.01 * np.abs(angles)).argmax(axis=1)])
    reach = 1.5 * float(turns.max()) + np.radians(8)
    rigid = elongated or np.median(likeness[best].max(axis=1)) > 0.75
    return found[best][1], rings[best], 0 if not rigid else np.pi if reach > np.pi / 2 else reach


def _grid(aspect: float) -> Size:
    """Give the columns and rows that are nearest to this shape."""
    grids = [*_GRIDS, *((rows, columns) for columns, rows in _GRIDS)]
    return min(grids, key=lambda grid: abs(np.log(grid[0] / grid[1] / aspect)))
