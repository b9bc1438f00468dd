"""The table points that a request to detect uses."""

from robosight.camera.picture import Picture
from robosight.errors import NotFound
from robosight.models.geometry.view import table_points_for
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.live.calibration import TableFit
from robosight.schemas.live.cameras import FrameInfo
from robosight.service.store import Store
from robosight.service.store.cameras.calibrations import Cameras, saved_calibration


def no_table(camera: str) -> NotFound:
    return NotFound(
        f'Camera "{camera}" has no table points. Lay the board on the table and run `robosight calibrate-table`, '
        f"or save four or more with PUT /v1/cameras/{camera}/table.",
        code="no_table",
    )


def table_for(
    store: Store, options: DetectOptions, frame: FrameInfo | None, picture: Picture, cameras: Cameras
) -> TableFit | None:
    """Give the table points that a request names, or else those of its camera if it has any."""
    camera = options.table or (frame.camera if frame else None)
    if camera is None:
        return None
    table = table_points_for(saved_calibration(store, cameras, camera), picture)
    if table is None and options.table:
        raise no_table(camera)
    return table
