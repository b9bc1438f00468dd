"""Watching: one event for each change, and waiting for an answer that is stable."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.sse import EventSourceResponse
from pydantic import Field

from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.base import Name, Strict, VersionChoice
from robosight.schemas.live.cameras import WatchSettings
from robosight.schemas.live.events import Event, StableOptions, Watches, WatchState
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import TheOwner, parse_query, query_parameters
from robosight.service.inference.queries import ModelQuery
from robosight.service.live.event_queue import Listener
from robosight.service.live.stable_answers import stable_answer

router = APIRouter(prefix="/v1", tags=["watch"])


class WhichWatch(Strict):
    """The query of /v1/events."""

    watch: Name | None = Field(None, description="Only this one.")


class StableQuery(ClassifyOptions, StableOptions, ModelQuery, VersionChoice):
    """The query of /v1/classify/stable."""

    camera: Name


# These are dependencies so that they fail before the stream begins, with a problem document.
async def _on_demand(request: Request, owner: TheOwner) -> AsyncIterator[Listener]:
    settings = parse_query(WatchSettings, request)
    owner.live.reader(settings.camera)
    await owner.dispatcher.models.ready(settings.model)
    with owner.live.watch(settings) as listener:
        yield listener


async def _configured(owner: TheOwner, query: Annotated[WhichWatch, Query()]) -> AsyncIterator[Listener]:
    with owner.live.events(query.watch) as listener:
        yield listener


@router.get("/watch", response_class=EventSourceResponse, openapi_extra={"parameters": query_parameters(WatchSettings)})
@FOR_ROBOTS
async def watch(listener: Annotated[Listener, Depends(_on_demand)]) -> AsyncIterator[Event]:
    """Watch a camera for as long as this stream of Server-Sent Events is open."""
    async for event in listener:
        yield event


@router.get("/events", response_class=EventSourceResponse)
@FOR_ROBOTS
async def events(listener: Annotated[Listener, Depends(_configured)]) -> AsyncIterator[Event]:
    """Give the events of the watches in the configuration, which run whether or not anyone listens."""
    async for event in listener:
        yield event


@router.get("/watches")
@FOR_ROBOTS
async def list_watches(owner: TheOwner) -> Watches:
    """List the running watches, with what each now holds to be there."""
    return Watches(watches=[watcher.describe() for watcher in owner.live.watchers])


@router.get("/watches/{watch}")
@FOR_ROBOTS
async def get_watch(owner: TheOwner, watch: Name) -> WatchState:
    """Tell what one watch of the configuration now holds to be there."""
    return owner.live.named(watch).describe()


@router.post("/classify/stable", openapi_extra={"parameters": query_parameters(StableQuery)})
@Policy("robot", on_follower=True)
async def classify_stable(request: Request, owner: TheOwner) -> Answer:
    """Classify a camera's frames from now on, until the answer stays the same. A 408 if it never does."""
    query = parse_query(StableQuery, request)
    return await stable_answer(
        owner.dispatcher,
        owner.live.reader(query.camera),
        partial(owner.dispatcher.models.ready, query.model, query.version),
        query,
        query,
    )
