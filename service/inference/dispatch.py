"""From a picture to the objects in it, for HTTP, the WebSocket, watching and the bridges alike."""

import time

from robosight.camera.picture import Picture, Size
from robosight.errors import Conflict, NotFound
from robosight.models.detection.detector import ACCEPT, detect_objects
from robosight.models.detection.homography import on_table
from robosight.models.predictor import Predictor
from robosight.schemas.cameras import FrameInfo
from robosight.schemas.detection import Detections, DetectOptions, TableFit
from robosight.service.store import Store


def detect(
    predictor: Predictor, picture: Picture, options: DetectOptions, frame: FrameInfo | None, store: Store | None
) -> Detections:
    """Find every taught object, and place it on the table if the camera has table points."""
    started = time.perf_counter()
    table = store and _table_for(store, options, frame, picture.size)

    def accept(label: str) -> float:
        return predictor.thresholds.for_label(label, ACCEPT, 0)[0] if options.accept is None else options.accept

    objects = detect_objects(predictor.classifier, picture, options, accept)
    if table:
        objects = [o.model_copy(update={"table": on_table(table, o.center, o.angle)}) for o in objects]
    return Detections(objects=objects, **predictor.outcome(started, frame))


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


def _table_for(store: Store, options: DetectOptions, frame: FrameInfo | None, size: Size) -> TableFit | None:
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
