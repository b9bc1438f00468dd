"""What of a picture is inspected: all of it, or a window that follows the part as it shifts and turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.inspection.loose.template import SIDE, Sketch, Template, matrix, sketch_size
from robosight.models.inspection.registration import Registration
from robosight.models.inspection.silhouette import ANGLES, Blob, Mask, Survey, likeness_by_turn
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.boxes import rounded
from robosight.schemas.base import Rectangle, Strict

CELL = 16
"""The side of a patch in a view's pixels."""
_ON_PART = 0.1
_SAME_COLOUR = 30
_NEUTRAL = np.full(3, 100.0)


class Following(Strict):
    """How to find the part on its backdrop. Lengths are in the good parts' radius of gyration."""

    level: float = Field(gt=0, description="By how many grey levels the part differs from the backdrop.")
    radii: tuple[float | None, float | None] = Field(
        description="That radius in each of `Survey.units`. Null where the good parts differ in it."
    )
    reach: float = Field(ge=0, description="The largest turn that is undone, in radians.")
    direction: float = Field(description="Of the window's rows in the reference picture, in radians.")
    elongated: bool = Field(description="Whether the rows follow the part's long axis.")
    window: tuple[float, float, float, float] = Field(description="Left, top, width and height from the centre.")
    backdrop: tuple[float, float, float] = Field(description="The usual colour of the backdrop.")
    backdrop_spread: float = Field(ge=0, description="How far from that the taught backdrops are, at most.")
    smooth_backdrop: bool = Field(False, description="Whether the backdrop beside the part is blurred.")


class Pose(NamedTuple):
    """Where a part lies in its survey."""

    centre: Floats
    radius: float
    direction: float

    def matrix(self) -> Floats:
        """(2, 3): from the part's own coordinates to the survey's."""
        cos, sin = self.radius * np.cos(self.direction), self.radius * np.sin(self.direction)
        return np.array([[cos, -sin, self.centre[0]], [sin, cos, self.centre[1]]])

    def own(self, blob: Blob) -> Floats:
        """(n, 2): a blob's outline in the part's own coordinates."""
        return np.asarray((blob.outline[:, 0] - self.centre) @ self.matrix()[:, :2] / self.radius**2)


class View(NamedTuple):
    """The pixels that are inspected."""

    pixels: Pixels
    """(rows * CELL, columns * CELL, 3)."""
    to_source: Floats
    """(2, 3): from the centres of those pixels to the picture's."""
    on_part: NDArray[np.bool_]
    """(rows, columns): the patches that show the part, or where a good one would be."""
    found: bool = True
    """False if there is only backdrop."""
    size: Floats | None = None
    """The logs of the `Survey.measures` of a part that is clear of its backdrop, in the good parts' radius."""


