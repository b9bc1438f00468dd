import asyncio
import socket
from contextlib import closing
from functools import partial

import httpx
import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import Response

from robosight.service.http.uvicorn_patches import Http

AS_JAVA_SENDS = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


def talk(client, **options):
    """Give what `client`, an async function of the port, makes of a server that echoes."""

    async def run(listener):
        server = uvicorn.Server(uvicorn.Config(echo, http=Http, lifespan="off", log_config=None, **options))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            return await client(listener.getsockname()[1])
        finally:
            server.should_exit = True
            await serving

    with socket.create_server(("127.0.0.1", 0)) as listener:
        return asyncio.run(run(listener))


def sending(data):
    """Give a client that sends some bytes, and reads until the server closes the connection."""

    async def client(port):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with closing(writer):
            writer.write(data)
            return await reader.read()

    return client


@pytest.mark.parametrize("size", [0, 10, 1_000_000])
def test_a_client_that_offers_http2_is_answered_in_http1_with_its_body_read(size):
    async def ask(port):
        async with httpx.AsyncClient(trust_env=False, timeout=60) as client:
            post = partial(client.post, f"http://127.0.0.1:{port}/?a=1", content=b"x" * size)
            return [(await post(headers=each)).content for each in (AS_JAVA_SENDS, AS_JAVA_SENDS, {})]

    assert talk(ask) == [b"x" * size] * 3


@pytest.mark.parametrize(
    ("data", "replies"), [(b"", 0), (b"GET / HTTP/1.1\r\nHo", 0), (b"GET / HTTP/1.1\r\n\r\nGET / HT", 1)]
)
def test_a_connection_that_stalls_before_a_request_is_whole_is_closed(data, replies):
    assert talk(sending(data), timeout_keep_alive=1).count(b"200 OK") == replies


def test_headers_with_no_end_are_refused():
    start = b"GET / HTTP/1.1\r\nCookie: "
    assert b"over 1 MB" in talk(sending(start.ljust((1 << 20) + 1, b"x")), timeout_keep_alive=600)


def test_pipelined_questions_are_answered_whole_and_in_order():
    ask = b"POST /v1/classify HTTP/1.1\r\nContent-Length: 3\r\n%s\r\n%s"
    said = talk(sending(ask % (b"", b"one") + ask % (b"Connection: close\r\n", b"two")))
    assert [reply[-7:] for reply in said.split(b"HTTP/1.1 200 OK")[1:]] == [b"\r\n\r\none", b"\r\n\r\ntwo"]
