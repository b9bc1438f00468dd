"""Examples as thumbnails, and the groups of them that one fixed camera took."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from safetensors.numpy import load, save

from robosight.camera.picture import Picture, Pixels, Size
from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.models.dataset import Example
from robosight.models.features.background.subtraction import (
    SAME_LAYOUT,
    SIDE,
    Subtractor,
    layout,
    layout_distance,
    thumbnail,
)
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped

SAMPLE = 192
"""Fixed views are sought among so many pictures."""
_LEAST_SIDE = 160
"""A smaller picture is a crop already, with no detail to spare."""
LEAST_FRAME = 320
"""A smaller picture is more likely a crop than a camera's frame."""
_MOST_TRIES = 8
"""So many views are tried, the best supported first."""
_MOST_CHANGED = 0.35


@dataclass(frozen=True, eq=False)
class Frame:
    """An example's thumbnail, and the size of its picture."""

    example: Example
    pixels: Pixels
    size: Size


def frame_of(example: Example, context: TrainingContext) -> Frame | None:
    """Give an example's thumbnail, from the cache where it has it. None for a vector."""
    recipe = f"thumbnail {SIDE}"
    if (stored := context.cache.get(example.digest, recipe)) is None:
        if not isinstance(picture := example.load(), Picture):
            return None
        try:
            stored = save({"pixels": np.ascontiguousarray(thumbnail(picture)), "size": np.array(picture.size)})
        except (BadInput, TooLarge, Unsupported) as error:
            raise error.about(example.name) from error
        context.cache.put(example.digest, recipe, stored)
    arrays = load(stored)
    width, height = arrays["size"].tolist()
    return Frame(example, arrays["pixels"], (width, height))


def sampled_frames(examples: Sequence[Example], context: TrainingContext, most: int = SAMPLE) -> list[Frame]:
    """Take pictures from each label in turn, by their hashes, so that more examples change the choice little."""
    turns: Counter[str | None] = Counter()
    ranked = []
    for _, example in sorted({(e.digest, e.label or ""): e for e in examples}.items()):
        turns[example.label] += 1
        ranked.append((turns[example.label], example))
    sample = [example for _, example in sorted(ranked, key=lambda pair: pair[0])[:most]]
    return [frame for frame in mapped(partial(frame_of, context=context), sample, "backgrounds", context) if frame]


def fixed_views(frames: Sequence[Frame]) -> list[list[Frame]]:
    """Give the groups of frames that show one view. The first of each is the one that the others were matched to."""
    frames = [frame for frame in frames if max(frame.size) >= _LEAST_SIDE]
    if len(frames) < 2:
        return []
    layouts = np.array([layout(frame.pixels) for frame in frames])
    likeness = np.maximum(SAME_LAYOUT - np.array([layout_distance(layouts, one) for one in layouts]), 0)
    # A camera's pictures have one size, while crops that merely share a shape do not.
    sizes = np.array([frame.size for frame in frames])
    support = likeness * (sizes[:, None] == sizes).all(axis=2)
    views, left, tried = [], np.ones(len(frames), np.bool_), list[int]()
    for _ in range(_MOST_TRIES):
        votes = (support * left).sum(axis=1) * left * (np.count_nonzero(support * left, axis=1) > 1)
        votes[tried] = 0
        if not votes.any():
            break
        tried.append(seed := int(votes.argmax()))
        first, subtractor = frames[seed].pixels, Subtractor(frames[seed].pixels)
        others = [int(n) for n in np.flatnonzero(likeness[seed] * left) if n != seed]
        same = [seed, *(n for n in others if frames[n].pixels.shape == first.shape and shows(subtractor, frames[n]))]
        if len(same) > 1:
            left[same] = False
            views.append([frames[n] for n in same])
    return views


def shows(subtractor: Subtractor, frame: Frame) -> bool:
    """Say whether a frame is of a background's view."""
    change = subtractor.compare(frame.pixels)
    return change.same_place and bool(np.mean(change.strength > 1) < _MOST_CHANGED)