@dataclass(frozen=True, eq=False)
class Framing:
    """How one label's pictures become views."""

    grid: Size
    """Columns and rows of patches."""
    following: Following | None
    rings: Features
    """Of the reference picture."""
    footprint: Mask
    """The pixels of a view that most good parts cover."""
    registration: Registration | None = None
    template: Template | None = None

    def views(self, picture: Picture, box: Rectangle | None) -> list[View]:
        """Cut out what is inspected of a picture, or of a box in it: the part, then any like it that lie beside it."""
        if self.following is None:
            region = picture.inside(box) if box else Rectangle(0, 0, *picture.size)
            return self._loose(picture, region, self.template) if self.template else [self._whole(picture, region)]
        survey = Survey(picture, box)
        blobs = _parts(survey, self.following)
        views = [self._following(picture, survey, blob) for blob in blobs]
        return views or [self._following(picture, survey, None)]

    def square_pixels(self, picture: Picture, region: Rectangle) -> Pixels:
        """Give a region at about a view's size, but not stretched, so that a turn in it is a turn."""
        factor = np.sqrt(np.prod(self._size) / (region.width * region.height))
        return picture.rgb((max(round(region.width * factor), 1), max(round(region.height * factor), 1)), region)

    def _whole(self, picture: Picture, region: Rectangle) -> View:
        to_source = _stretch(self._size, region)
        if self.registration is None:
            return View(picture.rgb(self._size, region), to_source, cells_of(self.footprint))
        square = self.square_pixels(picture, region)
        size = (square.shape[1], square.shape[0])
        to_square = self.registration.placed(square) @ _chained(_stretch(self._size, Rectangle(0, 0, *size)))
        to_source = _stretch(size, region) @ _chained(to_square)
        on_part = cells_of(self._shown(to_source, region) & self.footprint)
        return View(_warped(picture.rgb, region, to_source, self._size), to_source, on_part)

    def _loose(self, picture: Picture, region: Rectangle, template: Template) -> list[View]:
        """Cut out each match, and paint out the clutter around it."""
        mask = cv2.warpAffine(self.footprint, template.window, (SIDE, SIDE), flags=cv2.INTER_NEAREST).astype(np.uint8)
        views = []
        for pose in template.find_all(Sketch.of(picture, region), mask):
            to_source = _stretch(sketch_size(region), region) @ _chained(matrix(pose)) @ _chained(template.window)
            pixels = _painted_out(_warped(picture.rgb, region, to_source, self._size), self.footprint, _NEUTRAL, 5)
            views.append(View(pixels, to_source, cells_of(self.footprint)))
        return views

    def _following(self, picture: Picture, survey: Survey, blob: Blob | None) -> View:
        assert self.following is not None
        pose = pose_of(survey, blob, self.following, self.rings)
        to_survey = pose.matrix() @ _chained(self._to_own(self.following))
        to_source = np.column_stack([to_survey[:, :2] * survey.step, survey.to_source(to_survey[:, 2])])
        pixels, mask = _warped(picture.rgb, survey.region, to_source, self._size), self.footprint
        if blob is not None:
            outline = self.in_view(pose.own(blob))
            mask = mask | self.hull(outline)
            pixels = _on_usual_backdrop(pixels, outline, mask, survey.colour, self.following)
        # Beyond the picture lies padding. That counts only where the part should have been.
        on_part = cells_of(self.footprint) | cells_of(mask & self._shown(to_source, survey.region))
        size = np.log(survey.measures(blob, self.following.level) / pose.radius) if blob and not blob.at_edge else None
        return View(pixels, to_source, on_part, blob is not None, size)

    def _shown(self, to_source: Floats, region: Rectangle) -> Mask:
        """Give the pixels of a view that lie at least a patch inside a region."""
        x, y, width, height = region
        corners = np.array([[x, y, 1], [x + width, y, 1], [x + width, y + height, 1], [x, y + height, 1]])
        inside = self.hull(np.rint(corners @ cv2.invertAffineTransform(to_source).T).astype(np.int32))
        return cv2.erode(inside, np.ones((2 * CELL + 1, 2 * CELL + 1), np.uint8)).astype(np.uint8)

    @property
    def _size(self) -> Size:
        return self.grid[0] * CELL, self.grid[1] * CELL

    def in_view(self, points: Floats) -> NDArray[np.int32]:
        """Turn (n, 2) of the part's own coordinates into pixels of the view."""
        assert self.following is not None
        to_own = self._to_own(self.following)
        return np.asarray(np.rint((points - to_own[:, 2]) / to_own.diagonal()), np.int32)

    def hull(self, outline: NDArray[np.int32]) -> Mask:
        """Give a view's pixels as 1 inside an outline's convex hull, which takes in its gaps and cracks."""
        mask = np.zeros(self._size[::-1], np.uint8)
        cv2.fillConvexPoly(mask, cv2.convexHull(outline), (1,))
        return mask

    def _to_own(self, following: Following) -> Floats:
        left, top, width, height = following.window
        across, down = width / (self.grid[0] * CELL), height / (self.grid[1] * CELL)
        return np.array([[across, 0, left + across / 2], [0, down, top + down / 2]])


def main_blob(blobs: list[Blob]) -> Blob | None:
    """Pick the part. What reaches the edge, such as a belt's side or a neighbour, must be much the largest."""
    return max(blobs, key=lambda blob: blob.area / (4 if blob.at_edge else 1), default=None)


def _parts(survey: Survey, following: Following) -> list[Blob]:
    """Find the part, and any others of about its size and colour, so that a bad one cannot pass beside a good one."""
    blobs = survey.blobs(following.level)
    if (part := main_blob(blobs)) is None:
        return []
    least = 0.7 * min(part_sizes(survey, following), default=part.radius / 2)
    # If a shadow or a belt's side joins it to the edge, a higher level may cut it free.
    for factor in (1.5, 2.2, 3.3) if part.at_edge else ():
        freed = main_blob(higher := survey.blobs(factor * following.level))
        if freed and not freed.at_edge and freed.radius > least:
            part, blobs = freed, higher
            break
    others = (blob for blob in blobs if blob is not part and not blob.at_edge and blob.area > part.area / 3)
    return [part, *(b for b in others if np.abs(survey.colour_of(b) - survey.colour_of(part)).max() < _SAME_COLOUR)]


def part_sizes(survey: Survey, following: Following) -> list[float]:
    """Give the radii that a good part could have in a survey."""
    return [radius * unit for radius, unit in zip(following.radii, survey.units, strict=True) if radius]


def pose_of(survey: Survey, blob: Blob | None, following: Following, reference: Features) -> Pose:
    """Place the window. Its size is the good parts', so that a short part does not grow to fill it."""
    sizes = part_sizes(survey, following)
    if blob is None:
        middle = (np.add(survey.box[:2], np.divide(survey.box[2:], 2)) - survey.region[:2]) / survey.step
        return Pose(middle, sizes[-1] if sizes else max(survey.box[2:]) / survey.step / 4, following.direction)
    radius = min(sizes, key=lambda size: abs(np.log(size / blob.radius)), default=blob.radius)
    if not following.reach:
        return Pose(blob.centre, radius, following.direction)
    likeness = likeness_by_turn(survey.rings(blob, following.backdrop), reference)
    turns = wrapped(np.arange(ANGLES) * 2 * np.pi / ANGLES)
    if following.elongated:
        turns = wrapped(blob.axis[0] - following.direction + np.array([0, np.pi]))
        likeness = likeness[np.rint(turns * ANGLES / (2 * np.pi)).astype(int)]
    allowed = np.abs(turns) <= following.reach
    turn = turns[np.where(allowed, likeness, -np.inf).argmax()] if allowed.any() else 0
    return Pose(blob.centre, radius, following.direction + turn)


