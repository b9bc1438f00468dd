"""The WebSocket, from the client: frames out, answers back."""

import json
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import httpx

from robosight.client.connection import Connection
from robosight.client.images import Image, Order, box_text, outgoing
from robosight.errors import BadInput, RobosightError, TooLarge, Unavailable
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import Detections
from robosight.schemas.answering.inspection import Inspection
from robosight.schemas.live.events import StreamReply

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

_MESSAGE_TOO_BIG = 1009
_RESULTS: dict[object, type[Answer | Detections | Inspection]] = {"detect": Detections, "inspect": Inspection}


class Stream:
    """One connection, made by the first frame. One thread may send while another receives."""

    def __init__(self, connection: Connection, model: str, order: Order | None, options: dict[str, Any]) -> None:
        self._connection, self._order = connection, order
        self._query = {"model": model, **options, "box": box_text(options.get("box"))}
        self._result = _RESULTS.get(options.get("task"), Answer)
        self._timeout = connection.http.timeout.read
        self._closing = ExitStack()
        self._opened = threading.Event()
        self._socket: ClientConnection
        self._layout: dict[str, Any] = {}
        self._sent = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._closing.close()

    def ask(self, image: Image) -> Answer | Detections | Inspection:
        """Send a frame and wait for its own answer."""
        sequence = self.send(image)
        while (reply := self.receive()).sequence < sequence:
            continue
        return reply.result

    def send(self, image: Image) -> int:
        """Send a frame without waiting, and give its sequence number."""
        frame = outgoing(image, self._order)
        with self._translating():
            if not self._opened.is_set():
                self._open(frame.query)
            elif frame.query != self._layout:
                raise BadInput("A stream takes either files or arrays of one shape. Open another for this frame.")
            self._socket.send(frame.data)
        self._sent += 1
        return self._sent

    def receive(self) -> StreamReply:
        """Wait for the next answer. A frame that could not be answered raises, and the stream goes on."""
        with self._translating():
            if not self._opened.wait(self._timeout):
                raise TimeoutError
            reply = json.loads(self._socket.recv(self._timeout))
        if "code" in reply:
            raise RobosightError.for_status(reply["status"], reply["detail"], reply["code"])
        result = self._result.model_validate(reply)
        return StreamReply(sequence=reply["sequence"], dropped=reply["dropped"], result=result)

    def _open(self, layout: dict[str, Any]) -> None:
        from websockets.sync.client import connect

        query = {name: value for name, value in (self._query | layout).items() if value is not None}
        url = self._connection.http.build_request("GET", "/v1/stream", params=query).url
        secure, key = url.scheme == "https", self._connection.key
        opening = connect(
            str(url.copy_with(scheme="wss" if secure else "ws")),
            additional_headers={"Authorization": f"Bearer {key}"} if key else None,
            compression=None,
            proxy=True if secure else None,
            max_size=None,
            # A robot may send for a while without receiving, and the library must go on answering pings.
            max_queue=None,
        )
        self._socket, self._layout = self._closing.enter_context(opening), layout
        self._opened.set()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

        try:
            yield
        except InvalidStatus as refusal:
            response = httpx.Response(refusal.response.status_code, content=bytes(refusal.response.body))
            raise self._connection.error(response) from None
        except (WebSocketException, OSError) as error:
            if isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code == _MESSAGE_TOO_BIG:
                raise TooLarge("The frame is over the service's limit for one image.") from None
            raise Unavailable(
                f"No answer from {self._connection.url} ({str(error) or type(error).__name__}).", code="no_connection"
            ) from error
