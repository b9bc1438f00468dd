"""How two versions did on the same pictures."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Rectangle, Reply


class LabelComparison(Reply):
    """One label's check pictures, and its objects in check scenes."""

    label: str | None = Field(description="Null for everything that must not be named.")
    pictures: int
    before: float | None = Field(description="The share that was answered right.")
    after: float | None
    gains: int = Field(0, description="Pictures whose answer became better.")
    losses: int = 0
    damaged: bool = Field(False, description="It has lost more than chance would explain.")


class ChangedPicture(Reply):
    """A check picture, or an object in a check scene, whose answer became better or worse."""

    id: int
    name: str
    label: str | None = Field(description="What it shows.")
    box: Rectangle | None = None
    before: str | None = Field(description="The label that it was given, or `pass` or `fail` in inspection.")
    after: str | None
    better: bool


class Comparison(Reply):
    """Two versions, each at the thresholds in force. A wrong name is worse than none."""

    before: int = Field(description="The version that is compared with.")
    source: Literal["check pictures", "held-out examples"] = Field(
        description="Held-out examples differ from version to version, so they give only shares, and hold nothing back."
    )
    worse: bool = Field(description="Clearly worse, so that training does not activate it.")
    reason: str = Field(description="The outcome in a sentence.")
    labels: list[LabelComparison] = Field(description="Those that lost most come first.")
    changed: list[ChangedPicture] = Field([], description="Losses first.")
