"""Each camera's table points."""

from robosight.camera.picture import Size
from robosight.errors import Conflict, NotFound
from robosight.schemas.cameras import FrameInfo
from robosight.schemas.detection import DetectOptions, TableFit
from robosight.service.store import Store


def saved_table(store: Store, camera: str) -> TableFit:
    """Give a camera's table points."""
    if (saved := store.documents.get(f"table/{camera}")) is None:
        raise NotFound(
            f'Camera "{camera}" has no table points. Save four or more with PUT /v1/cameras/{camera}/table.',
            code="no_table",
        )
    return TableFit.model_validate(saved)


def save_table(store: Store, camera: str, fit: TableFit | None) -> None:
    """Replace a camera's table points. None removes them."""
    store.documents.put(f"table/{camera}", fit and fit.model_dump(mode="json"))


def table_for(store: Store, options: DetectOptions, frame: FrameInfo | None, size: Size) -> TableFit | None:
    """Give the table points that a request names, or else those of its camera if it has any."""
    camera = options.table or (frame.camera if frame else None)
    if camera is None:
        return None
    try:
        table = saved_table(store, camera)
    except NotFound:
        if options.table:
            raise
        return None
    # They are not scaled: a camera's modes differ in their field of view too, and an arm would miss.
    if table.size != size:
        raise Conflict(
            f'The table points of camera "{camera}" are for frames of {table.size[0]}x{table.size[1]}, '
            f"and this one is {size[0]}x{size[1]}. Set the camera back, or save the points again.",
            code="frame_size_changed",
        )
    return table
