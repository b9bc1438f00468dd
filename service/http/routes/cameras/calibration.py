"""A camera's calibration, and its parts for those who know them already."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from robosight.schemas.base import Name, Strict
from robosight.schemas.etags import etag_of
from robosight.schemas.live.calibration import Calibration, Calibrations, HandEye, HandEyeValues, Lens, SavedLens
from robosight.service.calibration.changes import (
    forget,
    forget_landmarks,
    frame_if_any,
    save_hand_eye,
    save_lens,
    saved_part,
)
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import NO_QUERY, TheOwner
from robosight.service.store.cameras.calibrations import all_calibrations, saved_calibration

router = APIRouter(prefix="/v1", tags=["calibration"])

_OWN = Policy(on_follower=True)


class CalibrationsQuery(Strict):
    """The query of GET /v1/calibrations."""

    known: str | None = Field(None, description="The `etag` of the list that you have.")


@router.get("/calibrations")
@FOR_ROBOTS
def list_calibrations(owner: TheOwner, query: Annotated[CalibrationsQuery, Query()]) -> Calibrations:
    """Give the calibration of every name that has one."""
    calibrations = all_calibrations(owner.store, owner.config.cameras)
    etag = etag_of([one.model_dump_json() for one in calibrations])
    return Calibrations(etag=etag, calibrations=None if etag == query.known else calibrations)


@router.get("/cameras/{camera}/calibration")
@FOR_ROBOTS
async def get_calibration(owner: TheOwner, camera: Name) -> Calibration:
    """Give all that is kept for a name, which need not be a configured camera's. `robosight.load` takes it too."""
    return saved_calibration(owner.store, owner.config.cameras, camera)


@router.get("/cameras/{camera}/lens")
@FOR_ROBOTS
async def get_lens(owner: TheOwner, camera: Name) -> Lens:
    """Give the camera's intrinsics."""
    return saved_part(owner.dispatcher, camera, SavedLens).intrinsics


@router.put("/cameras/{camera}/lens")
@_OWN
async def put_lens(owner: TheOwner, camera: Name, given: Lens) -> Lens:
    """Save the intrinsics of frames as they are served, after any rotation and flip."""
    await asyncio.to_thread(save_lens, owner.dispatcher, camera, given)
    return given


@router.delete("/cameras/{camera}/lens", status_code=204, dependencies=NO_QUERY)
@_OWN
async def delete_lens(owner: TheOwner, camera: Name) -> None:
    """Forget the lens."""
    await asyncio.to_thread(forget, owner.dispatcher, camera, SavedLens)


@router.get("/cameras/{camera}/hand-eye")
@FOR_ROBOTS
async def get_hand_eye(owner: TheOwner, camera: Name) -> HandEye:
    """Tell where the camera is on the robot, and how well that is known."""
    return saved_part(owner.dispatcher, camera, HandEye)


@router.put("/cameras/{camera}/hand-eye")
@_OWN
async def put_hand_eye(owner: TheOwner, camera: Name, given: HandEyeValues) -> HandEye:
    """Save a hand-eye calibration that was made elsewhere."""
    frame = await frame_if_any(owner.dispatcher, camera) if given.mounting == "fixed" else None
    return await asyncio.to_thread(save_hand_eye, owner.dispatcher, camera, given, frame)


@router.delete("/cameras/{camera}/hand-eye", status_code=204, dependencies=NO_QUERY)
@_OWN
async def delete_hand_eye(owner: TheOwner, camera: Name) -> None:
    """Forget the hand-eye calibration."""
    await asyncio.to_thread(forget, owner.dispatcher, camera, HandEye)


@router.delete("/cameras/{camera}/landmarks", status_code=204, dependencies=NO_QUERY)
@_OWN
async def delete_landmarks(owner: TheOwner, camera: Name) -> None:
    """Forget the landmarks, as for a camera that sees nothing but a belt. A knock is then not noticed."""
    await asyncio.to_thread(forget_landmarks, owner.dispatcher, camera)
