"""Moving models between services: export, import, and the list that followers go by."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO, Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.types import Receive, Scope, Send

from robosight.bundle import SUFFIX, Bundle, too_large
from robosight.errors import Conflict, Forbidden, TooLarge, Unavailable
from robosight.files.part import Part
from robosight.files.sizes import MB
from robosight.schemas.base import Name, VersionChoice
from robosight.schemas.links import Fates, Holdings, Offer
from robosight.schemas.models.versions import Trained
from robosight.service.fleet.exporting import export_model
from robosight.service.fleet.importing import import_model
from robosight.service.fleet.offer import judge, offer_of
from robosight.service.http.bodies import receive_upload
from robosight.service.http.disconnect import on_disconnect
from robosight.service.http.policy import Policy
from robosight.service.http.routing import NO_QUERY, UNAMBIGUOUS, TheOwner
from robosight.service.inference.queries import ModelQuery
from robosight.service.store.models.imports import refuse_to_replace

router = APIRouter(prefix="/v1", tags=["export and import"], dependencies=UNAMBIGUOUS)

_MEDIA_TYPE = "application/octet-stream"
_FILE = {"content": {_MEDIA_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
_IN_MEMORY = 32 * MB
"""Most versions are smaller, so they can still be exported from a full or read-only disk."""


class ExportQuery(ModelQuery, VersionChoice):
    """The query of GET /v1/export."""

    examples: bool = Field(False, description="Add the taught pictures, so that the copy can be trained further.")


class ImportQuery(ModelQuery):
    """The query of POST /v1/import."""

    replace: bool = Field(
        False, description="Replace a model of this name. Its pictures are deleted; its versions stay."
    )


class _Download(StreamingResponse):
    """Sends what was written to a file, and closes it however the reply ends."""

    def __init__(self, file: IO[bytes], name: str, closing: ExitStack) -> None:
        self._file, self._closing = file, closing
        headers = {"Content-Length": str(file.tell()), "Content-Disposition": f'attachment; filename="{name}"'}
        super().__init__(self._pieces(), headers=headers | {"Cache-Control": "no-store"}, media_type=_MEDIA_TYPE)

    def _pieces(self) -> Iterator[bytes]:
        self._file.seek(0)
        while piece := self._file.read(MB):
            yield piece

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            await asyncio.to_thread(self._closing.close)


@router.get("/export", response_class=StreamingResponse, responses={200: _FILE})
@Policy("fleet")
def export_file(request: Request, owner: TheOwner, query: Annotated[ExportQuery, Query()]) -> StreamingResponse:
    """Give a version, by default the active one, and your thresholds as one file, which answers the same elsewhere."""
    if query.examples and request.state.role != "admin":
        raise Forbidden("The fleet key never gets example pictures. Leave `examples` out.", code="fleet_key")
    if query.version and request.state.role != "admin":
        raise Forbidden("The fleet key gets only the active version. Leave `version` out.", code="fleet_key")
    with ExitStack() as until_it_is_whole:
        file = until_it_is_whole.enter_context(owner.store.spool(_IN_MEMORY))
        written = export_model(owner.store, query.model, file, examples=query.examples, number=query.version)
        file.flush()
        name = f"{written.model}-{written.version}{'-with-pictures' if query.examples else ''}{SUFFIX}"
        return _Download(file, name, until_it_is_whole.pop_all())


@router.post("/import", openapi_extra={"requestBody": {"required": True, **_FILE}})
@Policy(own_body=True)
async def import_file(request: Request, owner: TheOwner, query: Annotated[ImportQuery, Query()]) -> Trained:
    """Make a model from an exported file. If it is refused, or you close the connection, nothing changes."""
    config, store, stop = owner.config, owner.store, threading.Event()

    def take(part: Part) -> Trained:
        bundle = Bundle(part, config.upload)
        if not query.replace:
            with store.database.read() as connection:  # Now, and not only once every example is decoded.
                refuse_to_replace(connection, query.model)
        return import_model(store, owner.decoder, config, query.model, bundle, replacing=query.replace, stop=stop)

    async with owner.uploads.spool() as spool:
        try:
            await receive_upload(request, config, spool.write)
        except TooLarge:
            raise too_large(config.upload) from None
        with on_disconnect(request.receive, stop.set):
            trained = await owner.uploads.run(lambda: take(Part("model", spool, 0, spool.tell())))
    await owner.jobs.cancel_all(query.model)
    await asyncio.to_thread(owner.dispatcher.review.forget, query.model)
    return trained


@router.get("/follow", dependencies=NO_QUERY)
@Policy("fleet")
def get_offer(owner: TheOwner) -> Offer:
    """List each model's active version and thresholds. A follower also tells how current it is."""
    return offer_of(owner.store, owner.follower.state if owner.follower else None)


@router.post("/follow", dependencies=NO_QUERY)
@Policy("fleet", on_follower=True)
def get_fates(owner: TheOwner, holdings: Holdings) -> Fates:
    """Tell a follower what became of versions that it has. The number of a lost one is never used again."""
    if owner.follower is None:
        return judge(owner.store, holdings)
    try:
        return owner.follower.inquire(holdings)
    except Unavailable:
        return Fates(models={})


@router.delete("/follow/{model}", status_code=204, response_class=Response, dependencies=NO_QUERY)
@Policy(on_follower=True)
def drop_copy(owner: TheOwner, model: Name) -> None:
    """Delete a follower's copy of a model. One that it still follows is fetched again."""
    if owner.follower is None:
        raise Conflict(f"This service is no follower. Use DELETE /v1/models/{model}.", code="not_a_follower")
    owner.follower.drop(model)
