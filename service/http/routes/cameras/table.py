"""A camera's table points, which give detected objects a place in the robot's own units."""

import asyncio

from fastapi import APIRouter

from robosight.errors import BadInput
from robosight.schemas.base import Name
from robosight.schemas.live.calibration import TableFit, TablePoints
from robosight.service.calibration.changes import forget, frame_if_any, save_table_points, saved_part
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import TheOwner

router = APIRouter(prefix="/v1/cameras/{camera}/table", tags=["calibration"])


@router.get("")
@FOR_ROBOTS
async def get_table(owner: TheOwner, camera: Name) -> TableFit:
    """Give the saved points, and how well they fit."""
    return saved_part(owner.dispatcher, camera, TableFit)


@router.put("")
@Policy(on_follower=True)
async def put_table(owner: TheOwner, camera: Name, given: TablePoints) -> TableFit:
    """Save four or more pairs of a pixel and its place on the table.

    For pictures that you upload, choose any name, give `size`, and detect with `?table=NAME`.
    """
    if not given.size and camera not in owner.live.readers:
        raise BadInput(f'size: there is no camera "{camera}" to ask, so give the frames\' [width, height].')
    frame = await frame_if_any(owner.dispatcher, camera)
    size = given.size or (frame or (await owner.live.frame(camera, fresh=False))[0]).size
    return await asyncio.to_thread(save_table_points, owner.dispatcher, camera, given, size, frame)


@router.delete("", status_code=204)
@Policy(on_follower=True)
async def delete_table(owner: TheOwner, camera: Name) -> None:
    """Forget the points, as you must when the camera has moved."""
    await asyncio.to_thread(forget, owner.dispatcher, camera, TableFit)
