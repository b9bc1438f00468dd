"""What training is given: the things that were taught, and a place to work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.schemas.base import LabelledBox, Rectangle
from robosight.schemas.networks import NetworkConfig

Vector = NDArray[np.float32]
"""A user's own features, (d,), with NaN where one is missing."""
Sample = Picture | Vector


@dataclass(frozen=True)
class Example:
    """One picture or vector of one object, or of a distractor when `label` is None."""

    id: int
    name: str
    label: str | None
    digest: str
    """A hash of the file's bytes: the same file has the same digest in any model."""
    load: Callable[[], Sample]
    """Reads the sample anew at each call, from any thread, so that a data set need not fit in memory."""
    box: Rectangle | None = None


@dataclass(frozen=True)
class Scene:
    """A picture with a box around each taught object in it."""

    id: int
    name: str
    digest: str
    load: Callable[[], Picture]
    objects: Sequence[LabelledBox]


@dataclass(frozen=True)
class Dataset:
    """Everything that a model has been shown."""

    examples: Sequence[Example]
    scenes: Sequence[Scene] = ()
    calibration: Sequence[Example] = ()
    """Pictures from the place of work, which set thresholds and are never fitted.

    One with no label, or with a label that is not taught, must not be named.
    """


class FeatureCache(Protocol):
    """Keeps what was computed from a file, for as long as the file is kept. Safe from any thread."""

    def get(self, digest: str, recipe: str) -> bytes | None:
        """Give what was stored. `recipe` names everything but the file that the value depends on."""

    def put(self, digest: str, recipe: str, value: bytes) -> None:
        """Store a value. An empty `digest` is for one that belongs to no file."""


class MemoryCache:
    """A feature cache that lasts as long as the process."""

    def __init__(self) -> None:
        self._values: dict[tuple[str, str], bytes] = {}

    def get(self, digest: str, recipe: str) -> bytes | None:
        return self._values.get((digest, recipe))

    def put(self, digest: str, recipe: str, value: bytes) -> None:
        self._values[digest, recipe] = value


@dataclass(frozen=True)
class TrainingContext:
    """What a training may use besides its data set."""

    networks: NetworkConfig = field(default_factory=NetworkConfig)
    cache: FeatureCache = field(default_factory=MemoryCache)
    threads: int = 1
    progress: Callable[[str, int, int], None] = lambda stage, done, total: None
    """Called with the stage's name, and how many of how many steps of it are done."""
