"""Calibrating one camera, from the client."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from robosight.client.connection import Connection
from robosight.client.images import Image, Order, outgoing
from robosight.client.picking import numbers_text
from robosight.schemas.live.calibration import Calibration, HandEye, HandEyeValues, Lens, Mounting, Pose, TableFit
from robosight.schemas.live.calibration_sessions import Calibrated, Kind, Paper, SessionState

R = TypeVar("R", bound=BaseModel)

Arm = Pose | Sequence[float]
"""The tool in the base frame. As numbers: x, y, z in metres, then the quaternion qx, qy, qz, qw."""

_SESSION = "/calibration/session"


class CalibrationCalls:
    """What `Client.cameras.calibration(NAME)` offers. With no image, a call takes a fresh frame of that camera."""

    def __init__(self, connection: Connection, path: str) -> None:
        self._connection, self._path = connection, path

    def get(self) -> Calibration:
        """Give all that is kept. `robosight.load` takes it, or a file of its JSON."""
        return self._call(Calibration, "GET", "/calibration")

    def board(self, paper: Paper = "a4", format: Literal["pdf", "png"] = "pdf") -> bytes:
        """Give the board to print."""
        return self._connection.send("GET", "/v1/calibration/board", {"paper": paper, "format": format}).content

    def save_lens(self, lens: Lens | Mapping[str, Any]) -> Lens:
        """Store intrinsics that are known already."""
        return self._call(Lens, "PUT", "/lens", json=_plain(lens))

    def save_hand_eye(self, values: HandEyeValues | Mapping[str, Any]) -> HandEye:
        """Store a hand-eye calibration that was made elsewhere."""
        return self._call(HandEye, "PUT", "/hand-eye", json=_plain(values))

    def save_table(
        self,
        points: Iterable[tuple[Sequence[float], Sequence[float]]],
        units: str = "mm",
        size: Sequence[int] | None = None,
    ) -> TableFit:
        """Store four or more pairs of a pixel and its place on the table."""
        pairs = [{"pixel": _floats(pixel), "table": _floats(place)} for pixel, place in points]
        return self._call(TableFit, "PUT", "/table", json={"points": pairs, "units": units, "size": size})

    def table_from_board(
        self, image: "Image | None" = None, *, order: Order | None = None, arm: Arm | None = None, **board: Any
    ) -> Calibrated:
        """Take the table from a picture of the board on it. `board` has a `Board`'s fields, such as `square_mm`."""
        return self._show(Calibrated, "/table/board", image, order, {"arm": numbers_text(arm), **board})

    def take_landmarks(self, image: "Image | None" = None, *, order: Order | None = None) -> Calibration:
        """Take a picture for what a fixed camera sees from where it was calibrated, so that a knock is noticed."""
        return self._show(Calibration, "/landmarks", image, order, {})

    def forget(self, part: Literal["lens", "table", "hand-eye", "landmarks"]) -> None:
        """Remove one part."""
        self._connection.send("DELETE", f"{self._path}/{part}")

    def open(
        self, kind: Kind, mounting: Mounting | None = None, *, on_table: bool = True, **board: Any
    ) -> SessionState:
        """Begin a session, in place of any that is open. `board` is as for `table_from_board`."""
        given = {name: value for name, value in board.items() if value is not None}
        settings = {"kind": kind, "mounting": mounting, "on_table": on_table, "board": given}
        return self._call(SessionState, "POST", _SESSION, json=settings)

    def session(self) -> SessionState:
        """Tell what has been gathered, and what to do next."""
        return self._call(SessionState, "GET", _SESSION)

    def add_view(
        self, image: "Image | None" = None, *, order: Order | None = None, arm: Arm | None = None
    ) -> SessionState:
        """Add a picture of the board. One that cannot be used raises `BadInput`, and the session goes on."""
        return self._show(SessionState, f"{_SESSION}/views", image, order, {"arm": numbers_text(arm)})

    def add_touch(
        self, position: Sequence[float], *, mark: int | None = None, pixel: Sequence[float] | None = None
    ) -> SessionState:
        """Add the tip's position, in metres: by default at the next mark of the latest view."""
        touch = {"position": _floats(position), "mark": mark, "pixel": None if pixel is None else _floats(pixel)}
        return self._call(SessionState, "POST", f"{_SESSION}/touches", json=touch)

    def remove(self, number: int) -> SessionState:
        """Remove a view or a touch."""
        return self._call(SessionState, "DELETE", f"{_SESSION}/views/{number}")

    def finish(
        self, *, square_mm: float | None = None, mounting: Mounting | None = None, on_table: bool | None = None
    ) -> Calibrated:
        """Solve and store, with any setting put right. A refusal raises `BadInput`, and leaves the session open."""
        query = {"square_mm": square_mm, "mounting": mounting, "on_table": on_table}
        return self._call(Calibrated, "POST", f"{_SESSION}/finish", query)

    def cancel(self) -> None:
        """Close the session, and store nothing."""
        self._connection.send("DELETE", self._path + _SESSION)

    def _call(self, reply: type[R], method: str, end: str, query: dict[str, Any] | None = None, **body: Any) -> R:
        return self._connection.call(reply, method, self._path + end, query, **body)

    def _show(self, reply: type[R], end: str, image: "Image | None", order: Order | None, query: dict[str, Any]) -> R:
        if image is None:
            return self._call(reply, "POST", end, query)
        sent = outgoing(image, order)
        return self._call(reply, "POST", end, query | sent.query, content=sent.data)


def _floats(numbers: Iterable[float]) -> list[float]:
    return [float(number) for number in numbers]


def _plain(value: BaseModel | Mapping[str, Any]) -> dict[str, Any]:
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else dict(value)
