"""The WebSocket: a robot sends frames as binary messages, and each newest one is answered."""

import asyncio
import time
from contextlib import suppress
from typing import cast

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from pydantic import BaseModel, create_model

from robosight.errors import BadInput, RobosightError
from robosight.schemas.answering.detection import Detections
from robosight.schemas.base import Strict
from robosight.schemas.live.cameras import Task
from robosight.service.http.policy import INFERENCE
from robosight.service.http.routing import dispatcher_of, parse_query
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.inference.queries import QUERIES, Query
from robosight.service.live.tracking import Tracker
from robosight.service.problems import problem, problem_response

router = APIRouter(prefix="/v1")

_LONGEST_DRAIN_S = 0.1
_QUIET_ROUNDS = 3


class _Task(Strict):
    task: Task = "classify"


_QUERIES = {task: create_model(kind.__name__, __base__=(kind, _Task)) for task, kind in QUERIES.items()}


class Inbox:
    """Reads a connection as fast as it is written to, and keeps only the newest message."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._newest: bytes | None = None
        self._arrival = asyncio.Event()
        self._closed = False
        self.count = 0

    async def fill(self) -> None:
        try:
            while (message := await self._socket.receive())["type"] == "websocket.receive":
                self._newest = message.get("bytes")
                self.count += 1
                self._arrival.set()
        finally:
            self._closed = True
            self._arrival.set()

    async def take(self) -> bytes | None:
        """Wait for a message that has not been taken. A text message gives None."""
        await self._arrival.wait()
        # What was sent during the last answer still lies in the socket, and the loop reads a part each round.
        quiet, deadline = 0, time.perf_counter() + _LONGEST_DRAIN_S
        while quiet < _QUIET_ROUNDS and time.perf_counter() < deadline:
            count = self.count
            await asyncio.sleep(0)
            quiet = quiet + 1 if count == self.count else 0
        if self._closed:
            raise WebSocketDisconnect
        self._arrival.clear()
        data, self._newest = self._newest, None
        return data


@router.websocket("/stream")
@INFERENCE
async def stream(socket: WebSocket) -> None:
    """Answer frames as /v1/classify, /v1/detect or /v1/inspect would, with `sequence` and `dropped` added."""
    dispatcher = dispatcher_of(socket)
    try:
        kind = _QUERIES.get(socket.query_params.get("task", ""), _QUERIES["classify"])
        query = cast("Query", parse_query(kind, socket))
        if query.camera:
            raise BadInput("The WebSocket takes frames from you. For a camera of the service, use /v1/watch.")
        await dispatcher.models.ready(query.model, query.version)
    except RobosightError as error:
        return await socket.send_denial_response(problem_response(error))
    await socket.accept()
    inbox, tracker, answered = Inbox(socket), Tracker(), 0
    filling = asyncio.create_task(inbox.fill())
    try:
        with suppress(WebSocketDisconnect):
            while True:
                data = await inbox.take()
                dropped, answered = inbox.count - answered - 1, inbox.count
                fields = (await _reply(dispatcher, query, data, tracker)).model_dump_json()[1:]
                await socket.send_text(f'{{"sequence":{answered},"dropped":{dropped},{fields}')
    finally:
        filling.cancel()
    return None


async def _reply(dispatcher: Dispatcher, query: Query, data: bytes | None, tracker: Tracker) -> BaseModel:
    """Answer one frame. A bad one gets a problem document, and the connection stays open."""
    moment = time.monotonic()
    try:
        if data is None:
            raise BadInput("Send each frame as a binary message. Options go in the URL.", code="text_message")
        with dispatcher.decoder.holding() as hold:
            hold(len(data))
            result = await dispatcher.ask(query, data)
    except Exception as error:
        return problem(error)
    if isinstance(result, Detections):
        return result.model_copy(update={"objects": tracker.update(result.objects, moment)[0]})
    return result
