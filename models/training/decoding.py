"""Settling, once for all that a model was taught, how its files are read."""

from dataclasses import dataclass, replace
from typing import TypeVar, cast

from robosight.camera.formats.bit_depth import settle
from robosight.camera.picture import Decoding, Picture
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example, Sample, Scene
from robosight.models.training.context import FeatureCache, TrainingContext
from robosight.schemas.live.cameras import BitDepth

_Taught = TypeVar("_Taught", Example, Scene)


def settle_decoding(dataset: Dataset, bit_depth: BitDepth | None, context: TrainingContext) -> Decoding:
    """Take the depth that was asked for, or else the least that holds the 16-bit pictures which state none."""
    taught: list[Example | Scene] = [*dataset.examples, *dataset.scenes, *dataset.calibration]
    in_use = [(image.name, bits) for image in taught if (bits := _bits_in_use(image, context.cache))]
    needed = settle([bits for _, bits in in_use])
    if bit_depth and needed and needed > bit_depth:
        name = next(name for name, bits in in_use if bits == needed)
        raise BadInput(f"bit_depth is {bit_depth}, and {name} uses {needed} bits a sample.", code="bad_settings")
    return Decoding(bit_depth or needed)


def read_as(decoding: Decoding, dataset: Dataset, context: TrainingContext) -> tuple[Dataset, TrainingContext]:
    """Give the data set as it is read in this way, and a cache that holds nothing which was read in another."""

    def reading(image: _Taught) -> _Taught:
        def load() -> Sample:
            sample = image.load()
            return sample.read_as(decoding) if isinstance(sample, Picture) else sample

        return replace(image, load=load)  # type: ignore[arg-type]

    read = replace(
        dataset,
        examples=[reading(example) for example in dataset.examples],
        scenes=[reading(scene) for scene in dataset.scenes],
        calibration=[reading(example) for example in dataset.calibration],
        bad=[reading(example) for example in dataset.bad],
    )
    return read, replace(context, cache=_CacheOf(decoding, context.cache))


def _bits_in_use(image: Example | Scene, cache: FeatureCache) -> BitDepth | None:
    if (stored := cache.get(image.digest, recipe := "bits in use 1")) is None:
        sample = image.load()
        stored = bytes([(sample.bits_in_use or 0) if isinstance(sample, Picture) else 0])
        cache.put(image.digest, recipe, stored)
    return cast("BitDepth", stored[0]) or None


@dataclass(frozen=True)
class _CacheOf:
    decoding: Decoding
    cache: FeatureCache

    def get(self, digest: str, recipe: str) -> bytes | None:
        return self.cache.get(digest, self._named(digest, recipe))

    def put(self, digest: str, recipe: str, value: bytes) -> None:
        self.cache.put(digest, self._named(digest, recipe), value)

    def _named(self, digest: str, recipe: str) -> str:
        return f"{recipe} {self.decoding.edition} {self.decoding.bit_depth}" if digest else recipe
