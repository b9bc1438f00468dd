import asyncio
import socket

import httpx
import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from robosight.service.protocol import Http

AS_JAVA_SENDS = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


@pytest.mark.parametrize("size", [0, 10, 1_000_000])
def test_a_client_that_offers_http2_is_answered_in_http1_with_its_body_read(size):
    async def ask(listener):
        server = uvicorn.Server(uvicorn.Config(echo, http=Http, lifespan="off", log_config=None))
        serving = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/?a=1"
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            replies = [
                await client.post(url, content=body, headers=each) for each in (AS_JAVA_SENDS, AS_JAVA_SENDS, {})
            ]
        server.should_exit = True
        await serving
        return [reply.content for reply in replies]

    body = b"x" * size
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(ask(listener)) == [body] * 3
