"""Each camera's calibration: its lens, its table points and its hand-eye calibration."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from robosight.errors import BadInput, Conflict, StorageFault
from robosight.schemas.base import describe
from robosight.schemas.live.calibration import PARTS, Calibration, FrameGeometry
from robosight.schemas.live.cameras import CameraConfig
from robosight.service.store import Store
from robosight.service.store.documents import read_document, write_document

Cameras = Mapping[str, CameraConfig]
"""Those that are configured. Any other name is for uploaded pictures."""

_KINDS = (*PARTS, "landmarks")
"""Each of these fields of a `Calibration` is a document of its own."""

_log = logging.getLogger(__name__)


class CameraDocuments:
    """One camera's documents, within one transaction."""

    def __init__(self, connection: sqlite3.Connection, camera: str) -> None:
        self._connection, self._camera = connection, camera

    def __getitem__(self, kind: str) -> Any:
        return read_document(self._connection, f"{kind}/{self._camera}")

    def __setitem__(self, kind: str, value: Any) -> None:
        write_document(self._connection, f"{kind}/{self._camera}", value)

    @property
    def calibration(self) -> Calibration:
        return Calibration(camera=self._camera, **{kind: saved for kind in _KINDS if (saved := self[kind])})

    @calibration.setter
    def calibration(self, calibration: Calibration) -> None:
        for kind, value in calibration.model_dump(mode="json", include=set(_KINDS)).items():
            self[kind] = value or None
        try:  # A fit's numbers have passed no schema yet, and what cannot be read again must not be stored.
            _ = self.calibration
        except ValidationError as error:
            raise BadInput(
                f"The result is not that of a real camera: {describe(error)}.", code="views_disagree"
            ) from None


@contextmanager
def reading(store: Store, camera: str) -> Iterator[CameraDocuments]:
    with store.database.read() as connection:
        yield CameraDocuments(connection, camera)


@contextmanager
def changing(store: Store, camera: str) -> Iterator[CameraDocuments]:
    """Give documents whose changes are all on disk after the block, or none of them."""
    with store.database.write() as connection:
        yield CameraDocuments(connection, camera)


def geometry_of(cameras: Cameras, camera: str) -> FrameGeometry:
    """Give the geometry to record for something that is made now."""
    config = cameras.get(camera)
    return FrameGeometry(rotation=config.rotation, flip=config.flip) if config else FrameGeometry()


def geometry_change(cameras: Cameras, camera: str, part: str, made_for: FrameGeometry | None) -> str | None:
    """Say why something that was made for this geometry does not fit the camera, if it does not."""
    if made_for is None or camera not in cameras or made_for == (now := geometry_of(cameras, camera)):
        return None
    return (
        f'Camera "{camera}" has its {part} for {made_for}, and is now set to {now}. '
        f"Set the camera back, or save the {part} again."
    )


def check_geometry(cameras: Cameras, camera: str, part: str, made_for: FrameGeometry | None) -> None:
    """Refuse something that was made for another rotation or flip."""
    if change := geometry_change(cameras, camera, part, made_for):
        raise Conflict(change, code="calibration_outdated")


def saved_calibration(store: Store, cameras: Cameras, camera: str) -> Calibration:
    """Give all that is kept for a name. A part that was made for another rotation or flip is marked as outdated."""
    with reading(store, camera) as documents:
        return as_of_now(documents.calibration, cameras)


def all_calibrations(store: Store, cameras: Cameras) -> list[Calibration]:
    """Give those of all names, of one moment."""
    with store.database.read() as connection:
        return [as_of_now(CameraDocuments(connection, name).calibration, cameras) for name in _names(connection)]


def replace_calibrations(store: Store, calibrations: Iterable[Calibration]) -> None:
    """Keep these and no others."""
    with store.database.write() as connection:
        for calibration in (*(Calibration(camera=name) for name in _names(connection)), *calibrations):
            CameraDocuments(connection, calibration.camera).calibration = calibration


def _names(connection: sqlite3.Connection) -> list[str]:
    keys = (key.partition("/") for (key,) in connection.execute("SELECT key FROM documents"))
    return sorted({name for kind, _, name in keys if kind in PARTS})


def as_of_now(calibration: Calibration, cameras: Cameras) -> Calibration:
    """Mark the parts that were made for another rotation or flip."""
    marked = {
        name: part.model_copy(update={"outdated": change})
        for name, words in PARTS.items()
        if (part := getattr(calibration, name))
        and (change := geometry_change(cameras, calibration.camera, words, part.geometry))
    }
    return calibration.model_copy(update=marked)


def record_geometry(store: Store, cameras: Cameras) -> None:
    """Give table points and regions that recorded no geometry that of their camera now.

    Settings change only between starts, so the first start that finds them is the nearest to when they were right.
    """
    for camera in () if store.read_only else cameras:
        for kind in ("table", "regions"):
            if (saved := store.documents.get(f"{kind}/{camera}")) and not saved.get("geometry"):
                geometry = geometry_of(cameras, camera)
                try:
                    store.documents.put(f"{kind}/{camera}", saved | {"geometry": geometry.model_dump(mode="json")})
                except StorageFault as error:  # A full disk must not keep the service from answering.
                    _log.warning("%s", error.detail)
