"""A worker among several: it answers requests itself, and passes everything else on to the owner."""

import asyncio
import multiprocessing
import os
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import partial

import httpx
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from robosight.errors import BadInput, NotFound, Unavailable
from robosight.service.config import Config
from robosight.service.http.bodies import chunks
from robosight.service.http.disconnect import on_disconnect
from robosight.service.live.drift import RemoteDrift
from robosight.service.live.remote import RemoteFrames
from robosight.service.processes.worker import Worker
from robosight.service.store import Store

_ONE_HOP_ONLY = {b"connection", b"keep-alive", b"transfer-encoding", b"expect", b"date", b"server"}


class RelayWorker(Worker):
    """Reaches the owner through a Unix socket in a private folder."""

    def __init__(self, config: Config, owner_socket: str) -> None:
        super().__init__(config, Store(config.data, config))
        self._transport = httpx.AsyncHTTPTransport(uds=owner_socket, limits=httpx.Limits(max_connections=None))
        key = {"Authorization": f"Bearer {config.api_key.get_secret_value()}"} if config.api_key else {}
        self._owner = httpx.AsyncClient(transport=self._transport, base_url="http://localhost", headers=key)
        self.dispatcher.cameras = RemoteFrames(self._owner)
        self.dispatcher.drift.report = RemoteDrift(self._owner).report

    async def start(self) -> None:
        threading.Thread(target=_end_with_the_owner, daemon=True).start()
        await super().start()

    async def stop(self) -> None:
        await self._owner.aclose()
        await super().stop()
        self.store.close()

    async def pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Relay a request with the caller's own headers, so that the owner judges the caller."""
        if scope["type"] != "http":
            raise NotFound("There is no such WebSocket. See /docs.")
        scope["state"]["passed_on"] = True
        request = Request(scope, receive)
        target = scope["raw_path"] + b"?" + scope["query_string"]
        waiting, body = ExitStack(), None

        async def whole_body() -> AsyncIterator[bytes]:
            async for chunk in chunks(request, self.config.max_upload_bytes, self.config.max_stall_seconds):
                yield chunk
            # The owner must see the caller leave, which is how an import is stopped.
            waiting.enter_context(on_disconnect(receive, partial(patience.reschedule, 0)))

        if "content-length" in request.headers or "transfer-encoding" in request.headers:
            body = whole_body()
        headers = [header for header in scope["headers"] if header[0] not in _ONE_HOP_ONLY]
        outgoing = httpx.Request(
            request.method, "http://localhost", headers=headers, content=body, extensions={"target": target}
        )
        try:
            async with asyncio.timeout(None) as patience:
                with waiting:
                    reply = await self._transport.handle_async_request(outgoing)
        except TimeoutError:
            raise BadInput("The connection closed before the reply.", code="disconnected") from None
        except httpx.TransportError:
            raise Unavailable("The service is stopping. Try again.", code="stopping") from None
        response = StreamingResponse(reply.aiter_raw(), reply.status_code)
        response.raw_headers = [(name, value) for name, value in reply.headers.raw if name not in _ONE_HOP_ONLY]
        try:
            await response(scope, receive, send)
        finally:
            await reply.aclose()


def _end_with_the_owner() -> None:
    """Free the port even if the owner was killed outright, so that a restart can take it."""
    if owner := multiprocessing.parent_process():
        owner.join()
        os._exit(1)
