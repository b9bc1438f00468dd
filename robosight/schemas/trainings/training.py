"""The body of /v1/train."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from robosight.schemas.base import Box, Label
from robosight.schemas.live.cameras import BitDepth
from robosight.schemas.trainings.detector_training import DetectionOptions
from robosight.schemas.trainings.inspection_training import InspectionOptions
from robosight.schemas.trainings.methods import CONSTRAINED_FILTERS, MethodOptions
from robosight.schemas.trainings.parts import PickingOptions

FeatureKind = Literal["auto", "embedding", "embedding-large", "custom", "luminance", "spectrum", "vector"]
MethodName = Literal["rbfn", "sdfn", "hyperbf", "hybrid", "nearest"]

_BUILT_IN_EMBEDDINGS = ("auto", "embedding", "embedding-large")
EMBEDDINGS = (*_BUILT_IN_EMBEDDINGS, "custom")
GIVE_WAY_TO_VECTORS = ("auto", "embedding")
"""Features that become "vector" if that is what was taught, which only training finds out."""
_PIXEL_METHODS = ("sdfn", "hybrid")
_USUAL_RATE = 0.05
_STORED = {"stored": True}


class TrainSettings(MethodOptions, DetectionOptions, InspectionOptions, PickingOptions):
    """How to train. Every field has a default that suits most pictures."""

    features: FeatureKind = Field(
        "auto",
        description='What a picture is turned into. "auto" is the quick network of "embedding", and a second look '
        'with DINOv2 when that leaves doubt. "embedding-large" always takes both. '
        '"custom" is the ONNX file in the configuration. '
        'A model that was taught vectors uses "vector" by itself.',
    )
    method: MethodName = Field("rbfn", description='"sdfn" and "hybrid" imply luminance.')
    preset: Literal["paper"] | None = Field(
        None, description="The exact pipeline of Maciel and Peters, with raw outputs and thresholds 0.2 and 0.8."
    )
    crop: Annotated[int, Field(ge=8, strict=True)] | Box | None = Field(
        None, description="A box, or the side of a central square, in pixels. By default the whole frame."
    )
    input_size: int | None = Field(
        None, ge=64, le=448, description="auto, embedding, embedding-large: the side of MobileNet's input."
    )
    bit_depth: BitDepth | None = Field(
        None, description="Of 16-bit pictures that do not state it. By default the least that holds all the examples."
    )
    any_rotation: bool | None = Field(
        None,
        description="Whether parts may lie at any angle, as on a belt seen from above. Left out, an embedding also "
        "learns turned copies, unless those of one label are taken for another.",
    )
    false_accept_rate: float = Field(
        _USUAL_RATE, ge=0.0001, le=0.5, description="The highest share of untaught objects that may get a label."
    )
    per_label_thresholds: bool = Field(False, description="Tune one `accept` for each label on held-out examples.")
    width: float | None = Field(
        None, ge=1e-6, le=1e12, description="rbfn: the Gaussian's sigma. By default cross-validated."
    )
    ridge: float | None = Field(None, ge=0, le=1e6, description="The regularisation. By default cross-validated.")
    groups: dict[Label, list[Label]] = Field(
        {},
        description="Names for sets of look-alike labels, answered when the label itself is in doubt.",
        examples=[{"can": ["cola", "lemonade"]}],
    )

    @property
    def default_method(self) -> bool:
        """Whether the method is the RBFN with none of the papers' options."""
        return self.method == "rbfn" and not self.method_options

    @property
    def default_recognition(self) -> bool:
        """Whether it is the default method on an embedding."""
        return self.default_method and self.features in EMBEDDINGS

    @field_validator("crop", mode="wrap")
    @classmethod
    def _either_crop(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(given)
        except ValidationError:  # Pydantic would give a fault for each of the two forms, under its own names for them.
            raise ValueError("a crop is [x, y, width, height], or the side of a central square, from 8 up") from None

    @model_validator(mode="before")
    @classmethod
    def _imply_features(cls, given: Any) -> Any:
        if isinstance(given, dict) and (given.get("preset") or given.get("method") in _PIXEL_METHODS):
            return {"features": "luminance", **given}
        return given

    @model_validator(mode="after")
    def _possible(self, info: ValidationInfo) -> Self:
        if info.context == _STORED:
            return self
        self.refuse_unread(self.method, "vector" if self.features in GIVE_WAY_TO_VECTORS else self.features)
        for broken, reason in self._rules():
            if broken:
                raise ValueError(reason)
        return self

    def _rules(self) -> list[tuple[object, str]]:
        members = [label for labels in self.groups.values() for label in set(labels)]
        return [
            (
                self.method in _PIXEL_METHODS and self.features != "luminance",
                f'"{self.method}" correlates pixels, so it needs the features "luminance"',
            ),
            (
                self.preset and self.features not in ("luminance", "spectrum"),
                'the "paper" preset is a luminance pipeline: leave out features',
            ),
            (self.preset and self.crop, 'the "paper" preset has its own crop: leave out crop'),
            (
                self.preset and self.false_accept_rate != _USUAL_RATE,
                'the "paper" preset has fixed thresholds: leave out false_accept_rate, or set thresholds of your own',
            ),
            (
                self.input_size and self.features not in _BUILT_IN_EMBEDDINGS,
                f'input_size belongs to the built-in embeddings, and the features are "{self.features}"',
            ),
            (
                self.features == "vector" and (self.crop or self.any_rotation),
                "crop and any_rotation are for pictures, and this model is taught vectors",
            ),
            (
                self.width and (self.width_rule or self.width_factor),
                "width_rule and width_factor work the width out, so leave out either them or width",
            ),
            (self.width and self.method in ("sdfn", "hyperbf"), f'"{self.method}" has no width to set'),
            (
                (self.width or self.ridge is not None) and 1 in (self.sdfn_weight, self.spectrum_weight),
                "width and ridge belong to the hybrid's luminance RBFN, which these weights leave out",
            ),
            (self.ridge is not None and self.method == "nearest", '"nearest" fits nothing, so it has no ridge'),
            (
                self.ridge is not None and self.method == "sdfn" and self.filter not in CONSTRAINED_FILTERS,
                f'the filter "{self.filter}" solves no system, so it has no ridge',
            ),
            (len(members) != len(set(members)), "a label can be in only one of the groups"),
        ]


StoredSettings = Annotated[
    TrainSettings, WrapValidator(lambda given, _: TrainSettings.model_validate(given, context=_STORED))
]
"""A version's settings. They are not held to today's rules, which go by today's defaults."""
