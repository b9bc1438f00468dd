"""Listing, following, making and deleting models."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from robosight.errors import StorageFault
from robosight.schemas.base import Name
from robosight.schemas.etags import etag_of
from robosight.schemas.models.overview import Overview
from robosight.schemas.models.teaching import Labels, ModelInfo, Models
from robosight.service.http.policy import FOR_ROBOTS
from robosight.service.http.routing import NO_QUERY, UNAMBIGUOUS, IfMatch, TheOwner
from robosight.service.inference.queries import ModelQuery
from robosight.service.processes.owner import Owner
from robosight.service.store.models.overview import stored_overview

router = APIRouter(prefix="/v1", tags=["models"], dependencies=UNAMBIGUOUS)


class OverviewQuery(ModelQuery):
    """The query of GET /v1/overview."""

    known: str | None = Field(None, description="The `etag` of the `details` that you have.")


@router.get("/overview")
async def get_overview(owner: TheOwner, query: Annotated[OverviewQuery, Query()]) -> Overview:
    """Tell how a model, its training and the cameras are now. It is cheap enough to ask every second."""
    # The job comes first, so that one that is done never stands beside the version before it.
    job = owner.jobs.current(query.model)
    stored = await asyncio.to_thread(_stored, owner, query)
    cameras = [reader.state() for reader in owner.live.readers.values()]
    return Overview.model_validate({**stored, "cameras": cameras, "job": job if stored["etag"] else None})


def _stored(owner: Owner, query: OverviewQuery) -> dict[str, object]:
    review = None
    with suppress(StorageFault):  # Whoever lists the frames is told.
        newest = owner.dispatcher.review.page(query.model, 0, 1)
        review = [newest.total, *(frame.id for frame in newest.frames)]
    return {**stored_overview(owner.store, query.model, query.known), "review_tag": etag_of(review)}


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
async def delete_model(owner: TheOwner, model: Name, if_match: IfMatch = None) -> None:
    """Delete a model with all its images and versions."""
    await asyncio.to_thread(owner.store.models.row, model, if_match)
    await owner.jobs.cancel_all(model)
    await asyncio.to_thread(owner.store.versions.delete_model, model, if_match)
    owner.jobs.forget(model)
    await asyncio.to_thread(owner.dispatcher.review.forget, model)
