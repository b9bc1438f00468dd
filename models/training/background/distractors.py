"""The empty place, and parts of it, as pictures that must not be named."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from robosight.camera.picture import ArrayPicture, Picture, Pixels, fitted
from robosight.models.dataset import Example
from robosight.models.features.background.cropping import Background, Backgrounds, framed
from robosight.models.features.background.regions import Box, blobs, grown, mask_of, touching
from robosight.models.features.background.subtraction import Change
from robosight.models.training.background.fitting import fit_backgrounds
from robosight.models.training.background.views import LEAST_FRAME, Frame, sampled_frames
from robosight.models.training.context import TrainingContext
from robosight.schemas.base import Rectangle

_CROPS = 16
_TRIES = 20


def empty_places(examples: Sequence[Example], backgrounds: Backgrounds, context: TrainingContext) -> list[Example]:
    """Give each background that is known to be empty, and crops of the examples that lie beside their objects.

    There are none where a label may itself be the empty place.
    """
    if not backgrounds.places:
        return []
    empty = [_as_example(place.pixels) for place in backgrounds.places if len(place.looks) and not len(place.resting)]
    frames = sampled_frames([e for e in examples if e.label is not None and not e.box], context)[:_CROPS]
    each = -(-_CROPS // max(len(frames), 1))
    for frame in frames:
        crops = zip(range(each), _beside(frame, backgrounds), strict=False)
        empty += [replace(frame.example, label=None, box=box) for _, box in crops]
    return empty


def emptied_frames(examples: Sequence[Example], context: TrainingContext) -> list[Example]:
    """Give a fixed camera's whole frames with the object painted out, for features that are not cropped to it."""
    frames = sampled_frames([example for example in examples if not example.box], context)
    frames = [frame for frame in frames if max(frame.size) >= LEAST_FRAME]
    backgrounds = fit_backgrounds([frame.example for frame in frames], context)
    emptied = (_emptied(frame, backgrounds) for frame in frames[:_CROPS] if frame.example.label and backgrounds.places)
    return [_as_example(pixels) for pixels in emptied if pixels is not None]


def _emptied(frame: Frame, backgrounds: Backgrounds) -> Pixels | None:
    if not (sighted := _sighted(frame, backgrounds)):
        return None
    place, change, box = sighted
    ground = cv2.inpaint(place.pixels, mask_of(list(place.hidden), place.pixels).view(np.uint8), 3, cv2.INPAINT_TELEA)
    size = fitted(frame.size, 2 * LEAST_FRAME)
    covered = cv2.resize(mask_of([grown(change.in_thumbnail(box), 1)], place.pixels).view(np.uint8), size)
    return np.where(covered[..., None], cv2.resize(ground, size), cast("Picture", frame.example.load()).rgb(size))


def _sighted(frame: Frame, backgrounds: Backgrounds) -> tuple[Background, Change, Box] | None:
    """Give the place that a frame shows, and its object's box there, unless the empty place is itself a label."""
    if not (match := backgrounds.match(frame.pixels)):
        return None
    place, change = match
    box = place.locate(change)
    # With a resting place that hides nothing, a label is the background.
    return None if box is None or len(place.resting) > len(place.hidden) else (place, change, box)


def _as_example(pixels: Pixels) -> Example:
    picture = ArrayPicture(pixels)
    digest = hashlib.sha256(pixels.tobytes()).hexdigest()
    return Example(0, "the empty place", None, digest, lambda: picture, Rectangle(0, 0, *picture.size))


def _beside(frame: Frame, backgrounds: Backgrounds) -> Iterator[Rectangle]:
    """Give crops of the object's size that hold nothing but background. A picture gives the same ones each time."""
    if not (sighted := _sighted(frame, backgrounds)):
        return
    place, change, box = sighted
    taken = np.array([box, *place.hidden, *(blob.box for blob in blobs(change.strength))])
    cells, crop = np.array(frame.pixels.shape[1::-1]), np.array(framed(box, frame.size)[2:])
    random = np.random.default_rng(list(frame.example.digest.encode()))
    for corner in random.integers(0, frame.size - crop, (_TRIES, 2), endpoint=True):
        if not touching(taken, np.concatenate([corner, corner + crop]) * np.tile(cells / frame.size, 2)).any():
            yield Rectangle(*corner.tolist(), *crop.tolist())
