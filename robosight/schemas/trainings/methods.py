"""The training settings that select among the methods of the two papers."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Strict

Filter = Literal["matched", "sdf", "mvsdf", "mace", "otsdf", "umace", "mach", "dccf"]
Scheme = Literal["pcpi", "pcpni", "pcpni-n", "pncpni"]
Missing = Literal["known", "exhaustive", "modules", "mixed"]

CONSTRAINED_FILTERS = ("sdf", "mvsdf", "mace", "otsdf")
_RADIAL = ("basis", "exponent", "scheme", "width_rule", "width_factor", "centres")
_VERTICES = ("point_size", "both_orders")
_MISSING = ("missing", "missing_metric")
_FILTERS = ("filter", "tradeoff", "noise_correlation", "max_shift", "align")
_READ_BY = {
    "rbfn": (*_RADIAL, *_VERTICES, *_MISSING),
    "nearest": (*_VERTICES, *_MISSING),
    "hyperbf": ("centres", "metric", "rank", "linear_terms", "optimiser", *_VERTICES),
    "sdfn": _FILTERS,
    "hybrid": (*_FILTERS, "sdfn_weight", "spectrum_weight"),
}


class MethodOptions(Strict):
    """Options of single methods. One that the chosen method would ignore is refused."""

    filter: Filter = Field("otsdf", description="sdfn, hybrid: the correlation filter.")
    tradeoff: float | None = Field(
        None, ge=0, le=1, description="otsdf: 0 is MACE and 1 is MVSDF. By default cross-validated."
    )
    noise_correlation: float | None = Field(
        None,
        ge=0,
        le=0.99,
        description="mvsdf, otsdf: the noise's correlation between neighbouring pixels. "
        "By default 0.5 for mvsdf, and 0 (white noise) for otsdf.",
    )
    max_shift: int = Field(
        32, ge=0, le=32, description="sdfn, hybrid: how far off centre to look, in pixels of the 64x64."
    )
    align: bool | None = Field(
        None,
        description="sdfn, hybrid: read every filter where matched filters find the object, "
        "instead of at its own peak. By default cross-validated.",
    )
    sdfn_weight: float | None = Field(
        None, ge=0, le=1, description="hybrid: the SDFN's share of the output. By default cross-validated."
    )
    spectrum_weight: float | None = Field(
        None, ge=0, le=1, description="hybrid: the spectrum RBFN's share of the rest. By default cross-validated."
    )

    basis: Literal["gaussian", "multiquadric"] = Field("gaussian", description="rbfn: the radial function.")
    exponent: float = Field(0.5, ge=-10, lt=1, description="multiquadric: the power. Below 0 it decays.")
    scheme: Scheme = Field(
        "pncpni", description="rbfn: whether other objects' examples are ignored, fitted, or centres too."
    )
    width_rule: Literal["nearest-neighbour", "per-centre"] | None = Field(
        None, description="rbfn: take the width from nearest-neighbour distances: their mean, or one each."
    )
    width_factor: float | None = Field(
        None,
        ge=0.01,
        le=100,
        description="rbfn: the width as a multiple of those distances. "
        'By default 1 for "nearest-neighbour", and otherwise cross-validated.',
    )
    centres: int | None = Field(None, ge=1, le=1000, description="rbfn, hyperbf: the most centres for each object.")

    metric: Literal["diagonal", "full"] = Field("diagonal", description="hyperbf: the form of W.")
    rank: int = Field(64, ge=1, le=256, description="hyperbf: longer vectors are first projected to this many numbers.")
    linear_terms: bool = Field(False, description="hyperbf: add a constant and a linear term.")
    optimiser: Literal["gradient", "random"] = Field("gradient", description="hyperbf: how it is fitted.")

    missing: Missing = Field(
        "known",
        description="rbfn, nearest: how a vector with nulls is matched. "
        'All but "known" are for when you cannot tell which features are the missing ones.',
    )
    missing_metric: Literal["trace", "masked"] = Field(
        "trace", description='rbfn, nearest: "trace" scales distances up for the missing features.'
    )
    point_size: int = Field(
        1, ge=1, le=16, description="Vectors: the numbers in one vertex. From 2 up, position is ignored."
    )
    both_orders: bool = Field(False, description="Vectors: try the vertices backwards too.")

    @property
    def method_options(self) -> list[str]:
        """The names of the options here that differ from their defaults."""
        fields = MethodOptions.model_fields
        return [name for name, field in fields.items() if getattr(self, name) != field.default]

    def refuse_unread(self, method: str, features: str) -> None:
        """Raise a ValueError for an option that would have no effect."""
        given = self.method_options
        for name in given:
            if name not in _READ_BY[method]:
                readers = " or ".join(f'"{other}"' for other, names in _READ_BY.items() if name in names)
                raise ValueError(f'{name} is an option of the method {readers}, and the method is "{method}"')
        multiquadric = self.basis == "multiquadric"
        rules = [
            (
                "tradeoff" in given and self.filter != "otsdf",
                f'tradeoff belongs to the filter "otsdf", and the filter is "{self.filter}"',
            ),
            (
                "noise_correlation" in given and self.filter not in ("mvsdf", "otsdf"),
                f'the filter "{self.filter}" has no noise model: leave out noise_correlation',
            ),
            ("noise_correlation" in given and self.tradeoff == 0, "a tradeoff of 0 leaves the noise model out"),
            ("spectrum_weight" in given and self.sdfn_weight == 1, "an sdfn_weight of 1 leaves the spectrum no weight"),
            ("exponent" in given and not multiquadric, 'exponent belongs to the basis "multiquadric"'),
            (self.exponent == 0, "an exponent of 0 makes the basis a constant: choose another"),
            (
                multiquadric and self.exponent > 0 and self.scheme == "pcpi",
                "a multiquadric grows with distance, so with positive examples only it would name anything: "
                "choose another scheme, or a negative exponent",
            ),
            (
                features != "vector" and bool({"missing", *_VERTICES} & set(given)),
                "missing, point_size and both_orders are for feature vectors, not for pictures",
            ),
            (
                "missing_metric" in given and features not in ("vector", "luminance"),
                f'missing_metric is for nulls and hidden pixels, and the features "{features}" have neither',
            ),
            (
                "missing_metric" in given and self.missing == "modules",
                '"modules" compares vectors with equally many values, so it has no missing_metric',
            ),
        ]
        for broken, reason in rules:
            if broken:
                raise ValueError(reason)
