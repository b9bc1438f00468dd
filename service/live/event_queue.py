"""The queue between the watches and one listener, which never makes a watch wait."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable

from robosight.schemas.live.events import Event

BACKLOG = 1000


class Listener:
    """Events in order, for `async for`. It begins with how things stand, and so again if it fell behind."""

    def __init__(self, states: Callable[[], Iterable[Event]]) -> None:
        self._states = states
        self._events = deque(states())
        self._waiting = asyncio.Event()
        self._ended = False

    def put(self, events: list[Event]) -> None:
        if len(self._events) < BACKLOG:
            self._events.extend(events)
        else:
            self._events = deque(self._states())
        self._waiting.set()

    def end(self) -> None:
        self._ended = True
        self._waiting.set()

    def __aiter__(self) -> "Listener":
        return self

    async def __anext__(self) -> Event:
        while not self._events:
            if self._ended:
                raise StopAsyncIteration
            self._waiting.clear()
            await self._waiting.wait()
        return self._events.popleft()
