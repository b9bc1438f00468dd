"""The backgrounds that a fixed camera showed in the examples, and the crop around whatever stands before one."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Self

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.features.background.alignment import Plane
from robosight.models.features.background.regions import (
    LEAST_MASS,
    Blob,
    Box,
    blobs,
    cells_of,
    grown,
    major,
    mask_of,
    on_plain_ground,
    touching,
    union,
)
from robosight.models.features.background.scenes import Scenes
from robosight.models.features.background.subtraction import (
    SAME_LAYOUT,
    SIDE,
    Change,
    Subtractor,
    contrast,
    in_tolerances,
    layout,
    layout_distance,
    opponent,
    thumbnail,
    thumbnail_size,
)
from robosight.models.maths.arrays import Features, State, section, sections
from robosight.schemas.base import Rectangle

_LARGEST_SHARE = 0.4
"""An object whose crop would cover more of the frame is a close-up already, and keeps the whole frame."""
LOOK_LENGTH = 66
SAME_LOOK = 0.4
"""The squared distance within which two looks may be of one object. Those with no colour in common have 2."""
_HOME_PENALTY = 4
"""Where objects always stood the background is a part of their look, and so seems familiar even when they left."""
_REARRANGED = 0.33
_MOST_COMPARED = 2
"""Of several backgrounds, only so many are compared in full."""
_SCENE_MISFIT = 0.25
"""A camera that merely stands about where it stood for a scene fits it less well, and shows changes that are none."""
_MARGIN = 1.1
_MOST_ASPECT = 2
_LEAST_SIDE = 8
_SIDE_STEPS = 6
"""Crops come in this many sizes for each doubling, and on a grid, so that more examples seldom move one."""
_GRID = 12


def look_of(rgb: Pixels, box: Box) -> Features:
    """(LOOK_LENGTH,): a box's colours and size, which are enough to tell an object from a shadow or a bystander."""
    inset = (box[2:] - box[:2]) // 5
    middle = rgb[cells_of(box + np.concatenate([inset, -inset]))]
    counts = cv2.calcHist([middle], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3).ravel()
    return np.concatenate([np.sqrt(counts / counts.sum()), np.log(np.sort(box[2:] - box[:2])) / 2], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Background:
    """One view of a fixed camera."""

    pixels: Pixels
    """(h, w, 3): the thumbnail of the empty place, as far as the examples showed it."""
    hidden: Box
    """(n, 4): where an object stood in most examples, so that `pixels` may show that and not the place."""
    resting: Box
    """(0 or 1, 4): where to look if nothing differs, because `pixels` may show a taught object or label."""
    looks: Features
    """(m, LOOK_LENGTH): what the taught objects look like. Empty if nothing moved, and the whole scene is taught."""
    least_sides: Box
    """(m,): for each look, the least side of its box. Above 0 where a label of the same colours has another size."""
    spans: Box
    """(m, 4): for each look, a box to take in. Not empty where the same object has another label in another spot."""

    @classmethod
    def of(cls, pixels: Pixels, hidden: Sequence[Box] = ()) -> Self:
        """Give a view that has no looks yet."""
        nowhere = np.empty((0, 4))
        resting = union(hidden)[None] if hidden else nowhere
        looks = np.empty((0, LOOK_LENGTH), np.float32)
        return cls(pixels, np.reshape(hidden, (-1, 4)), resting, looks, np.empty(0), nowhere)

    @cached_property
    def subtractor(self) -> Subtractor:
        """Compares thumbnails with this background."""
        return Subtractor(self.pixels, mask_of([*self.hidden, *self.resting], self.pixels))

    @cached_property
    def layout(self) -> Plane:
        """What tells this background from others at a glance."""
        return layout(self.pixels)

    def changed(self, change: Change) -> list[Blob]:
        """Give the blobs of a change. Where an object is expected, a fainter one counts."""
        found = blobs(change.strength, LEAST_MASS / 4)
        return [blob for blob in found if blob.mass >= LEAST_MASS or touching(self.resting, blob.box).any()]

    def locate(self, change: Change) -> Box | None:
        """Give the object's box. Of several things, that is the one, or the group, most like a taught one."""
        found = self.changed(change)
        if not found:
            return self.resting[0] if len(self.resting) else None
        if not len(self.looks) and self._is_rearranged(union(major(found)), change):
            return None
        boxes = [self.widened(blob.box) for blob in found]
        if (boxes[0] == boxes).all():
            return boxes[0]
        # A gap where the background has a thing like the taught ones, as in a rack, must not be passed over.
        for box in major(found):
            familiar = self._unfamiliarity(self.pixels, box) < SAME_LOOK
            if familiar and not touching(self.hidden, box).any() and self.has_vanished(box, change):
                return box
        boxes += [self.widened(union(major(found))), *self.resting]
        penalties = [_HOME_PENALTY if touching(self.hidden, box).any() else 1 for box in boxes]
        distances = [*map(partial(self._unfamiliarity, change.relit), boxes)]
        return boxes[int(np.argmin(np.multiply(penalties, distances)))]

    def has_vanished(self, box: Box, change: Change) -> bool:
        """Say whether a change is a thing that has gone, for it took its edges along."""
        cells = cells_of(grown(box, 1))
        before, after = (contrast(opponent(rgb[cells])).mean() for rgb in (self.pixels, change.relit))
        return bool(after < before / 2)

    def elsewhere(self, seen: Pixels, *, guess: bool) -> Box | None:
        """Seek the object before another background: what stands out on a plain one and looks taught.

        To `guess` is to take the likeliest of those, of where the object always stood, and of the whole frame.
        """
        things = [blob.box for blob in on_plain_ground(seen)]
        if guess:
            whole = np.array([0, 0, *seen.shape[1::-1]], np.float64)
            return min([whole, *self.resting, *self.hidden, *things], key=partial(self._unfamiliarity, seen))
        return next((box for box in things[:1] if self._unfamiliarity(seen, box) < SAME_LOOK), None)

    def in_context(self, box: Box, change: Change) -> Box:
        """Enlarge the box of an object whose label depends on its size or position, which a tight crop would lose."""
        if not (self.least_sides.any() or self.spans.any()):
            return box
        distances = self._distances(change.relit, box)
        if distances[nearest := distances.argmin()] > SAME_LOOK:
            return box
        middle, half = (box[:2] + box[2:]) / 2, self.least_sides[nearest] / 2
        span = self.spans[nearest] if self.spans[nearest].any() else box
        return union([box, span, np.concatenate([middle - half, middle + half])])

    def widened(self, box: Box) -> Box:
        """Take in the hidden regions that a box touches, where a part of the object may not differ."""
        return union([box, *self.hidden[touching(self.hidden, box)]]) if len(self.hidden) else box

    def _is_rearranged(self, box: Box, change: Change) -> bool:
        """Say whether a box holds the same colours as before in other cells, as it does when a thing is nudged."""
        before, after = (
            opponent(rgb[cells_of(grown(box, 2))]).reshape(-1, 1, 3) for rgb in (self.pixels, change.relit)
        )
        unexplained = in_tolerances(np.sort(after, axis=0) - np.sort(before, axis=0)).sum()
        return bool(unexplained < _REARRANGED * in_tolerances(after - before).sum())

    def _unfamiliarity(self, rgb: Pixels, box: Box) -> float:
        return float(self._distances(rgb, box).min(initial=np.inf))

    def _distances(self, rgb: Pixels, box: Box) -> Features:
        return np.asarray(np.square(self.looks - look_of(rgb, box)).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Backgrounds:
    """All the fixed backgrounds of a version. With none, every picture keeps its whole frame."""

    places: Sequence[Background] = ()
    always_small: bool = False
    """Whether nearly all examples showed one of them, so that a whole frame is unlikely to be named."""
    lone: int = 0
    """How many of the last places are one picture each, and so no sign of a fixed camera. Only training asks."""
    scenes: Scenes = field(default_factory=Scenes)
    """The pictures that show none of the places. Each would otherwise be named with its object gone."""

    @property
    def fixed(self) -> Sequence[Background]:
        """The places that several pictures showed."""
        return self.places[: len(self.places) - self.lone]

    def crop(self, picture: Picture) -> Rectangle:
        """Give the part of a picture that holds the object. That is all of it if none is found."""
        size = thumbnail_size(picture.size)
        # Most requests show no scene, or one as it was taught. That is seen from the decode that the network needs.
        if self._of_size(size) or (self.scenes.have(size) and self.scenes.may_have_changed(picture.rgb(size))):
            return self.crop_of(thumbnail(picture), picture.size)
        return Rectangle(0, 0, *picture.size)

    def crop_of(self, seen: Pixels, size: Size, *, occupied: bool = False) -> Rectangle:
        """Do the same from the thumbnail of a picture of this size.

        One that is known to be `occupied` gets its likeliest spot, however faint, and so never passes for empty.
        """
        box = None
        if match := self.match(seen):
            place, change = match
            if (box := place.locate(change)) is not None:
                box = change.in_thumbnail(place.in_context(box, change))
            elif occupied and len(place.looks):
                box = change.in_thumbnail(_strongest_spot(change.strength))
        elif self.scenes and (changed := self._in_scenes(seen)):
            box = None if any(one is None for one in changed) else changed[0]
        elif places := self._of_size(thumbnail_size(size)):
            box = places[0].elsewhere(seen, guess=self.always_small)
        return Rectangle(0, 0, *size) if box is None else framed(box, size)

    def match(self, seen: Pixels) -> tuple[Background, Change] | None:
        """Give the background that a thumbnail shows, and how it differs from that."""
        places = self._of_size((seen.shape[1], seen.shape[0]))
        if places:
            distances = layout_distance(np.array([place.layout for place in places]), layout(seen))
            nearest = np.argsort(distances, kind="stable")[:_MOST_COMPARED]
            # A still scene is taught whole, and most requests do not show it.
            places = [places[n] for n in nearest if len(places[n].looks) or distances[n] < SAME_LAYOUT]
        changes = ((place, place.subtractor.compare(seen)) for place in places)
        return next(((place, change) for place, change in changes if change.same_place), None)

    def state(self) -> State:
        """Give the arrays that `restore` needs: none if there is no background."""
        arrays = sections({str(n): asdict(place) for n, place in enumerate(self.places)}, ".")
        arrays |= {"always_small": np.array(self.always_small)} if arrays else {}
        return arrays | sections({"scenes": asdict(self.scenes)} if self.scenes else {}, ".")

    @classmethod
    def restore(cls, state: State) -> Self:
        """Rebuild saved backgrounds. Raises ValueError, KeyError or the like if they are malformed."""
        count = sum(name.endswith(".pixels") for name in state)
        places = [Background(**section(state, str(n), ".")) for n in range(count)]
        scenes = Scenes.restore(section(state, "scenes", "."))
        return cls([*map(_checked, places)], bool(places and state["always_small"]), scenes=scenes)

    def _in_scenes(self, seen: Pixels) -> list[Box | None]:
        """Give what has changed in each scene whose place a thumbnail shows. None if nothing has."""
        if self.scenes.holds(seen):
            return [None]  # This spares training the comparison of each with itself.
        changed: list[Box | None] = []
        for number in self.scenes.like(seen):
            scene = Background.of(self.scenes.pixels(number))
            change = scene.subtractor.compare(seen)
            if change.same_place and (change.motion is None or change.misfit < _SCENE_MISFIT):
                changed.append(None if (box := scene.locate(change)) is None else change.in_thumbnail(box))
        return changed

    def _of_size(self, size: Size) -> list[Background]:
        return [place for place in self.places if place.pixels.shape[1::-1] == size]


def framed(box: Box, size: Size) -> Rectangle:
    """Give the crop around a box, in pixels of a picture of this size."""
    corners, cells = box.tolist(), thumbnail_size(size)
    sides = [corners[2 + axis] - corners[axis] for axis in (0, 1)]
    shortest = max(max(sides) / _MOST_ASPECT, _LEAST_SIDE)
    sides = [2 ** (math.ceil(_SIDE_STEPS * math.log2(_MARGIN * max(side, shortest))) / _SIDE_STEPS) for side in sides]
    if math.prod(map(min, sides, cells)) > _LARGEST_SHARE * math.prod(cells):
        return Rectangle(0, 0, *size)
    starts, extents = [], []
    for axis, side in enumerate(sides):
        scale, step = size[axis] / cells[axis], side / _GRID
        middle = round((corners[axis] + corners[2 + axis]) / 2 / step) * step
        extents.append(min(max(round(side * scale), 1), size[axis]))
        starts.append(min(max(round(middle * scale - extents[-1] / 2), 0), size[axis] - extents[-1]))
    return Rectangle(*starts, *extents)


def _strongest_spot(strength: Plane) -> Box:
    middle = np.array(cv2.minMaxLoc(cv2.GaussianBlur(strength**2, (0, 0), 1.5))[3]) + 0.5
    return np.concatenate([middle - _LEAST_SIDE / 2, middle + _LEAST_SIDE / 2])


def _checked(place: Background) -> Background:
    height, width, colours = place.pixels.shape
    count, boxes = len(place.looks), np.concatenate([place.hidden, place.resting]).reshape(-1, 2, 2)
    shapes = [place.hidden.shape[1:], place.looks.shape, place.least_sides.shape, place.spans.shape]
    if (
        (place.pixels.dtype.name, colours, (width, height)) != ("uint8", 3, thumbnail_size((width, height)))
        or shapes != [(4,), (count, LOOK_LENGTH), (count,), (count, 4)]
        or not all((np.abs(values) <= SIDE).all() for values in (place.looks, place.least_sides, place.spans))
        or not ((boxes >= 0).all() and (boxes <= (width, height)).all() and (np.diff(boxes, axis=1) >= 1).all())
    ):
        raise ValueError("a background is malformed")
    return place
