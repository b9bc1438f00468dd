"""The examples that were taught whole, kept small, so that a request which shows one's very place is noticed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import Pixels, Size
from robosight.errors import RobosightError
from robosight.models.features.background.subtraction import LAYOUT_LENGTH, SIDE, layout
from robosight.models.maths.arrays import Features, State

_LENGTH = LAYOUT_LENGTH + 1
_LEAST_COSINE = 0.6
_STEEP = 0.1
"""A step in log brightness counts no more than this, so that the object does not outweigh its background."""
_PLAIN = 0.5
"""Is added to every pattern, so that two nearly plain pictures are alike."""
_MOST_COMPARED = 2
_NOISE = 6
"""In grey levels, at half a thumbnail's size."""
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 97, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)


@dataclass(frozen=True, eq=False)
class Scenes:
    """Thumbnails as JPEG files, of which a request decodes only those that are laid out as it is."""

    patterns: Features = field(default_factory=lambda: np.empty((0, _LENGTH), np.float32))
    sizes: NDArray[np.int64] = field(default_factory=lambda: np.empty((0, 2), np.int64))
    files: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    """One after another."""
    starts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    """(n + 1,): where each file begins, and the last ends."""

    @classmethod
    def of(cls, thumbnails: Sequence[Pixels]) -> Self:
        """Keep some thumbnails."""
        if not thumbnails:
            return cls()
        files = [cv2.imencode(".jpg", pixels[..., ::-1], _JPEG)[1] for pixels in thumbnails]
        sizes = np.array([pixels.shape[1::-1] for pixels in thumbnails])
        patterns = np.array([*map(_pattern, thumbnails)])
        return cls(patterns, sizes, np.concatenate(files), np.cumsum([0, *map(len, files)]))

    @classmethod
    def restore(cls, state: State) -> Self:
        """Rebuild saved scenes. Raises ValueError or the like if they are malformed."""
        scenes = cls(**state)
        try:
            sizes = [list(scenes.pixels(n).shape[1::-1]) for n in range(len(scenes.starts) - 1)]
        except RobosightError as error:
            raise ValueError("a scene's picture is malformed") from error
        if scenes.patterns.shape != (len(sizes), _LENGTH) or scenes.sizes.tolist() != sizes:
            raise ValueError("the scenes are malformed")
        return scenes

    def __len__(self) -> int:
        return len(self.patterns)

    def have(self, size: Size) -> bool:
        """Say whether a thumbnail of this size is among them."""
        return bool(len(self) and (self.sizes == size).all(axis=1).any())

    def holds(self, seen: Pixels) -> bool:
        """Say whether a thumbnail is one of those very pictures."""
        return bool((self.patterns == _pattern(seen)).all(axis=1).any())

    def like(self, seen: Pixels) -> list[int]:
        """Give the scenes that a thumbnail may show, the likeliest first."""
        cosines = np.where((self.sizes == seen.shape[1::-1]).all(axis=1), self.patterns @ _pattern(seen), -1)
        return [n for n in (-cosines).argsort(kind="stable")[:_MOST_COMPARED].tolist() if cosines[n] > _LEAST_COSINE]

    def may_have_changed(self, seen: Pixels) -> bool:
        """Say whether a thumbnail is like a scene, and yet differs from it somewhere by more than noise."""
        if not (alike := self.like(seen)):
            return False
        now, then = (cv2.resize(pixels, None, fx=0.5, fy=0.5) for pixels in (seen, self.pixels(alike[0])))
        return bool(cv2.absdiff(now, then).max() > _NOISE)

    def pixels(self, number: int) -> Pixels:
        """Give one scene's thumbnail."""
        return EncodedPicture(self.files[self.starts[number] : self.starts[number + 1]].tobytes(), SIDE**2).rgb()


def _pattern(seen: Pixels) -> Features:
    """Give the layout at unit length: other exposure changes the size of its steps, but not their pattern."""
    steps = np.append(layout(seen).clip(-_STEEP, _STEEP), np.float32(_PLAIN))
    return np.asarray(steps / np.linalg.norm(steps), np.float32)