def wrapped(angles: Floats) -> Floats:
    """Bring radians into [-pi, pi)."""
    return np.asarray((angles + np.pi) % (2 * np.pi) - np.pi)


def _chained(matrix: Floats) -> Floats:
    return np.vstack([matrix, [0, 0, 1]])


def _stretch(size: Size, region: Rectangle) -> Floats:
    across, down = region.width / size[0], region.height / size[1]
    return np.array([[across, 0, region.x + (across - 1) / 2], [0, down, region.y + (down - 1) / 2]])


def _warped(
    read: Callable[[Size, Rectangle], Pixels],
    region: Rectangle,
    to_source: Floats,
    size: Size,
    interpolation: int = cv2.INTER_CUBIC,
) -> Pixels:
    """Sample a region that has first been scaled to about the view's own resolution, so that nothing aliases."""
    step = max(1.0, float(np.linalg.norm(to_source[:, :2], axis=0).min()))
    reduced = (max(1, round(region.width / step)), max(1, round(region.height / step)))
    to_reduced = cv2.invertAffineTransform(_stretch(reduced, region)) @ _chained(to_source)
    source, flags = read(reduced, region), interpolation | cv2.WARP_INVERSE_MAP
    return cast("Pixels", cv2.warpAffine(source, to_reduced, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def finer(picture: Picture, view: View, zoom: int) -> Pixels:
    """Give a view again in grey, with `zoom` times as many pixels each way and nothing painted out."""
    height, width = view.pixels.shape[:2]
    size = (width * zoom, height * zoom)
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]]) @ view.to_source.T
    region = rounded(np.concatenate([corners.min(axis=0) - CELL, np.ptp(corners, axis=0) + CELL]), picture.size)
    to_source = view.to_source @ _chained(_stretch(size, Rectangle(0, 0, width, height)))
    return _warped(picture.grey, region, to_source, size, cv2.INTER_LINEAR)


def _on_usual_backdrop(
    pixels: Pixels, outline: NDArray[np.int32], kept: Mask, colour: Floats, following: Following
) -> Pixels:
    """Paint out all that lies beyond `kept`, and repaint a backdrop that no good picture had.

    Leaving those patches out would not do: a network's view of each patch takes in the whole picture.
    """
    near = np.ones((CELL + 1, CELL + 1), np.uint8)
    if following.smooth_backdrop:
        pixels = _blurred_beside(pixels, outline)
    change = np.array(following.backdrop) - colour
    if np.abs(change).max() > following.backdrop_spread + 12:
        part = np.zeros(pixels.shape[:2], np.float32)
        cv2.fillPoly(part, [outline], (1,))
        # At the very edge, a pixel is part as far as it differs from the backdrop. Within it the grain must stay.
        contrast = np.abs(pixels - colour).max(axis=2) - following.level
        share = np.clip(contrast / np.maximum(cv2.dilate(contrast, np.ones((7, 7))), following.level), 0, 1)
        share = np.maximum(share, cv2.erode((share > 0.5).astype(np.uint8), np.ones((5, 5))))
        share = np.maximum(share * cv2.dilate(part, near), cv2.erode(part, near))
        pixels, colour = np.clip(pixels + (1 - share[..., None]) * change, 0, 255).astype(np.uint8), colour + change
    return _painted_out(pixels, cv2.dilate(kept, near).astype(np.uint8), colour, len(near))


def _blurred_beside(pixels: Pixels, outline: NDArray[np.int32]) -> Pixels:
    """Blur the backdrop, and none of the part into it. The networks would heed a faint scuff there as on the part."""
    part = cv2.dilate(cv2.fillPoly(np.zeros(pixels.shape[:2], np.float32), [outline], (1,)), np.ones((5, 5)))
    beside, window = 1.001 - part, (CELL + 1, CELL + 1)
    blurred = cv2.blur(pixels * beside[..., None], window) / cv2.blur(beside, window)[..., None]
    weight = cv2.blur(part, (3, 3))
    return cast("Pixels", cv2.blendLinear(pixels, np.rint(blurred).astype(np.uint8), weight, 1 - weight))


def _painted_out(pixels: Pixels, kept: Mask, colour: Floats, softness: int) -> Pixels:
    weight = cv2.blur(kept.astype(np.float32), (softness, softness))
    plain = np.empty_like(pixels)
    plain[:] = np.clip(np.rint(colour), 0, 255)
    return cast("Pixels", cv2.blendLinear(pixels, plain, weight, 1 - weight))


def cells_of(mask: Mask) -> NDArray[np.bool_]:
    """(rows, columns): the patches that a mask of a view's pixels reaches well into."""
    shares = cv2.resize(mask * 255, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
    return np.asarray(shares > 255 * _ON_PART)
