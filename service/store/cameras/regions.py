"""A camera's named regions, such as the slots of a rack."""

from typing import Any

from robosight.camera.picture import Size, inside
from robosight.errors import BadInput, Conflict, TooLarge
from robosight.schemas.base import Rectangle
from robosight.schemas.etags import check_etag, etag_of
from robosight.schemas.live.regions import SavedRegions
from robosight.service.store import Store
from robosight.service.store.cameras.calibrations import Cameras, check_geometry


def saved_regions(store: Store, camera: str) -> SavedRegions:
    return _tagged(store.documents.get(f"regions/{camera}"))


def _tagged(document: Any) -> SavedRegions:
    return SavedRegions(**(document or {"regions": {}}), etag=etag_of(document))


def save_regions(store: Store, camera: str, given: SavedRegions, most: int, if_match: str | None) -> SavedRegions:
    """Replace a camera's regions, each trimmed to a frame of their size."""
    regions, size = given.regions, given.size
    if len(regions) > most:
        raise TooLarge(f"A camera has at most {most} regions, as many as one batch takes.")
    trimmed = {}
    for name, box in regions.items():
        try:
            trimmed[name] = inside(size, box) if size else box
        except BadInput as error:
            raise BadInput(f'Region "{name}": {error.detail}', code=error.code) from None
    saved = given.model_copy(update={"regions": trimmed}).model_dump(mode="json", exclude={"etag", "outdated"})
    store.documents.put(f"regions/{camera}", saved, lambda old: check_etag(if_match, etag_of(old), "The regions have"))
    return _tagged(saved)


def regions_for(store: Store, camera: str, size: Size, cameras: Cameras) -> dict[str, Rectangle]:
    """Give the regions for a frame of this size.

    They are not scaled to another size: a camera's modes differ in their field of view too.
    """
    saved = saved_regions(store, camera)
    if not saved.regions:
        raise Conflict(
            f'Camera "{camera}" has no regions. Save them with PUT /v1/cameras/{camera}/regions.', code="no_regions"
        )
    if saved.size and saved.size != size:
        raise Conflict(
            f'The regions of camera "{camera}" were drawn on a frame of {saved.size[0]}x{saved.size[1]}, '
            f"and it now gives {size[0]}x{size[1]}. Set the camera back, or save them again.",
            code="frame_size_changed",
        )
    check_geometry(cameras, camera, "regions", saved.geometry)
    return saved.regions
