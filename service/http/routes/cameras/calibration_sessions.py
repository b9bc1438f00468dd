"""Measuring a calibration with the printed board."""

import asyncio
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.geometry.board import find_board
from robosight.models.geometry.printing import sheet
from robosight.schemas.base import Name, Strict
from robosight.schemas.live.calibration import Calibration, Pose
from robosight.schemas.live.calibration_sessions import (
    Board,
    Calibrated,
    Corrections,
    Paper,
    SessionSettings,
    SessionState,
    Touch,
)
from robosight.service.calibration.changes import save_landmarks, save_table_from_board
from robosight.service.calibration.sessions import Session
from robosight.service.http.bodies import Body, read_body
from robosight.service.http.policy import Policy
from robosight.service.http.routing import NO_QUERY, Id, TheOwner, documented, parse_query
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.inference.queries import Source

router = APIRouter(prefix="/v1", tags=["calibration"])

_SESSION = "/cameras/{camera}/calibration/session"
_OWN, _WITH_PICTURE = Policy(on_follower=True), Policy(on_follower=True, own_body=True)
_MEDIA_TYPES = {"pdf": "application/pdf", "png": "image/png"}


class SheetQuery(Strict):
    """Which file of the board."""

    paper: Paper = "a4"
    format: Literal["pdf", "png"] = "pdf"


class ViewQuery(Source):
    """The query of a picture of the board. With no picture and no `camera`, it is a frame of the path's camera."""

    arm: Pose | None = Field(None, description="The tool in the base frame: x,y,z,qx,qy,qz,qw, in metres.")


class TableQuery(ViewQuery, Board):
    """The query of a picture of the board on the table."""


@router.get(
    "/calibration/board",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
async def get_board(query: Annotated[SheetQuery, Query()]) -> Response:
    """Give the ChArUco board, to be printed at actual size."""
    file = await asyncio.to_thread(sheet, query.paper, query.format)
    disposition = f'inline; filename="robosight-board-{query.paper}.{query.format}"'
    return Response(file, media_type=_MEDIA_TYPES[query.format], headers={"Content-Disposition": disposition})


@router.post("/cameras/{camera}/table/board", openapi_extra=documented(TableQuery))
@_WITH_PICTURE
async def table_from_board(owner: TheOwner, camera: Name, request: Request) -> Calibrated:
    """Take the table from one picture of the board lying on it. With a wrist camera, give `arm`."""
    query, dispatcher = parse_query(TableQuery, request), owner.dispatcher
    board = Board(**query.model_dump(include=set(Board.model_fields), exclude_unset=True))
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        picture = await _picture(dispatcher, camera, query, body)
        seen = await dispatcher.run(lambda _: find_board(board, picture), picture)
        return await asyncio.to_thread(save_table_from_board, dispatcher, camera, board, seen, picture, query.arm)


@router.post("/cameras/{camera}/landmarks", openapi_extra=documented(Source))
@_WITH_PICTURE
async def take_landmarks(owner: TheOwner, camera: Name, request: Request) -> Calibration:
    """Take a picture, or with no body a fresh frame, for what a fixed camera sees from where it was calibrated."""
    query, dispatcher = parse_query(Source, request), owner.dispatcher
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        picture = await _picture(dispatcher, camera, query, body)
        return await dispatcher.run(lambda _: save_landmarks(dispatcher, camera, picture), picture)


@router.post(_SESSION, dependencies=NO_QUERY)
@_OWN
async def open_session(owner: TheOwner, camera: Name, settings: SessionSettings) -> SessionState:
    """Begin to gather views, in place of any session that is open for this name."""
    return await Session(owner.dispatcher, camera).open(settings)


@router.get(_SESSION)
async def get_session(owner: TheOwner, camera: Name) -> SessionState:
    """Tell what has been gathered, and what to do next."""
    return await Session(owner.dispatcher, camera).state()


@router.delete(_SESSION, status_code=204, dependencies=NO_QUERY)
@_OWN
async def cancel_session(owner: TheOwner, camera: Name) -> None:
    """Close the session, and store nothing."""
    await Session(owner.dispatcher, camera).cancel()


@router.post(f"{_SESSION}/views", openapi_extra=documented(ViewQuery))
@_WITH_PICTURE
async def add_view(owner: TheOwner, camera: Name, request: Request) -> SessionState:
    """Add a picture of the board, or with no body a fresh frame. For a hand-eye calibration, give `arm`."""
    query, dispatcher = parse_query(ViewQuery, request), owner.dispatcher
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        return await Session(dispatcher, camera).add_view(await _picture(dispatcher, camera, query, body), query.arm)


@router.post(f"{_SESSION}/touches", dependencies=NO_QUERY)
@_OWN
async def add_touch(owner: TheOwner, camera: Name, touch: Touch) -> SessionState:
    """Add a touched point. With neither `mark` nor `pixel`, it is the next mark of the latest view."""
    return await Session(owner.dispatcher, camera).add_touch(touch)


@router.delete(_SESSION + "/views/{number}", dependencies=NO_QUERY)
@_OWN
async def remove_view(owner: TheOwner, camera: Name, number: Id) -> SessionState:
    """Remove a view or a touch."""
    return await Session(owner.dispatcher, camera).remove(number)


@router.post(f"{_SESSION}/finish")
@_OWN
async def finish_session(owner: TheOwner, camera: Name, corrections: Annotated[Corrections, Query()]) -> Calibrated:
    """Solve, store the result and close the session. A refusal says what is missing or wrong, and leaves it open."""
    return await Session(owner.dispatcher, camera).finish(corrections)


async def _picture(dispatcher: Dispatcher, camera: str, query: Source, body: Body) -> Picture:
    body.refuse_extras("Calibration")
    if query.camera not in (None, camera):
        raise BadInput(f'camera: the frames of "{query.camera}" cannot calibrate "{camera}".')
    if not body.images and camera in dispatcher.config.cameras:
        query = query.model_copy(update={"camera": camera})
    return (await dispatcher.picture(query, body.image_for(query)))[0]
