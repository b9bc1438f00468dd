"""Listing, making and deleting models."""

import asyncio

from fastapi import APIRouter, Response

from robosight.schemas.base import Name
from robosight.schemas.teaching import Labels, ModelInfo, Models
from robosight.service.http.policy import FOR_ROBOTS
from robosight.service.http.routing import NO_QUERY, UNAMBIGUOUS, TheOwner

router = APIRouter(prefix="/v1", tags=["models"], dependencies=UNAMBIGUOUS)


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
