"""The data folder: robosight.sqlite3, versions/, and a cache of features."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from filelock import FileLock, Timeout

from robosight.errors import Conflict, StorageFault
from robosight.files.sizes import MB
from robosight.service.limits import ServiceLimits
from robosight.service.store.database import Access, Database, Documents, log_of, storage_faults
from robosight.service.store.disk import make_folder
from robosight.service.store.models.catalogue import Catalogue
from robosight.service.store.models.images import Images
from robosight.service.store.models.labels import LabelStore
from robosight.service.store.models.lineage import REPLICA, SOURCE
from robosight.service.store.models.thresholds import ThresholdStore
from robosight.service.store.models.versions import VersionStore

DATABASE = "robosight.sqlite3"
VERSIONS = "versions"


class Store:
    """Everything that is kept. Only the owner process writes; see `owning`."""

    def __init__(self, folder: Path, limits: ServiceLimits, *, writer: bool = False) -> None:
        self.folder = folder
        self.scratch = folder / "scratch"
        """For files in the making. It is emptied at each start."""
        access = _access(folder / DATABASE, writer)
        self.read_only = access != "write"
        self.database = Database(folder / DATABASE, access)
        self.models = Catalogue(self.database)
        self.images = Images(self.database, limits)
        self.labels = LabelStore(self.database)
        self.versions = VersionStore(self.database, folder / VERSIONS, limits.keep_versions)
        self.thresholds = ThresholdStore(self.database)
        self.documents = Documents(self.database)

    @property
    def is_replica(self) -> bool:
        """Whether this is the folder of one of a cluster's replicas."""
        return bool(self.documents.get(SOURCE) == REPLICA)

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
            make_folder(folder, 0o700)
            if os.access(folder, os.W_OK):
                stack.enter_context(_locked(folder))
            _refuse_damage(folder)
            store = stack.enter_context(closing(Store(folder, limits, writer=True)))
            if not store.read_only:
                store.database.migrate()
                make_folder(store.versions.folder)
                make_folder(store.scratch)
                for left_over in store.scratch.iterdir():
                    left_over.unlink()
        yield store


def _access(database: Path, writer: bool) -> Access:
    if not os.access(database.parent, os.W_OK):
        # A log left by a power cut holds acknowledged commits, and a frozen database would not read it.
        return "read" if log_of(database).exists() else "frozen"
    try:
        with closing(Database(database, "read")) as trial:
            trial.format()
    except StorageFault as fault:
        if getattr(fault.__cause__, "sqlite_errorcode", None) == sqlite3.SQLITE_IOERR_SHMSIZE:
            return "no room"
    return "write" if writer else "read"


def _refuse_damage(folder: Path) -> None:
    """Change nothing meanwhile. SQLite deletes an empty database's log, and a writer copies the log in as it closes."""
    path = folder / DATABASE
    found = 0
    if path.exists() and path.stat().st_size:
        # With no log, a first start may have been cut short, which only a writer can roll back.
        with closing(Database(path, _access(path, writer=not log_of(path).exists()))) as database:
            found = database.format()
            database.check()
    elif log_of(path).exists() and log_of(path).stat().st_size:
        raise _emptied(path, f"its log {log_of(path).name} is not")
    if not found and any((folder / VERSIONS).glob("*")):
        raise _emptied(path, f"{folder / VERSIONS} holds versions")


def _emptied(path: Path, evidence: str) -> StorageFault:
    return StorageFault(
        f"{path} is missing or empty, but {evidence}. Restore the data folder from a backup, or use another.",
        code="damaged",
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise Conflict(
            f"Another robosight is using {folder}. Stop it, or give this one its own --data.", code="data_in_use"
        ) from None
    try:
        yield
    finally:
        lock.release()
