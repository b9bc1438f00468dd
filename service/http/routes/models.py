"""Models and their thresholds."""

import asyncio
from typing import Any

from fastapi import APIRouter, Response
from pydantic import model_validator

from robosight.schemas.base import Name
from robosight.schemas.teaching import Labels, ModelInfo, Models
from robosight.schemas.thresholds import Limits, Thresholds, ThresholdsInForce
from robosight.service.http.policy import FOR_ROBOTS
from robosight.service.http.routing import NO_QUERY, UNAMBIGUOUS, TheOwner, WhichModel

router = APIRouter(prefix="/v1", tags=["models"], dependencies=UNAMBIGUOUS)


class NewThresholds(Thresholds):
    """All of the user's thresholds. What is left out goes back to calibration."""

    @model_validator(mode="before")
    @classmethod
    def _as_read(cls, value: Any) -> Any:
        """Take back what GET gave, with a change in it."""
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if key not in ("user", "calibrated")}
        return value

    @model_validator(mode="after")
    def _each_label_in_order(self) -> "NewThresholds":
        for label, own in self.labels.items():
            both = self.model_dump(include={"accept", "reject"}) | own.model_dump(exclude_none=True)
            try:
                Limits(**both)
            except ValueError:
                raise ValueError(f'reject is above accept for "{label}": give it both of its own') from None
        return self


@router.get("/models", dependencies=NO_QUERY)
@FOR_ROBOTS
def list_models(owner: TheOwner) -> Models:
    """List the models."""
    return Models(models=owner.store.models.all())


@router.get("/models/{model}", dependencies=NO_QUERY)
@FOR_ROBOTS
def get_model(owner: TheOwner, model: Name) -> Labels:
    """Describe a model and its objects."""
    return owner.store.labels.all(model)


@router.put("/models/{model}", dependencies=NO_QUERY)
def create_model(owner: TheOwner, model: Name) -> ModelInfo:
    """Make an empty model, unless it exists. Teaching makes one too."""
    return owner.store.models.create(model)


@router.delete("/models/{model}", status_code=204, response_class=Response, dependencies=NO_QUERY)
async def delete_model(owner: TheOwner, model: Name) -> None:
    """Delete a model with all its images and versions."""
    await owner.jobs.cancel_all(model)
    await asyncio.to_thread(owner.store.versions.delete_model, model)
    await asyncio.to_thread(owner.dispatcher.review.forget, model)


@router.get("/thresholds")
@FOR_ROBOTS
def get_thresholds(owner: TheOwner, query: WhichModel) -> ThresholdsInForce:
    """Give the thresholds in force, and their two sources."""
    return owner.store.models.thresholds(query.model)


@router.put("/thresholds")
def set_thresholds(owner: TheOwner, query: WhichModel, thresholds: NewThresholds) -> ThresholdsInForce:
    """Replace your own thresholds, with no training. `{}` goes back to the calibrated ones."""
    owner.store.models.set_thresholds(query.model, thresholds)
    return owner.store.models.thresholds(query.model)
