"""A copy of a data folder as it was at one moment, taken while its service goes on."""

import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from robosight.errors import Conflict, NotFound, StorageFault
from robosight.service.limits import ServiceLimits
from robosight.service.store import DATABASE, Store
from robosight.service.store.database import storage_faults
from robosight.service.store.disk import make_folder, sync_folder, write_durably

_VERSIONS = "SELECT file, digest FROM versions"


def back_up(data: Path, target: Path) -> None:
    """Make `target` a data folder of its own. It appears whole or not at all, and is on disk when this returns."""
    if not (data / DATABASE).is_file():
        raise NotFound(f"{data} is not a data folder. Give the service's own with --data.", code="no_data_folder")
    target = target.resolve()
    unfinished = target.parent / f".{uuid.uuid4().hex}.part"
    with storage_faults(target), closing(Store(data, ServiceLimits())) as store:
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise Conflict(f"{target} exists already. Name a new folder.", code="backup_exists")
        store.database.format()
        try:
            make_folder(unfinished, 0o700)
            make_folder(unfinished / "versions")
            while not _copy(store, unfinished):
                pass
            if (data / "api-key").exists():
                write_durably(unfinished / "api-key", (data / "api-key").read_bytes(), 0o600)
            sync_folder(unfinished)
            unfinished.replace(target)
            sync_folder(target.parent)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)


def _copy(store: Store, target: Path) -> bool:
    """Give False if a version was pruned before it could be copied. The next try keeps the files that it has."""
    with store.database.read() as snapshot:
        files = dict(map(tuple, snapshot.execute(_VERSIONS)))
        copied = {path.name for path in (target / "versions").iterdir()}
        for file in copied - files.keys():
            (target / "versions" / file).unlink()
        for file in sorted(files.keys() - copied):
            try:
                version = store.versions.read(file, files[file])
            except StorageFault:
                with store.database.read() as present:
                    if present.execute(f"{_VERSIONS} WHERE file = ?", (file,)).fetchone():
                        raise
                return False
            write_durably(target / "versions" / file, version)
        with storage_faults(target), closing(sqlite3.connect(target / DATABASE)) as copy:
            snapshot.backup(copy)
            if (verdict := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise StorageFault(f"{store.database.path} is damaged: {verdict}.", code="damaged")
    return True
