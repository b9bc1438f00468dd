"""What a training may use besides its data set: networks, a cache of features, threads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from robosight.schemas.networks import NetworkConfig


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
