"""The table of features, as data.

A version stores the spec that it was trained with, and is read by that alone. To change the features, add a row and
point a public name at it. A released row never changes.
"""

from typing import Annotated, Literal

from pydantic import Field

from robosight.schemas.base import Strict
from robosight.schemas.trainings.training import TrainSettings

Side = Annotated[int, Field(ge=16, le=1024)]


class Block(Strict):
    """One statistic of one layer."""

    layer: str
    statistic: Literal["value", "mean", "deviation", "covariance"]
    channels: int = Field(ge=1, description="How many of the layer's channels are used, from the first.")
    share: float = Field(1.0, description="Its part in the distance between two pictures, against the other blocks'.")
    level: bool = Field(False, description="Whether its channels are on unlike scales, and are partly evened out.")

    @property
    def length(self) -> int:
        """How many numbers it adds to the vector."""
        return self.channels * (self.channels + 1) // 2 if self.statistic == "covariance" else self.channels


class Stream(Strict):
    """What is taken from one backbone."""

    backbone: str = Field(description='A key of BACKBONES, or "colours" for the histogram.')
    blocks: tuple[Block, ...] = Field(min_length=1, max_length=64)
    side: Side | None = Field(None, description="Of its input, if that is not the spec's.")
    sigma: float = Field(0.2, gt=0.01, description="Of the Gaussian that weighs the middle up, as a share of the side.")
    augmented: bool = Field(
        True, description="If not, it runs on an example's first augmentations, and the rest borrow."
    )
    quantised: bool = Field(False, description="Whether the network's large matrices are in 8-bit integers.")
    attended: bool = Field(False, description="Whether places are also weighed by the root of the network's attention.")


class SecondLookSpec(Strict):
    """Features that are added to a spec's own when those leave doubt."""

    side: Side
    streams: tuple[Stream, ...] = Field(min_length=1, max_length=8)
    always: bool = Field(False, description="Whether it is taken however sure the first look is.")


class FeatureSpec(Strict):
    """One way of turning a picture into a vector. The fields that only training reads are not stored."""

    kind: Literal["networks", "custom", "luminance", "spectrum", "vector"]
    side: Side = Field(128, description="Of the square that the crop is scaled to, for networks.")
    streams: tuple[Stream, ...] = Field((), max_length=8)
    second_look: SecondLookSpec | None = None
    cost_ms: float = Field(0.5, description="About how long the first look at one picture takes on one core.")
    duplicate_radius: float = Field(0.1, exclude=True, description="Closer examples are one view, relative to size.")

    @property
    def all_streams(self) -> tuple[Stream, ...]:
        """Those of both looks."""
        return (*self.streams, *(self.second_look.streams if self.second_look else ()))

    def resized(self, side: int | None) -> "FeatureSpec":
        """Give the spec at a user's `input_size`."""
        side = side or self.side
        return self.model_copy(update={"side": side, "cost_ms": self.cost_ms * (side / self.side) ** 2})


class PatchSpec(Strict):
    """The network whose patches a detector reads, in 8-bit integers."""

    backbone: str
    layers: tuple[str, ...] = Field(min_length=2, max_length=12)
    whole: str = Field(description="The layer that describes a whole view.")
    side: Side = Field(description="Of the view in which one object is read.")
    least_size: float = Field(ge=0.02, description="Of the objects that a frame's map is made for, unless asked.")


class DetectorSpec(Strict):
    """The networks of a detector."""

    backbone: str
    layers: tuple[str, ...] = Field(description="For the feature grid: one of stride 8, some of 16, and one of 32.")
    box_features: FeatureSpec = Field(description="For the box classifier.")
    patches: PatchSpec | None = Field(None, description="Left out for features that do without its network.")
    refined: bool = Field(False, description="Whether centres and angles come from outlines that are fitted to edges.")


