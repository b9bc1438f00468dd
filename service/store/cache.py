"""Features that were computed before. The file can be deleted at any time; it only costs the next training time."""

import sqlite3
import threading
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from robosight.service.store.database import storage_faults


class DiskCache:
    """The training process's feature cache. A power cut may take its newest entries, and cannot mix them up."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        with storage_faults(path):
            try:
                self._open()
            except sqlite3.DatabaseError:
                self._start_anew()

    def get(self, digest: str, recipe: str) -> bytes | None:
        rows = self._run("SELECT value, checksum FROM features WHERE digest = ? AND recipe = ?", digest, recipe)
        return next((value for value, checksum in rows if zlib.crc32(value) == checksum), None)

    def put(self, digest: str, recipe: str, value: bytes) -> None:
        self._run("REPLACE INTO features VALUES (?, ?, ?, ?)", digest, recipe, zlib.crc32(value), value)

    def keep_only(self, digests: Collection[str]) -> None:
        """Forget the features of files that are gone."""
        for (digest,) in self._run("SELECT DISTINCT digest FROM features"):
            if digest and digest not in digests:
                self._run("DELETE FROM features WHERE digest = ?", digest)

    def close(self) -> None:
        """Close the file."""
        self._connection.close()

    def _run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, storage_faults(self._path):
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                self._start_anew()
                return []

    def _open(self) -> None:
        self._connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._connection.executescript(
            """PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL;
               PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;
               CREATE TABLE IF NOT EXISTS features (
                   digest TEXT, recipe TEXT, checksum INTEGER, value BLOB, PRIMARY KEY (digest, recipe))"""
        )

    def _start_anew(self) -> None:
        with suppress(AttributeError):
            self.close()
        for path in self._path.parent.glob(f"{self._path.name}*"):
            path.unlink()
        self._open()
