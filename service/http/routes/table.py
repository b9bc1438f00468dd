"""A camera's table points, which give detected objects a place in the robot's own units."""

import asyncio

from fastapi import APIRouter

from robosight.errors import BadInput
from robosight.models.detection.homography import fit_table
from robosight.schemas.base import Name
from robosight.schemas.detection import TableFit, TablePoints
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import TheOwner
from robosight.service.store.tables import save_table, saved_table

router = APIRouter(prefix="/v1/cameras/{camera}/table", tags=["detect"])


@router.get("")
@FOR_ROBOTS
async def get_table(owner: TheOwner, camera: Name) -> TableFit:
    """Give the saved points, and how well they fit."""
    return saved_table(owner.store, camera)


@router.put("")
@Policy(on_follower=True)
async def put_table(owner: TheOwner, camera: Name, given: TablePoints) -> TableFit:
    """Save four or more pairs of a pixel and its place on the table.

    For pictures that you upload, choose any name, give `size`, and detect with `?table=NAME`.
    """
    if not given.size and camera not in owner.live.readers:
        raise BadInput(f'size: there is no camera "{camera}" to ask, so give the frames\' [width, height].')
    fit = fit_table(camera, given, given.size or (await owner.live.frame(camera, fresh=False))[0].size)
    await asyncio.to_thread(save_table, owner.store, camera, fit)
    return fit


@router.delete("", status_code=204)
@Policy(on_follower=True)
async def delete_table(owner: TheOwner, camera: Name) -> None:
    """Forget the points, as you must when the camera has moved."""
    saved_table(owner.store, camera)
    await asyncio.to_thread(save_table, owner.store, camera, None)
