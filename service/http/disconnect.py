"""Noticing that a caller has gone away while its request is being worked on."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.types import Receive


@contextmanager
def on_disconnect(receive: Receive, react: Callable[[], object]) -> Iterator[None]:
    """Call `react` if the connection closes during the block. The request's body must have been read."""

    async def wait() -> None:
        while (await receive())["type"] != "http.disconnect":
            pass
        react()

    waiting = asyncio.create_task(wait())
    try:
        yield
    finally:
        waiting.cancel()
