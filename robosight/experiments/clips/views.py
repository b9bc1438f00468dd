"""The paper's data: five clips, and 80 views of each with the vertices read from a rendered picture."""

from dataclasses import dataclass

import numpy as np

from robosight.experiments.clips import wire
from robosight.experiments.clips.recovery import recover
from robosight.experiments.clips.wire import VERTICES, Points

CLIPS = 5
_TOLERANCE = 0.15
_MOST_TRIES = 20


@dataclass(frozen=True)
class Views:
    """Some views of each clip. The first two axes are the clip and the view."""

    truth: Points
    """(..., 6, 3), as `wire.random_view` gives them."""
    points: Points
    """(..., 6, 2), as they were recovered. NaN marks a vertex that is missing."""

    def take(self, which: np.ndarray) -> "Views":
        """Give the views at the indices `which`."""
        return Views(self.truth[:, which], self.points[:, which])

    def occluded(self, radius: float) -> "Views":
        """Give the same views without the vertices that a wire of that radius hides."""
        hidden = np.array([[wire.hidden_vertices(view, radius) for view in clip] for clip in self.truth])
        return Views(self.truth, np.where(hidden[..., None], np.nan, self.points))


@dataclass(frozen=True)
class Photographs:
    """What came of reading the pictures."""

    good: Views
    """Views whose six vertices were all found, put in the clip's own order. The paper's studies assume such."""
    unscreened: Views
    """Further views just as they were read, faults and all."""
    share_good: float
    error_pixels: float
    """The mean distance of a good view's vertices from the truth."""


def _photograph(clip: Points, random: np.random.Generator) -> tuple[Points, Points]:
    view = wire.random_view(clip, random)
    found = wire.from_pixels(recover(wire.render(view, wire.THIN, random)))
    return view, np.pad(found, ((0, VERTICES - len(found)), (0, 0)), constant_values=np.nan)


def photograph(random: np.random.Generator, good: int, unscreened: int) -> Photographs:
    """Make the clips, and picture each until it has `good` good views."""
    kept: list[list[tuple[Points, Points]]] = []
    further, tries = [], 0
    while len(kept) < CLIPS:
        clip, views = wire.random_clip(random), []
        for _ in range(_MOST_TRIES * good):
            view, found = _photograph(clip, random)
            tries += 1
            orders = [o for o in (found, found[::-1]) if np.linalg.norm(o - view[:, :2], axis=1).max() < _TOLERANCE]
            views += [(view, order) for order in orders[:1]]
            if len(views) == good:
                kept.append(views)
                further.append([_photograph(clip, random) for _ in range(unscreened)])
                break
    sound, raw = (Views(*(np.array([[v[i] for v in clip] for clip in c]) for i in (0, 1))) for c in (kept, further))
    error = np.linalg.norm(sound.points - sound.truth[..., :2], axis=-1).mean() * wire.PIXELS_PER_UNIT
    return Photographs(sound, raw, CLIPS * good / tries, float(error))
