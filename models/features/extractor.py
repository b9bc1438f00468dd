"""From a sample to its features: the crop, what is seen of it, and the vector that is made of that."""

import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.camera import luminance
from robosight.camera.picture import ArrayPicture, Picture, Pixels
from robosight.errors import BadInput
from robosight.models.dataset import Sample, Vector
from robosight.models.features import augment
from robosight.models.features.embedding import CustomEmbedding, Embedding, NetworkEmbedding
from robosight.models.features.specs import FeatureSpec
from robosight.models.features.spectrum import magnitude
from robosight.models.maths.arrays import Features
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.training import TrainSettings

_LARGEST_VALUE = 1e15


class Preprocessed(NamedTuple):
    """What is seen of one sample, checked and decoded."""

    seen: NDArray[Any]
    """The pixels that the features are made from, or a vector."""
    crop: Rectangle | None = None
    """None for a vector."""
    hidden: NDArray[np.bool_] | None = None
    """(d,): the features that a mask hides."""


class Extractor:
    """The features that a spec describes."""

    def __init__(self, spec: FeatureSpec, networks: NetworkConfig, settings: TrainSettings | None = None) -> None:
        """Of the settings, only the crop, the preset and `any_rotation` count."""
        self.spec = spec
        self._crop, self.paper = (settings.crop, bool(settings.preset)) if settings else (None, False)
        self._any_rotation = bool(settings and settings.any_rotation)
        self.embedding: Embedding | None = None
        if spec.kind in ("networks", "custom"):
            self.embedding = NetworkEmbedding(spec, networks) if spec.kind == "networks" else CustomEmbedding(networks)
        self.weights = self.embedding.weights if self.embedding else {}
        """The hash of each network's weights, by name."""
        self.augmentations = augment.TURNS if self._any_rotation else augment.AUGMENTATIONS * bool(self.embedding)
        """How many an example gets, unless the data set is very large."""

    def recipe(self, box: Rectangle | None) -> str:
        """Name everything but the picture that `augmented` depends on."""
        return repr((self.spec.model_dump(), self.weights, self.paper, box or self._crop, self._any_rotation))

    def crop(self, picture: Picture, box: Rectangle | None) -> Rectangle:
        """Give the part of the picture that counts. An example's or a request's box wins over the setting."""
        if self.paper:
            return luminance.paper_crop(picture, box)
        wanted = box or self._crop
        if isinstance(wanted, int):
            return luminance.central_square(picture, wanted)
        return picture.inside(wanted) if wanted else Rectangle(0, 0, *picture.size)

    def view(self, picture: Picture, box: Rectangle | None) -> Pixels:
        """Give what the features are made from: the network's RGB input, or the grey 64x64."""
        seen = self._seen(picture, self.crop(self._picture(picture), box))
        return seen if self.embedding else np.rint(255 * luminance.average_and_decimate(seen)).astype(np.uint8)

    def extract(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Features:
        """Give the (d,) features, with NaN for a missing value or a hidden pixel."""
        return self.of(self.preprocess(sample, box, hidden))

    def preprocess(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Preprocessed:
        """Do the part of `extract` in which something can be wrong with the sample."""
        if hidden and self.spec.kind != "luminance":
            raise BadInput('A mask of hidden pixels needs the features "luminance".', code="mask_unsupported")
        if not isinstance(sample, Picture):
            return Preprocessed(self._vector(sample, box))
        crop = self.crop(self._picture(sample), box)
        return Preprocessed(self._seen(sample, crop), crop, _hidden_cells(hidden, sample, crop) if hidden else None)

    def of(self, preprocessed: Preprocessed) -> Features:
        """Do the rest of `extract`."""
        features = preprocessed.seen if preprocessed.crop is None else self._features(preprocessed.seen)
        if preprocessed.hidden is not None:
            features[preprocessed.hidden] = np.nan
        return features

    def augmented(self, sample: Sample, box: Rectangle | None, count: int, digest: str) -> Features:
        """(1 + count, d): the sample's features, then its augmentations'. Fewer are the first rows of more."""
        rows = [self.extract(sample, box)]
        if count and isinstance(sample, Picture):
            varied = self._augmentations(sample, self.crop(sample, box), count, digest)
            if isinstance(self.embedding, NetworkEmbedding) and not self._any_rotation:
                rows += [self.embedding(rgb, rows[0]) for rgb in varied]
            else:
                rows += map(self._features, varied)
        return np.array(rows)

    def _augmentations(self, picture: Picture, crop: Rectangle, count: int, digest: str) -> Iterator[Pixels]:
        aspect = crop.width / crop.height
        turns = [augment.turn_degrees(n) if self._any_rotation else 0 for n in range(count)]
        if not self.embedding:
            window = self._seen(picture, crop)
            return (augment.warped(window, window.shape[:2], turn, aspect) for turn in turns)
        size = self.embedding.size
        source = picture.rgb((size[0] * 4 // 3, size[1] * 4 // 3), crop)
        random = np.random.default_rng(zlib.crc32(digest.encode()))
        return (augment.varied(source, size, random, turn, aspect) for turn in turns)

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
