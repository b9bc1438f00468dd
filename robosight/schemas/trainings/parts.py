"""What training is told about each label for picking: its height, and where to grip it."""

from typing import Annotated

from pydantic import AfterValidator, Field

from robosight.schemas.base import Label, Strict

_LONGEST = 0.8


def _metres(length: float) -> float:
    if length > _LONGEST:
        raise ValueError(f"lengths are metres, and at most {_LONGEST}: for {length:g} mm, write {length / 1000:g}")
    return length


Length = Annotated[float, Field(ge=0), AfterValidator(_metres)]


class TaughtGrip(Strict):
    """A grip, marked on one of the label's examples."""

    picture: str = Field(min_length=1, max_length=1000, description="The example's name, or its file's SHA-256.")
    at: tuple[float, float] = Field(description="The point, in pixels of that picture.")
    direction: float | None = Field(
        None, description="In which the fingers close: degrees from the x axis, anticlockwise as seen."
    )


class PartSettings(Strict):
    """One label's."""

    height: Length | None = Field(None, description="Metres, as it lies. Needed only where there is no depth.")
    grip: TaughtGrip | None = Field(None, description="By default across the narrow side, at the centre.")


class PickingOptions(Strict):
    """The training settings that picks read."""

    parts: dict[Label, PartSettings] = Field({}, description="For picks.", examples=[{"bolt": {"height": 0.01}}])
