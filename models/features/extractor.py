"""From a sample to its features: the crop, what is seen of it, and the vector that is made of that."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.camera import luminance
from robosight.camera.picture import ArrayPicture, Picture, Pixels
from robosight.errors import BadInput
from robosight.models.dataset import Sample, Vector
from robosight.models.features import augment
from robosight.models.features.background.cropping import Backgrounds
from robosight.models.features.embedding import CustomEmbedding, Embedding, NetworkEmbedding
from robosight.models.features.specs import FeatureSpec
from robosight.models.features.spectrum import magnitude
from robosight.models.maths.arrays import Features
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.trainings.training import TrainSettings

_LARGEST_VALUE = 1e15
_COSTLY_AUGMENTATIONS = {None: 3, False: 3, True: 5}
"""How many of an example's augmentations every stream runs on, by `any_rotation`."""


class Preprocessed(NamedTuple):
    """What is seen of one sample, checked and decoded."""

    seen: NDArray[Any]
    """The pixels that the features are made from, or a vector."""
    crop: Rectangle | None = None
    """None for a vector."""
    hidden: NDArray[np.bool_] | None = None
    """(d,): the features that a mask hides."""
    picture: Picture | None = None
    """For a second look, which has a size of its own."""


class Extractor:
    """The features that a spec describes."""

    def __init__(
        self,
        spec: FeatureSpec,
        networks: NetworkConfig,
        settings: TrainSettings | None = None,
        backgrounds: Backgrounds | None = None,
    ) -> None:
        """Of the settings, only the crop, the preset and `any_rotation` count."""
        self.spec = spec
        self.backgrounds = backgrounds or Backgrounds()
        self._crop, self.paper = (settings.crop, bool(settings.preset)) if settings else (None, False)
        self._any_rotation = settings.any_rotation if settings else False
        self.embedding: Embedding | None = None
        if spec.kind in ("networks", "custom"):
            self.embedding = NetworkEmbedding(spec, networks) if spec.kind == "networks" else CustomEmbedding(networks)
        self.second_look = NetworkEmbedding(spec.second_look, networks) if spec.second_look else None
        self.first_length = sum(block.length for block in self.embedding.blocks) if self.embedding else None
        """How many of a row of `augmented` belong to the first look, if that is known beforehand."""
        looks = [look for look in (self.embedding, self.second_look) if look]
        self.weights = {name: digest for look in looks for name, digest in look.weights.items()}
        """The hash of each network's weights, by name."""
        self.augmentations = augment.plan(self._any_rotation) if self.embedding or self._any_rotation else []
        """Those that an example gets, unless the data set is very large."""

    def recipe(self, box: Rectangle | None) -> str:
        """Name everything but the picture that `augmented` depends on."""
        return repr((self.spec.model_dump(), self.weights, self.paper, box or self._crop, self.augmentations))

    def crop(self, picture: Picture, box: Rectangle | None) -> Rectangle:
        """Give the part of the picture that counts. A box wins over the setting, and that over a fixed background."""
        if self.paper:
            return luminance.paper_crop(picture, box)
        wanted = box or self._crop
        if isinstance(wanted, int):
            return luminance.central_square(picture, wanted)
        return picture.inside(wanted) if wanted else self.backgrounds.crop(picture)

    def view(self, picture: Picture, box: Rectangle | None) -> Pixels:
        """Give what the features are made from: the network's RGB input, or the grey 64x64."""
        seen = self._seen(picture, self.crop(self._picture(picture), box))
        return seen if self.embedding else np.rint(255 * luminance.average_and_decimate(seen)).astype(np.uint8)

    def extract(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Features:
        """Give the (d,) features of the first look, with NaN for a missing value or a hidden pixel."""
        return self.of(self.preprocess(sample, box, hidden))

    def preprocess(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Preprocessed:
        """Do the part of `extract` in which something can be wrong with the sample."""
        if hidden and self.spec.kind != "luminance":
            raise BadInput('A mask of hidden pixels needs the features "luminance".', code="mask_unsupported")
        if not isinstance(sample, Picture):
            return Preprocessed(self._vector(sample, box))
        crop = self.crop(self._picture(sample), box)
        cells = _hidden_cells(hidden, sample, crop) if hidden else None
        return Preprocessed(self._seen(sample, crop), crop, cells, sample)

    def of(self, preprocessed: Preprocessed) -> Features:
        """Do the rest of `extract`."""
        features = preprocessed.seen if preprocessed.crop is None else self._features(preprocessed.seen)
        if preprocessed.hidden is not None:
            features[preprocessed.hidden] = np.nan
        return features

    def of_second_look(self, preprocessed: Preprocessed) -> Features:
        """Give the features that the second look adds, if there is one."""
        if not (self.second_look and preprocessed.picture):
            return np.empty(0, np.float32)
        size = self.second_look.size
        return self.second_look(np.ascontiguousarray(preprocessed.picture.rgb(size, preprocessed.crop)))

    def augmented(self, sample: Sample, box: Rectangle | None, count: int, digest: str) -> Features:
        """(1 + count, d of both looks): the sample's features, then its augmentations'. Fewer are the first of more."""
        preprocessed = self.preprocess(sample, box)
        first, second = [self.of(preprocessed)], [self.of_second_look(preprocessed)]
        if count and preprocessed.picture and preprocessed.crop:
            seed = zlib.crc32(digest.encode())
            plan = augment.plan(self._any_rotation, seed)[:count]
            for rgb in self._pictures(preprocessed.picture, preprocessed.crop, plan, seed):
                first.append(self._features(rgb))
                second.append(self.second_look(rgb, self._lender(second, plan)) if self.second_look else second[0])
        return np.concatenate([first, second], axis=1)

    def _lender(self, done: Sequence[Features], plan: Sequence[augment.Augmentation]) -> Features | None:
        """Give the row that the next one takes its costly features from: in turn, each that is as upright as it."""
        costly, turned = _COSTLY_AUGMENTATIONS[self._any_rotation], [False, *(bool(one.degrees) for one in plan)]
        if len(done) <= costly:
            return None
        alike = [row for row in range(costly + 1) if turned[row] == turned[len(done)]]
        return done[alike[turned[: len(done)].count(turned[len(done)]) % len(alike)]]

    def _pictures(
        self, picture: Picture, crop: Rectangle, plan: Sequence[augment.Augmentation], seed: int
    ) -> list[Pixels]:
        aspect = crop.width / crop.height
        if not self.embedding:
            window = self._seen(picture, crop)
            return [augment.warped(window, window.shape[:2], one.degrees, aspect) for one in plan]
        largest = max(self.embedding.size, (self.second_look or self.embedding).size)
        sizes = [largest] * _COSTLY_AUGMENTATIONS[self._any_rotation] + [self.embedding.size] * len(plan)
        sources = {size: picture.rgb((size[0] * 4 // 3, size[1] * 4 // 3), crop) for size in set(sizes)}
        random = np.random.default_rng(seed)
        return [
            augment.varied(sources[size], size, random, one.degrees, aspect, one.light)
            for size, one in zip(sizes, plan, strict=False)
        ]

    def _seen(self, picture: Picture, crop: Rectangle) -> Pixels:
        if self.embedding:
            return np.ascontiguousarray(picture.rgb(self.embedding.size, crop))
        return luminance.window(picture, crop, paper=self.paper)

    def _features(self, seen: Pixels) -> Features:
        if self.embedding:
            return self.embedding(seen)
        pixels = luminance.average_and_decimate(seen).ravel()
        return magnitude(pixels) if self.spec.kind == "spectrum" else pixels

    def _picture(self, picture: Picture) -> Picture:
        if self.spec.kind == "vector":
            raise BadInput("This model takes feature vectors, and this is a picture.", code="wrong_kind")
        return picture

    def _vector(self, vector: Vector, box: Rectangle | None) -> Features:
        if self.spec.kind != "vector":
            raise BadInput("This model takes pictures, and this is a feature vector.", code="wrong_kind")
        if box:
            raise BadInput("A box marks part of a picture, and this is a feature vector.", code="wrong_kind")
        if np.isnan(vector).all():
            raise BadInput("The vector has no value that is not null.", code="empty_vector")
        if np.nanmax(np.abs(vector)) > _LARGEST_VALUE:
            raise BadInput(f"A vector's values must lie within ±{_LARGEST_VALUE:g}.", code="value_too_large")
        return np.asarray(vector, np.float32)


def _hidden_cells(mask: Picture, picture: Picture, crop: Rectangle) -> NDArray[np.bool_]:
    """(4096,): whether a hidden pixel has a part in each luminance value."""
    if mask.size != picture.size:
        raise BadInput(
            "The mask is {}x{}, and the picture {}x{}: they must be the same size.".format(*mask.size, *picture.size),
            code="mask_size",
        )
    marks = mask.rgb(box=crop).max(axis=2)
    # Black is judged against the brightest mark, for a JPEG mask rings and a mask of 0 and 1 is nearly black.
    covered = ArrayPicture(np.uint8(255) * (marks > marks.max() // 8))
    cells = luminance.average_and_decimate(luminance.window(covered)).ravel() > 0
    if cells.all():
        raise BadInput("The mask hides the whole crop. Hidden pixels are those that are not black.", code="all_hidden")
    return cells
