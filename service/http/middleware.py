"""What every request passes first: the access check, the metrics, and a short way round FastAPI for classify."""

import time

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from robosight.errors import RobosightError
from robosight.service.http.bodies import chunks
from robosight.service.http.protocol import CLASSIFY
from robosight.service.http.routes.classify import classify
from robosight.service.limits import MB
from robosight.service.problems import problem_response
from robosight.service.processes.worker import Worker

_JSON_BYTES = 2 * MB
_READ_THEIR_OWN_BODY = {
    f"/v1/{name}" for name in ("classify", "classify/batch", "view", "detect", "images", "scenes", "vectors", "import")
}
_PROTECTIONS = [(b"x-content-type-options", b"nosniff")]


class Middleware:
    """An ASGI application around the FastAPI one."""

    def __init__(self, app: ASGIApp, worker: Worker) -> None:
        self._app, self._worker = app, worker

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        try:
            scope["state"]["role"] = self._worker.access.check(scope)
            if scope.get("method") in ("POST", "PUT", "PATCH") and scope["path"] not in _READ_THEIR_OWN_BODY:
                receive = await self._json_body(scope, receive)
        except RobosightError as error:
            self._count("refused", error.status, started)
            return await problem_response(error)(scope, receive, send)
        if scope["path"] == CLASSIFY and scope.get("method") == "POST":
            # The same function that FastAPI documents. Its routing would cost a third of a luminance answer.
            try:
                response = await classify(Request(scope, receive), self._worker)
            except Exception as error:
                response = problem_response(error)
            await response(scope, receive, send)
            return self._count(CLASSIFY, response.status_code, started)

        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start" and not scope["state"].get("passed_on"):
                self._count(getattr(scope.get("route"), "path", "other"), message["status"], started)
                message["headers"] = [*message.get("headers", ()), *_PROTECTIONS]
            await send(message)

        return await self._app(scope, receive, counting)

    async def _json_body(self, scope: Scope, receive: Receive) -> Receive:
        """Read a small body within the limits, and call it JSON: `curl -d` calls it a form."""
        pieces = chunks(Request(scope, receive), _JSON_BYTES, self._worker.config.max_stall_seconds)
        body = b"".join([piece async for piece in pieces])
        others = (header for header in scope["headers"] if header[0] != b"content-type")
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        return again

    def _count(self, route: str, status: int, started: float) -> None:
        self._worker.metrics.requests(route, status).inc()
        self._worker.metrics.seconds(route).observe(time.perf_counter() - started)
