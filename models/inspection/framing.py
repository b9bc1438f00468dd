"""What of a picture is inspected: all of it, or a window that follows the part as it shifts and turns."""

from dataclasses import dataclass
from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.inspection.silhouette import ANGLES, Blob, Survey, likeness_by_turn
from robosight.models.maths.arrays import Features, Floats
from robosight.schemas.base import Rectangle, Strict

CELL = 16
"""The side of a patch in a view's pixels."""


class Following(Strict):
    """How to find the part on its backdrop. Lengths are in the good parts' radius of gyration."""

    level: float = Field(gt=0, description="By how many grey levels the part differs from the backdrop.")
    radii: tuple[float | None, float | None, float | None] = Field(
        description="That radius in each of `Survey.units`. Null where the good parts differ in it."
    )
    reach: float = Field(ge=0, description="The largest turn that is undone, in radians.")
    direction: float = Field(description="Of the window's rows in the reference picture, in radians.")
    elongated: bool = Field(description="Whether the rows follow the part's long axis.")
    window: tuple[float, float, float, float] = Field(description="Left, top, width and height from the centre.")
    backdrop: tuple[float, float, float] = Field(description="The usual colour of the backdrop.")
    backdrop_spread: float = Field(ge=0, description="How far from that the taught backdrops are, at most.")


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


@dataclass(frozen=True, eq=False)
class Framing:
    """How one label's pictures become views."""

    grid: Size
    """Columns and rows of patches."""
    following: Following | None
    rings: Features
    """Of the reference picture."""
    footprint: NDArray[np.uint8]
    """(rows, columns): the patches that good parts cover."""

    def view(self, picture: Picture, box: Rectangle | None) -> View:
        """Cut out what is inspected of a picture, or of a box in it."""
        size = (self.grid[0] * CELL, self.grid[1] * CELL)
        if self.following is None:
            region = picture.inside(box) if box else Rectangle(0, 0, *picture.size)
            return View(picture.rgb(size, region), _stretch(size, region), self.footprint > 0)
        survey = Survey(picture, box)
        blob = _part(survey, self.following)
        pose = pose_of(survey, blob, self.following, self.rings)
        to_survey = pose.matrix() @ np.vstack([self._to_own(self.following), [0, 0, 1]])
        to_source = np.column_stack([to_survey[:, :2] * survey.step, survey.to_source(to_survey[:, 2])])
        pixels, on_part = _warped(picture, survey.region, to_source, size), self.footprint
        if blob is not None:
            outline = self.in_view(pose.own(blob))
            on_part = on_part | self.covered([outline])
            pixels = _on_usual_backdrop(pixels, outline, survey.colour, self.following)
        return View(pixels, to_source, on_part > 0)

    def in_view(self, points: Floats) -> NDArray[np.int32]:
        """Turn (n, 2) of the part's own coordinates into pixels of the view."""
        assert self.following is not None
        to_own = self._to_own(self.following)
        return np.asarray(np.rint((points - to_own[:, 2]) / to_own.diagonal()), np.int32)

    def covered(self, outlines: list[NDArray[np.int32]]) -> NDArray[np.uint8]:
        """(rows, columns): 1 for the patches in or beside the convex hull of any outline."""
        columns, rows = self.grid
        mask = np.zeros((rows * CELL, columns * CELL), np.uint8)
        for outline in outlines:
            cv2.fillConvexPoly(mask, cv2.convexHull(outline), (1,))
        grown = cv2.dilate(mask, np.ones((CELL + 1, CELL + 1), np.uint8))
        return np.asarray(grown.reshape(rows, CELL, columns, CELL).max(axis=1).max(axis=2))

    def _to_own(self, following: Following) -> Floats:
        left, top, width, height = following.window
        across, down = width / (self.grid[0] * CELL), height / (self.grid[1] * CELL)
        return np.array([[across, 0, left + across / 2], [0, down, top + down / 2]])


def main_blob(blobs: list[Blob]) -> Blob | None:
    """Pick the part. What reaches the edge, such as a belt's side or a neighbour, must be much the largest."""
    return max(blobs, key=lambda blob: blob.area / (4 if blob.at_edge else 1), default=None)


def _part(survey: Survey, following: Following) -> Blob | None:
    """Find the part. If a shadow or a belt's side joins it to the edge, a higher level may cut it free."""
    first = main_blob(survey.blobs(following.level))
    if first is None or not first.at_edge:
        return first
    least = 0.7 * min(part_sizes(survey, following), default=first.radius / 2)
    for factor in (1.5, 2.2, 3.3):
        blob = main_blob(survey.blobs(factor * following.level))
        if blob and not blob.at_edge and blob.radius > least:
            return blob
    return first


def part_sizes(survey: Survey, following: Following) -> list[float]:
    """Give the radii that a good part could have in a survey."""
    return [radius * unit for radius, unit in zip(following.radii, survey.units, strict=True) if radius]


def pose_of(survey: Survey, blob: Blob | None, following: Following, reference: Features) -> Pose:
    """Place the window. Its size is the good parts', so that a short part does not grow to fill it."""
    sizes = part_sizes(survey, following)
    if blob is None:
        middle = (np.add(survey.box[:2], np.divide(survey.box[2:], 2)) - survey.region[:2]) / survey.step
        return Pose(middle, sizes[-1] if sizes else survey.units[1] / 4, following.direction)
    radius = min(sizes, key=lambda size: abs(np.log(size / blob.radius)), default=blob.radius)
    if not following.reach:
        return Pose(blob.centre, radius, following.direction)
    likeness = likeness_by_turn(survey.rings(blob), reference)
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


def _stretch(size: Size, region: Rectangle) -> Floats:
    across, down = region.width / size[0], region.height / size[1]
    return np.array([[across, 0, region.x + (across - 1) / 2], [0, down, region.y + (down - 1) / 2]])


def _warped(picture: Picture, region: Rectangle, to_source: Floats, size: Size) -> Pixels:
    """Sample a region that has first been scaled to about the view's own resolution, so that nothing aliases."""
    step = max(1.0, float(np.linalg.norm(to_source[:, :2], axis=0).min()))
    reduced = (max(1, round(region.width / step)), max(1, round(region.height / step)))
    to_reduced = cv2.invertAffineTransform(_stretch(reduced, region)) @ np.vstack([to_source, [0, 0, 1]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    source = picture.rgb(reduced, region)
    return cast("Pixels", cv2.warpAffine(source, to_reduced, size, flags=flags, borderMode=cv2.BORDER_REPLICATE))


def _on_usual_backdrop(pixels: Pixels, outline: NDArray[np.int32], colour: Floats, following: Following) -> Pixels:
    """Repaint a backdrop that no good picture had, since patches on the part's edge see it too."""
    change = np.array(following.backdrop) - colour
    if np.abs(change).max() <= following.backdrop_spread + 12:
        return pixels
    part = np.zeros(pixels.shape[:2], np.float32)
    cv2.fillPoly(part, [outline], (1,))
    # Near the outline, a pixel is part as far as it differs from the backdrop.
    contrast = np.abs(pixels - colour).max(axis=2)
    near = np.ones((CELL // 2 + 1, CELL // 2 + 1), np.uint8)
    share = np.clip(contrast / np.maximum(cv2.dilate(contrast, near), following.level), 0, 1)
    share = np.maximum(share * cv2.dilate(part, near), cv2.erode(part, near))
    return np.asarray(np.clip(pixels + (1 - share[..., None]) * change, 0, 255), np.uint8)
