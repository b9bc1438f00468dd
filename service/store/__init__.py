"""The data folder: robosight.sqlite3, versions/, and a cache of features."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from filelock import FileLock, Timeout

from robosight.errors import Conflict, StorageFault
from robosight.service.limits import MB, ServiceLimits
from robosight.service.store.catalogue import Catalogue
from robosight.service.store.database import Database, Documents, storage_faults
from robosight.service.store.images import Images
from robosight.service.store.labels import LabelBook
from robosight.service.store.versions import VersionShelf

DATABASE = "robosight.sqlite3"


class Store:
    """Everything that is kept. Only the owner process writes; see `owning`."""

    def __init__(self, folder: Path, limits: ServiceLimits, *, writer: bool = False) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        """For files in the making. It is emptied at each start."""
        self.read_only = not os.access(folder, os.W_OK)
        # A log left by a power cut holds acknowledged commits, and a frozen database would not read it.
        frozen = self.read_only and not (folder / f"{DATABASE}-wal").exists()
        self.database = Database(folder / DATABASE, writable=writer and not self.read_only, frozen=frozen)
        self.models = Catalogue(self.database)
        self.images = Images(self.database, limits)
        self.labels = LabelBook(self.database)
        self.versions = VersionShelf(self.database, folder / "versions", limits.keep_versions)
        self.documents = Documents(self.database)

    @contextmanager
    def spool(self, in_memory: int = 4 * MB) -> Iterator[IO[bytes]]:
        """Give a file for something large on its way. It has no name, so a kill cannot leave it behind."""
        with storage_faults(self.scratch), SpooledTemporaryFile(in_memory, dir=str(self.scratch)) as file:
            yield file

    def close(self) -> None:
        """Close the database."""
        self.database.close()


@contextmanager
def owning(folder: Path, limits: ServiceLimits) -> Iterator[Store]:
    """Open a data folder as its one writer, making or migrating it."""
    with ExitStack() as stack:
        with storage_faults(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            store = Store(folder, limits, writer=True)
            if not store.read_only:
                stack.enter_context(_locked(folder))
            stack.enter_context(closing(store))
            if store.database.format() == 0 and any(store.versions.folder.glob("*")):
                raise StorageFault(
                    f"{store.database.path} is missing or empty, but {store.versions.folder} holds versions. "
                    "Restore the database from a backup, or use another data folder.",
                    code="damaged",
                )
            store.database.check()
            if not store.read_only:
                store.database.migrate()
                shutil.rmtree(store.scratch, ignore_errors=True)
                store.scratch.mkdir(exist_ok=True)
                store.versions.folder.mkdir(exist_ok=True)
        yield store


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Conflict(
            f"Another robosight is using {folder}. Stop it, or give this one its own --data.",
            code="data_in_use",
        ) from None
    try:
        yield
    finally:
        lock.release()
