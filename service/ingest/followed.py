"""Uploads that their sender has named, so as to follow them, stop them, and send their files only once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from robosight.errors import NotFound
from robosight.files.part import Part
from robosight.schemas.models.teaching import Added, UploadState

_KEPT_SECONDS = 900
_MOST_KEPT = 4
_MOST_REMEMBERED = 1000


@dataclass
class Progress:
    """Shared between the event loop and the thread that stores an upload."""

    done: int = 0
    total: int = 0
    stopping: bool = False
    stored: Added = field(default_factory=Added)


@dataclass
class _Upload:
    progress: Progress = field(default_factory=Progress)
    in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    """All its files lie in one spool, which has one position."""
    files: list[Part] = field(default_factory=list)
    spool: AsyncExitStack = field(default_factory=AsyncExitStack)
    kept_at: float = 0

    def state(self) -> UploadState:
        progress = self.progress
        return UploadState(done=progress.done, total=progress.total, stored=progress.stored)

    async def release(self) -> None:
        async with self.in_use:
            self.files = []
            await self.spool.aclose()


class FollowedUploads:
    """Remembers the latest ones, until the service stops."""

    def __init__(self) -> None:
        self._uploads: dict[str, _Upload] = {}
        self._sweeping: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def working_on(self, name: str | None) -> AsyncIterator[Progress]:
        """Give an upload's progress, for a block that reads its files."""
        upload = self._named(name) if name else _Upload()
        async with upload.in_use:
            yield upload.progress

    async def keep(self, name: str, files: list[Part], spool: AsyncExitStack) -> None:
        """Hold on to files, which closing `spool` frees."""
        upload = self._named(name)
        await upload.release()
        upload.files, upload.spool, upload.kept_at = files, spool, time.monotonic()
        for old in [one for one in self._uploads.values() if one.files][:-_MOST_KEPT]:
            await old.release()
        if self._sweeping is None or self._sweeping.done():
            self._sweeping = asyncio.create_task(self._sweep())

    def kept(self, name: str) -> list[Part]:
        """Give the files that a dry run left. Call it inside `working_on`."""
        if files := self._named(name).files:
            return files
        raise NotFound("The files of this upload are no longer kept. Send them again.", code="no_such_upload")

    async def release(self, name: str) -> None:
        """Free an upload's files."""
        await self._named(name).release()

    def state(self, name: str) -> UploadState:
        """One that has not arrived yet has done nothing."""
        return self._uploads.get(name, _Upload()).state()

    async def halt(self, name: str) -> UploadState:
        """Stop an upload, even one that is still on its way, and give its last state."""
        upload = self._named(name)
        upload.progress.stopping = True
        await upload.release()
        return upload.state()

    async def stop(self) -> None:
        """Free all files."""
        if self._sweeping:
            self._sweeping.cancel()
        for upload in list(self._uploads.values()):
            await upload.release()

    def _named(self, name: str) -> _Upload:
        if name not in self._uploads:
            idle = [key for key, one in self._uploads.items() if not (one.files or one.in_use.locked())]
            for key in idle[:-_MOST_REMEMBERED]:
                del self._uploads[key]
            self._uploads[name] = _Upload()
        return self._uploads[name]

    async def _sweep(self) -> None:
        while kept := [one for one in self._uploads.values() if one.files]:
            oldest = min(kept, key=lambda one: one.kept_at)
            if (left := oldest.kept_at + _KEPT_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(left)
            else:
                await oldest.release()
