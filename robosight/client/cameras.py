"""The service's cameras, its events and its uncertain frames, from the client."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any
from urllib.parse import quote

from robosight.client.calibration import CalibrationCalls
from robosight.client.connection import Connection
from robosight.client.images import box_text
from robosight.errors import Unavailable
from robosight.schemas.answering.answers import Answer
from robosight.schemas.live.cameras import Cameras, CameraState
from robosight.schemas.live.events import Event, Watches, WatchState
from robosight.schemas.live.regions import SavedRegions
from robosight.schemas.live.review import ReviewFrames
from robosight.schemas.models.teaching import Added

_LONG_CALL_S = 180
"""Beyond the longest time that the service can be asked to record or wait for."""
_SILENCE_S = 45
"""The service sends a comment every 15 s on an idle stream."""


class CameraCalls:
    """What `Client.cameras` offers. Further options are those of each route's query."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, model

    def all(self) -> list[CameraState]:
        """Tell how each camera is."""
        return self._connection.call(Cameras, "GET", "/v1/cameras").cameras

    def state(self, camera: str) -> CameraState:
        """Tell how one camera is."""
        return self._connection.call(CameraState, "GET", _path(camera))

    def snapshot(self, camera: str, **options: Any) -> bytes:
        """Give a fresh frame as a JPEG. With `draw="classify"`, the answer is drawn on it."""
        return self._connection.send("GET", f"{_path(camera)}/snapshot", self._query(options)).content

    def calibration(self, camera: str) -> CalibrationCalls:
        """Give the calls that calibrate a camera, or any name for pictures that you upload."""
        return CalibrationCalls(self._connection, _path(camera))

    def regions(self, camera: str) -> SavedRegions:
        """Give a camera's saved regions."""
        return self._connection.call(SavedRegions, "GET", f"{_path(camera)}/regions")

    def save_regions(
        self, camera: str, regions: Mapping[str, Sequence[float]], *, if_match: str | None = None
    ) -> SavedRegions:
        """Replace a camera's regions, which `Client.classify_regions(camera=...)` classifies."""
        boxes = {name: [float(number) for number in box] for name, box in regions.items()}
        return self._connection.call(
            SavedRegions, "PUT", f"{_path(camera)}/regions", json={"regions": boxes}, if_match=if_match
        )

    def teach(self, camera: str, label: str | None, *, frames: int = 10, **options: Any) -> Added:
        """Add up to `frames` sharp, different frames, over `seconds`. With no label they are distractors."""
        query = {"camera": camera, "label": label, "background": label is None, "frames": frames, **options}
        return self._connection.call(Added, "POST", "/v1/images", self._query(query), timeout=_LONG_CALL_S)

    def stable(self, camera: str, **options: Any) -> Answer:
        """Wait until the answer stays the same. After `timeout` seconds, raise `TimedOut`."""
        query = self._query({"camera": camera, **options})
        return self._connection.ask(Answer, "/v1/classify/stable", query, timeout=_LONG_CALL_S)

    def watch(self, camera: str, **options: Any) -> Generator[Event, None, None]:
        """Give how things stand, then each change. If the service goes away, raise `Unavailable`."""
        return self._events("/v1/watch", self._query({"camera": camera, **options}))

    def events(self, watch: str | None = None) -> Generator[Event, None, None]:
        """Do as `watch` does, for one or all of the watches in the service's configuration."""
        return self._events("/v1/events", {"watch": watch})

    def watches(self) -> list[WatchState]:
        """Tell what each running watch now sees."""
        return self._connection.call(Watches, "GET", "/v1/watches").watches

    def _query(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"model": self._model, **options, "box": box_text(options.get("box"))}

    def _events(self, path: str, query: dict[str, Any]) -> Generator[Event, None, None]:
        with self._connection.stream("GET", path, query, timeout=_SILENCE_S) as response:
            rest = b""
            # Not iter_lines, which also splits at Unicode line separators. A label may hold those.
            for chunk in response.iter_bytes():
                *lines, rest = (rest + chunk).split(b"\n")
                yield from (Event.model_validate_json(line[5:]) for line in lines if line.startswith(b"data:"))
        raise Unavailable(f"{self._connection.url} has ended the stream, as it does when it stops.", code="stopping")


class ReviewCalls:
    """What `Client.review` offers: the kept frames that got no match."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._query = connection, {"model": model}

    def frames(self, offset: int = 0, limit: int = 200) -> ReviewFrames:
        """List them, newest first."""
        return self._connection.call(
            ReviewFrames, "GET", "/v1/review", {**self._query, "offset": offset, "limit": limit}
        )

    def thumbnail(self, frame: int, size: int = 640) -> bytes:
        """Give one as a JPEG."""
        return self._connection.send("GET", f"/v1/review/{frame}/thumbnail", {**self._query, "size": size}).content

    def teach(self, frame: int, label: str | None, *, check: bool = False) -> Added:
        """Make one an example, or with no label a distractor. With `check`, it is a check picture instead."""
        query = {**self._query, "label": label, "background": label is None, "check": check or None}
        return self._connection.call(Added, "POST", f"/v1/review/{frame}/teach", query)

    def discard(self, frame: int) -> None:
        """Discard one."""
        self._connection.send("DELETE", f"/v1/review/{frame}", self._query)

    def restore(self, frame: int) -> None:
        """Undo `teach` or `discard`, for one of the last few frames."""
        self._connection.send("POST", f"/v1/review/{frame}/restore", self._query)

    def clear(self, through: int | None = None) -> None:
        """Discard them all, or all up to the frame with this id."""
        self._connection.send("DELETE", "/v1/review", {**self._query, "through": through})


def _path(camera: str) -> str:
    return f"/v1/cameras/{quote(camera, safe='')}"
