"""The two thresholds of Maciel and Peters, for a model and for each label."""

from typing import Self

from pydantic import Field, model_validator

from robosight.schemas.base import Label, Reply, Score, Strict, optional
from robosight.schemas.etags import etag_of
from robosight.schemas.trainings.inspection_training import FalseRejectRate


class Limits(Strict):
    """Either threshold, or both. One that is left out comes from the next weaker level."""

    accept: Score | None = Field(None, description="A score at or above this is a match.")
    reject: Score | None = Field(None, description="A score below this is unknown.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.accept is not None and self.reject is not None and self.reject > self.accept:
            raise ValueError(f"reject ({self.reject}) is above accept ({self.accept}): lower reject")
        return self

    def over(self, accept: float, reject: float) -> tuple[float, float]:
        """Lay these limits over a weaker pair, which gives way so that reject stays at or below accept."""
        if self.accept is not None:
            accept, reject = self.accept, min(reject, self.accept)
        if self.reject is not None:
            accept, reject = max(accept, self.reject), self.reject
        return accept, reject


class ModelLimits(Limits):
    """The limits that only a whole model has."""

    false_reject_rate: FalseRejectRate | None = optional("Moves the cut of inspection from where training set it.")


class Thresholds(ModelLimits):
    """Limits for a whole model, and for single labels."""

    labels: dict[Label, Limits] = Field({}, examples=[{"mug": {"accept": 0.6}}])

    @property
    def etag(self) -> str:
        """Tells these thresholds from any others."""
        return etag_of(self.model_dump())

    def for_label(self, label: str, accept: float, reject: float) -> tuple[float, float]:
        """Lay the model's limits, then the label's, over a weaker pair."""
        pair = self.over(accept, reject)
        return self.labels[label].over(*pair) if label in self.labels else pair


class ThresholdsInForce(Reply):
    """What answers are judged by now, and the two sources of it."""

    accept: float | None
    reject: float | None
    labels: dict[str, Limits]
    false_reject_rate: float | None = optional("For inspection, if you have moved its cut.")
    user: Thresholds = Field(description="What you set. It survives training and rollback.")
    calibrated: Thresholds | None = Field(description="What training set for the active version.")
    etag: str = Field("", description="Of `user`, for `If-Match`.")

    @classmethod
    def of(cls, user: Thresholds, calibrated: Thresholds | None) -> Self:
        """Lay the user's thresholds over a version's."""
        if calibrated is None:
            return cls(**dict(user), user=user, calibrated=None, etag=user.etag)
        accept, reject = user.over(*calibrated.over(1.0, 0.0))
        pairs = {
            name: user.for_label(name, *calibrated.for_label(name, 1, 0)) for name in calibrated.labels | user.labels
        }
        labels = {name: Limits(accept=pair[0], reject=pair[1]) for name, pair in pairs.items()}
        in_force = {"accept": accept, "reject": reject, "labels": labels}
        return cls(**dict(user) | in_force, user=user, calibrated=calibrated, etag=user.etag)
