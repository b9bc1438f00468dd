"""The user's thresholds."""

from typing import Annotated, Any, Self

from fastapi import APIRouter, Query, Response
from pydantic import Field, TypeAdapter, model_validator

from robosight.schemas.base import Label
from robosight.schemas.models.thresholds import Limits, ModelLimits, Thresholds, ThresholdsInForce
from robosight.schemas.reports.estimate import Estimate
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import UNAMBIGUOUS, IfMatch, TheOwner, WhichModel, tagged
from robosight.service.inference.queries import ModelQuery
from robosight.service.problems import validated

router = APIRouter(prefix="/v1/thresholds", tags=["thresholds"], dependencies=UNAMBIGUOUS)


class NewThresholds(Thresholds):
    """All of the user's thresholds. What is left out goes back to calibration."""

    @model_validator(mode="before")
    @classmethod
    def _as_read(cls, value: Any) -> Any:
        """Take back what GET gave, with a change in it. What was not changed does not become the user's."""
        if not isinstance(value, dict):
            return value
        given = {key: item for key, item in value.items() if key not in ("user", "calibrated", "etag")}
        if not value.get("user") or not value.get("calibrated"):
            return given
        user, calibrated = (Thresholds.model_validate(value[key]) for key in ("user", "calibrated"))
        if value.get("etag", user.etag) != user.etag:  # The change was made in `user` itself.
            return user.model_dump()
        read, labels = ThresholdsInForce.of(user, calibrated), given.get("labels", {})
        if isinstance(labels, dict):
            own = {name: _edited(labels[name], read.labels.get(name), user.labels.get(name)) for name in labels}
            given["labels"] = {name: limits for name, limits in own.items() if limits != Limits().model_dump()}
        return _edited(given, read, user)

    @model_validator(mode="after")
    def _each_label_in_order(self) -> Self:
        for label, own in self.labels.items():
            both = self.model_dump(include={"accept", "reject"}) | own.model_dump(exclude_none=True)
            try:
                Limits(**both)
            except ValueError:
                raise ValueError(f'reject is above accept for "{label}": give it both of its own') from None
        return self


def _edited(given: Any, read: Limits | ThresholdsInForce | None, user: Limits | None) -> Any:
    if read is None or not isinstance(given, dict):
        return given
    unchanged = (name for name in Limits.model_fields if given.get(name) == getattr(read, name))
    return given | {name: getattr(user, name, None) for name in unchanged}


class PatchQuery(ModelQuery):
    """The query of PATCH /v1/thresholds."""

    label: Label | None = Field(None, description="Change this label's. By default, those of the whole model.")


@router.get("")
@FOR_ROBOTS
def get_thresholds(owner: TheOwner, query: WhichModel, response: Response) -> ThresholdsInForce:
    """Give the thresholds in force, and their two sources."""
    return tagged(response, owner.store.thresholds.get(query.model))


@router.put("")
def set_thresholds(
    owner: TheOwner, query: WhichModel, thresholds: NewThresholds, response: Response, if_match: IfMatch = None
) -> ThresholdsInForce:
    """Replace your own thresholds, with no training. `{}` goes back to the calibrated ones."""
    return tagged(response, owner.store.thresholds.change(query.model, lambda _: thresholds, if_match))


@router.post("/estimate")
@Policy(on_follower=True)
def estimate_thresholds(owner: TheOwner, query: WhichModel, thresholds: NewThresholds) -> Estimate:
    """Tell what these thresholds would make of the active version's held-out pictures. Nothing is changed."""
    return owner.store.thresholds.estimate(query.model, thresholds)


@router.patch("")
def change_thresholds(
    owner: TheOwner,
    query: Annotated[PatchQuery, Query()],
    limits: ModelLimits,
    response: Response,
    if_match: IfMatch = None,
) -> ThresholdsInForce:
    """Change the thresholds that the body names, and keep all others. A null goes back to calibration."""

    def edit(before: Thresholds) -> Thresholds:
        fields = before.model_dump()
        own = fields if query.label is None else fields["labels"].setdefault(query.label, {})
        own.update(limits.model_dump(exclude_unset=True))
        fields["labels"] = {name: kept for name, kept in fields["labels"].items() if set(kept.values()) - {None}}
        return validated(TypeAdapter(NewThresholds), fields)

    return tagged(response, owner.store.thresholds.change(query.model, edit, if_match))
