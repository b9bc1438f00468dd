"""Cameras: their state, their pictures and their regions."""

import asyncio
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from robosight.schemas.base import Name, Strict
from robosight.schemas.live.cameras import Cameras, CameraState
from robosight.schemas.live.regions import SavedRegions
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import IfMatch, TheOwner, tagged
from robosight.service.inference.queries import ModelQuery
from robosight.service.live.preview import BOUNDARY, Overlay, Painter
from robosight.service.live.remote import frame_headers, pack
from robosight.service.store.cameras.calibrations import geometry_change, geometry_of
from robosight.service.store.cameras.regions import save_regions, saved_regions

router = APIRouter(prefix="/v1/cameras", tags=["cameras"])

_MJPEG = "multipart/x-mixed-replace"


class Freshness(Strict):
    """Which frame is meant."""

    fresh: bool = Field(True, description="Wait for a frame that is captured after this request arrived.")


class Painted(ModelQuery):
    """What is made of a frame."""

    draw: Overlay | None = Field(None, description="Draw the answer, the objects, or each region's answer.")
    width: int | None = Field(None, ge=16, description="Scale a wider frame down to this.")


class SnapshotQuery(Painted, Freshness):
    """The query of a snapshot."""

    format: Literal["jpeg", "png"] = "jpeg"


class PreviewQuery(Painted):
    """The query of a preview."""

    fps: float = Field(15, ge=0.5, le=120, description="At most so many frames a second.")


@router.get("")
@FOR_ROBOTS
async def list_cameras(owner: TheOwner) -> Cameras:
    """List the configured cameras, with their faults and the settings that they really have."""
    return Cameras(cameras=[reader.state() for reader in owner.live.readers.values()])


@router.get("/{camera}")
@FOR_ROBOTS
async def get_camera(owner: TheOwner, camera: Name) -> CameraState:
    """Tell how one camera is."""
    return owner.live.reader(camera).state()


@router.get(
    "/{camera}/snapshot", response_class=Response, responses={200: {"content": {"image/jpeg": {}, "image/png": {}}}}
)
@FOR_ROBOTS
async def snapshot(owner: TheOwner, camera: Name, query: Annotated[SnapshotQuery, Query()]) -> Response:
    """Give one frame. The headers `X-Frame-Captured-At` and `X-Frame-Age-Ms` date it."""
    reader = owner.live.reader(camera)
    frame = await reader.frame(query.fresh)
    painter = Painter(owner.dispatcher, reader, query.model, query.draw, query.width)
    file = await painter.file(frame, "PNG" if query.format == "png" else "JPEG")
    return Response(file, media_type=f"image/{query.format}", headers=frame_headers(reader.info(frame)))


@router.get("/{camera}/preview", response_class=Response, responses={200: {"content": {_MJPEG: {}}}})
@FOR_ROBOTS
async def preview(owner: TheOwner, camera: Name, query: Annotated[PreviewQuery, Query()]) -> Response:
    """Give an MJPEG stream, for an `<img>` or a player. During a fault it shows the fault's name."""
    painter = Painter(owner.dispatcher, owner.live.reader(camera), query.model, query.draw, query.width)
    frame = await painter.reader.frame()
    return StreamingResponse(
        painter.stream(owner.live, frame, await painter.file(frame), query.fps),
        media_type=f"{_MJPEG}; boundary={BOUNDARY}",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


@router.get("/{camera}/frame", include_in_schema=False)
@FOR_ROBOTS
async def frame_for_a_worker(owner: TheOwner, camera: Name, query: Annotated[Freshness, Query()]) -> Response:
    reader = owner.live.reader(camera)
    frame = await reader.frame(query.fresh)
    body, headers = await asyncio.to_thread(pack, frame, reader.info(frame))
    return Response(body, headers=headers, media_type="application/octet-stream")


@router.get("/{camera}/regions")
@FOR_ROBOTS
async def get_regions(owner: TheOwner, camera: Name, response: Response) -> SavedRegions:
    """Give the camera's saved regions."""
    return _with_state(owner, camera, response, saved_regions(owner.store, owner.live.reader(camera).name))


@router.put("/{camera}/regions")
@Policy(on_follower=True)
async def put_regions(
    owner: TheOwner, camera: Name, given: SavedRegions, response: Response, if_match: IfMatch = None
) -> SavedRegions:
    """Replace the camera's regions. `POST /v1/classify/batch?camera=NAME` then classifies them all."""
    reader = owner.live.reader(camera)
    size = given.size or ((await reader.frame(fresh=False)).shot.size if given.regions else None)
    # Regions that are sent back after a change of the camera keep their geometry, and so stay refused.
    geometry = (given.geometry or geometry_of(owner.config.cameras, camera)) if given.regions else None
    given = given.model_copy(update={"size": size, "geometry": geometry})
    work = partial(save_regions, owner.store, camera, given, owner.config.max_batch_images, if_match)
    return _with_state(owner, camera, response, await asyncio.to_thread(work))


def _with_state(owner: TheOwner, camera: str, response: Response, saved: SavedRegions) -> SavedRegions:
    change = geometry_change(owner.config.cameras, camera, "regions", saved.geometry)
    return tagged(response, saved.model_copy(update={"outdated": change}))
