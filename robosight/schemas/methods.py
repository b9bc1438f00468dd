"""The training settings that select among the methods of the two papers."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Strict

Filter = Literal["matched", "sdf", "mvsdf", "mace", "otsdf", "umace", "mach", "dccf"]
Basis = Literal["gaussian", "multiquadric"]
Scheme = Literal["pcpi", "pcpni", "pcpni-n", "pncpni"]
WidthRule = Literal["nearest-neighbour", "per-centre"]
Missing = Literal["masked", "trace", "exhaustive", "modules", "mixed"]

_MODULE_OPTIONS = ("basis", "scheme", "width_rule", "centres")
_ORDER_OPTIONS = ("missing", "point_size", "both_orders")
_FILTER_OPTIONS = ("filter", "tradeoff", "noise_correlation", "max_shift")
_READ_BY = {
    "rbfn": _MODULE_OPTIONS + _ORDER_OPTIONS,
    "nearest": _ORDER_OPTIONS,
    "hyperbf": ("centres", "metric", "rank", "linear_terms", "optimiser", "point_size", "both_orders"),
    "sdfn": _FILTER_OPTIONS,
    "hybrid": _FILTER_OPTIONS,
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
        lt=1,
        description="mvsdf, otsdf: the noise's correlation between neighbouring pixels. 0 is white noise.",
    )
    max_shift: int | None = Field(
        None,
        ge=0,
        le=32,
        description="sdfn, hybrid: how far off centre to look, in pixels of 64. 32 is the whole plane.",
    )

    basis: Basis = Field("gaussian", description="rbfn: the radial function.")
    scheme: Scheme = Field(
        "pncpni", description="rbfn: whether other objects' examples are ignored, fitted, or centres too."
    )
    width_rule: WidthRule | None = Field(
        None, description="rbfn: take the width from nearest-neighbour distances: their mean, or one each."
    )
    centres: int | None = Field(
        None, ge=1, le=1000, description="rbfn, hyperbf: centres for each object, if fewer than examples."
    )

    metric: Literal["diagonal", "full"] = Field("diagonal", description="hyperbf: the form of W.")
    rank: int | None = Field(
        None, ge=1, le=256, description="hyperbf: longer vectors are first projected to this many numbers."
    )
    linear_terms: bool = Field(False, description="hyperbf: add a constant and a linear term.")
    optimiser: Literal["gradient", "random"] = Field("gradient", description="hyperbf: how it is fitted.")

    missing: Missing = Field("trace", description="rbfn, nearest: how missing features are matched.")
    point_size: int = Field(1, ge=1, le=16, description="Vectors: the numbers that make up one vertex.")
    both_orders: bool = Field(False, description="Vectors: try the vertices backwards too.")

    def refuse_unread(self, method: str, *, vectors: bool = True) -> None:
        """Raise a ValueError for an option that would have no effect. `vectors`: may the input be vectors?"""
        given = [
            name for name, field in MethodOptions.model_fields.items() if getattr(self, name) != field.default
        ]
        for name in given:
            if name not in _READ_BY[method]:
                readers = " or ".join(f'"{other}"' for other, names in _READ_BY.items() if name in names)
                raise ValueError(f'{name} is an option of the method {readers}, and the method is "{method}"')
        if self.tradeoff is not None and self.filter != "otsdf":
            raise ValueError(f'tradeoff belongs to the filter "otsdf", and the filter is "{self.filter}"')
        if self.noise_correlation is not None and self.filter not in ("mvsdf", "otsdf"):
            raise ValueError(f'the filter "{self.filter}" has no noise model: leave out noise_correlation')
        if self.basis == "multiquadric" and self.scheme == "pcpi":
            raise ValueError(
                "a multiquadric grows with distance, so with positive examples only it would name anything: "
                "choose another scheme"
            )
        if not vectors and (
            self.both_orders or self.point_size != 1 or self.missing not in ("masked", "trace")
        ):
            raise ValueError(
                "point_size, both_orders and the exhaustive, modules and mixed strategies are for feature vectors"
            )