# Middle layers and colour tell an object from its twin. The last layers know kinds of thing.
_MOBILENET = Stream(
    backbone="mobilenet",
    blocks=(
        *(
            Block(layer=f"blocks.{stage}", statistic=statistic, channels=channels, level=True)
            for stage, channels in ((2, 40), (3, 80), (4, 112), (5, 160))
            for statistic in ("mean", "deviation")
        ),
        Block(layer="blocks.2", statistic="covariance", channels=40, share=4, level=True),
        Block(layer="blocks.3", statistic="covariance", channels=48, share=3, level=True),
        Block(layer="pre_logits", statistic="value", channels=1280, share=3),
    ),
)
_COLOURS = Stream(backbone="colours", blocks=(Block(layer="histogram", statistic="value", channels=256),))
_DINOV2 = Stream(
    backbone="dinov2",
    side=224,
    augmented=False,
    blocks=(
        Block(layer="class.11", statistic="value", channels=384, share=3),
        Block(layer="patches.8", statistic="mean", channels=384, share=1.5),
    ),
)
_EMBEDDING = FeatureSpec(
    kind="networks",
    side=128,
    streams=(_MOBILENET, _COLOURS),
    cost_ms=3.9,
    duplicate_radius=0.3,
)


def _colours(share: float) -> Stream:
    return Stream(backbone="colours", blocks=(Block(layer="histogram", statistic="value", channels=256, share=share),))


_QUANTISED_MOBILENET = _MOBILENET.model_copy(update={"quantised": True})
_QUICK = _EMBEDDING.model_copy(update={"streams": (_QUANTISED_MOBILENET, _colours(2.5)), "cost_ms": 3.4})
# Here too the last layer alone would take an object for its twin.
_QUANTISED_DINOV2 = Stream(
    backbone="dinov2",
    augmented=False,
    quantised=True,
    attended=True,
    blocks=(
        Block(layer="class.11", statistic="value", channels=384, share=8),
        Block(layer="patches.11", statistic="mean", channels=384, share=6),
        Block(layer="class.8", statistic="value", channels=384, share=2, level=True),
        Block(layer="patches.8", statistic="mean", channels=384, share=4, level=True),
        Block(layer="patches.8", statistic="deviation", channels=384, share=2, level=True),
        Block(layer="class.5", statistic="value", channels=384, share=2, level=True),
        Block(layer="patches.5", statistic="mean", channels=384, share=2, level=True),
        Block(layer="patches.5", statistic="deviation", channels=384, share=2, level=True),
    ),
)
_SECOND_LOOK = SecondLookSpec(side=168, streams=(_QUANTISED_DINOV2, _colours(9)))

SPECS = {
    "embedding/1": _EMBEDDING,
    "embedding-large/1": _EMBEDDING.model_copy(
        update={"side": 224, "streams": (_MOBILENET, _COLOURS, _DINOV2), "cost_ms": 250}
    ),
    "embedding/2": _QUICK,
    "auto/1": _QUICK.model_copy(update={"second_look": _SECOND_LOOK}),
    "embedding-large/2": _QUICK.resized(160).model_copy(
        update={"second_look": _SECOND_LOOK.model_copy(update={"side": 224, "always": True})}
    ),
    "custom/1": _EMBEDDING.model_copy(update={"kind": "custom", "streams": (), "cost_ms": 100}),
    "luminance/1": FeatureSpec(kind="luminance"),
    "spectrum/1": FeatureSpec(kind="spectrum"),
    "vector/1": FeatureSpec(kind="vector", duplicate_radius=0.01),
}
PATCHES = PatchSpec(
    backbone="dinov2",
    layers=("patches.5", "patches.8", "patches.11"),
    whole="class.11",
    side=126,
    least_size=0.05,
)
_DETECTOR = DetectorSpec(
    backbone="mobilenet", layers=("blocks.2", "blocks.3", "blocks.4", "blocks.5"), box_features=_EMBEDDING
)
DETECTOR_SPECS = {
    "detector/1": _DETECTOR,
    "detector/2": _DETECTOR.model_copy(
        update={
            "box_features": _EMBEDDING.model_copy(update={"streams": (_QUANTISED_MOBILENET, _COLOURS)}),
            "patches": PATCHES,
            "refined": True,
        }
    ),
}

ALIASES = {
    "auto": "auto/1",
    "embedding": "embedding/2",
    "embedding-large": "embedding-large/2",
    "custom": "custom/1",
    "luminance": "luminance/1",
    "spectrum": "spectrum/1",
    "vector": "vector/1",
    "detector": "detector/2",
}
"""The row that training takes for each public name. Nothing else reads this."""


def resolve(settings: TrainSettings) -> FeatureSpec:
    """Give the spec that a training with these settings uses today."""
    return SPECS[ALIASES[settings.features]].resized(settings.input_size)
