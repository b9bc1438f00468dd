"""The store of uncertain and unknown frames. It is a file of its own, which any worker may add to."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple, TypeVar

import numpy as np

from robosight.camera.decode import EncodedPicture, lossless
from robosight.camera.frame_difference import look_alike, thumbnail
from robosight.camera.picture import Picture
from robosight.errors import NotFound, RobosightError, StorageFault
from robosight.files.sizes import MB
from robosight.models.dataset import Sample
from robosight.schemas.answering.answers import Answer
from robosight.schemas.base import Rectangle
from robosight.schemas.live.review import ReviewFrame, ReviewFrames
from robosight.schemas.models.teaching import Added
from robosight.service.config import Config
from robosight.service.rate_limit import RateLimit
from robosight.service.store.database import now, storage_faults

T = TypeVar("T")

_BURST = 20
"""After so many in quick succession one frame a second is kept, which spares the CPU and the flash."""
_COMPARED = 100
_RESTORABLE_BYTES = 32 * MB
"""The frames that were last taken off the list stay in memory, so that what is discarded does leave the disk."""
_TABLE = """
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS frames (
        id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, created_at TEXT NOT NULL, box TEXT,
        answer TEXT NOT NULL, size INTEGER NOT NULL, thumbnail BLOB NOT NULL, file BLOB NOT NULL
    );
"""
_INSERT = "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_PRUNE_MODEL = """DELETE FROM frames WHERE id IN (
    SELECT id FROM frames WHERE model = ? ORDER BY id DESC LIMIT -1 OFFSET ?)"""
_PRUNE_ALL = """DELETE FROM frames WHERE id IN (
    SELECT id FROM (SELECT id, sum(size) OVER (ORDER BY id DESC) AS total FROM frames) WHERE total > ?)"""

_log = logging.getLogger(__name__)


class _Removed(NamedTuple):
    row: sqlite3.Row
    images: Sequence[int]
    """What teaching it added, and not what the model already had as something else."""


class ReviewStore:
    """Safe from any thread. `offer` returns at once; the other calls wait for the disk."""

    def __init__(self, config: Config) -> None:
        self._path = config.data / "review.sqlite3"
        self._capacity, self._most_bytes = config.review_frames, config.review_bytes
        self._thread = ThreadPoolExecutor(1, "review")
        self._room = threading.Semaphore(_BURST)
        self._rate = RateLimit(1, _BURST)
        self._failing = False
        self._removed: dict[tuple[str, int], _Removed] = {}
        self._removing = threading.Lock()

    def offer(self, sample: Sample, box: Rectangle | None, answer: Answer) -> None:
        """Keep a picture that got no match, unless it looks like one that is kept already."""
        if self._capacity and answer.status != "match" and isinstance(sample, Picture):
            # The caller may go on using an encoded picture, which is for one thread at a time.
            source = sample.data if isinstance(sample, EncodedPicture) else sample
            self._submit(answer.model, source, box, lambda: answer)

    def offer_thing(self, model: str, close_up: Picture, classify: Callable[[Picture], Answer]) -> None:
        """Keep a close-up of an untaught thing likewise. It is classified only if it is kept, for a suggestion."""
        unknown = {"status": "unknown", "label": None}
        self._submit(model, close_up, None, lambda: classify(close_up).model_copy(update=unknown))

    def page(self, model: str, offset: int, limit: int) -> ReviewFrames:
        """List a model's frames, newest first."""
        total = self._execute("SELECT count(*) FROM frames WHERE model = ?", model)
        rows = self._execute(
            "SELECT id, created_at, box, answer FROM frames WHERE model = ? ORDER BY id DESC LIMIT ? OFFSET ?",
            *(model, limit, offset),
        )
        return ReviewFrames(
            capacity=self._capacity, total=total[0][0] if total else 0, frames=list(map(_review_frame, rows))
        )

    def file(self, model: str, frame: int) -> tuple[ReviewFrame, bytes]:
        """Give one frame with its image file."""
        row = self._row(model, frame)
        return _review_frame(row), row["file"]

    def remove(self, model: str, frame: int, teach: Callable[[ReviewFrame, bytes], Added] | None = None) -> Added:
        """Take one frame off the list, once `teach` has stored it. Of two who remove it at once, one is refused."""
        with self._removing:
            row = self._row(model, frame)
            added = teach(_review_frame(row), row["file"]) if teach else Added()
            self._execute("DELETE FROM frames WHERE id = ?", frame)
            self._removed[model, frame] = _Removed(row, [image for image in added.ids if image not in added.changed])
            held = sum(one.row["size"] for one in self._removed.values())
            while held > max(_RESTORABLE_BYTES, row["size"]):
                held -= self._removed.pop(next(iter(self._removed))).row["size"]
        return added

    def restore(self, model: str, frame: int, unteach: Callable[[int], None]) -> None:
        """Undo `remove`. `unteach` is given each image that it added."""
        with self._removing:
            if (removed := self._removed.get((model, frame))) is None:
                raise NotFound(
                    f"Frame {frame} cannot be brought back: only the last few are, until the service restarts.",
                    code="no_such_frame",
                )
            for image in removed.images:
                unteach(image)
            self._execute(_INSERT, *removed.row)
            del self._removed[model, frame]

    def discard(self, model: str, through: int | None = None) -> None:
        """Remove a model's frames for good: all, or those up to this id."""
        with self._removing:
            self._removed = {key: one for key, one in self._removed.items() if key[0] != model}
            self._execute("DELETE FROM frames WHERE model = ? AND id <= coalesce(?, id)", model, through)

    def forget(self, model: str) -> None:
        """Remove the frames of a model that is gone. A failure here does not undo that, and so is only logged."""
        try:
            self.discard(model)
        except StorageFault as error:
            _log.error("%s", error.detail)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _row(self, model: str, frame: int) -> sqlite3.Row:
        rows = self._execute("SELECT * FROM frames WHERE model = ? AND id = ?", model, frame)
        if not rows:
            raise NotFound(
                f'"{model}" has no frame {frame} to review. It was taught or discarded, or newer ones pushed it out.',
                code="no_such_frame",
            )
        return rows[0]

    def _execute(self, statement: str, *values: object) -> list[sqlite3.Row]:
        """Run a statement after what has been offered so far is stored."""

        def run() -> list[sqlite3.Row]:
            return self._run(lambda db: db.execute(statement, values).fetchall()) if self._path.exists() else []

        return self._thread.submit(run).result()

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            with storage_faults(self._path), closing(sqlite3.connect(self._path)) as db, db:
                db.row_factory = sqlite3.Row
                if not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                    db.executescript(_TABLE)  # Its PRAGMA is a write, which a full or read-only disk refuses.
                return work(db)
        except StorageFault as error:
            if error.code != "damaged":
                raise
            raise StorageFault(
                f"{self._path} is damaged. Delete it: it holds only frames to review.", code="damaged"
            ) from error

    def _submit(self, model: str, source: Picture | bytes, box: Rectangle | None, answer: Callable[[], Answer]) -> None:
        if self._rate.allows() and self._room.acquire(blocking=False):
            self._thread.submit(self._keep, model, source, box, answer)

    def _keep(self, model: str, source: Picture | bytes, box: Rectangle | None, answer: Callable[[], Answer]) -> None:
        def store(db: sqlite3.Connection) -> None:
            picture = source if isinstance(source, Picture) else EncodedPicture(source)
            small = thumbnail(picture, box)
            recent = "SELECT thumbnail FROM frames WHERE model = ? ORDER BY id DESC LIMIT ?"
            for (old,) in db.execute(recent, (model, _COMPARED)).fetchall():
                if look_alike(small, np.frombuffer(old, np.uint8).reshape(small.shape)):
                    return
            file = lossless(picture) if isinstance(source, Picture) else source
            if len(file) > self._most_bytes:
                return
            row = (model, now(), box and str(box), answer().model_dump_json(), len(file), small.tobytes(), file)
            db.execute(_INSERT, (None, *row))
            db.execute(_PRUNE_MODEL, (model, self._capacity))
            db.execute(_PRUNE_ALL, (self._most_bytes,))

        try:
            self._run(store)
            self._failing = False
        except Exception as error:  # Nobody waits for this thread, so the log is the only place to tell.
            if not self._failing:
                _log.error("A frame was not kept for review: %s", error, exc_info=not isinstance(error, RobosightError))
            self._failing = True
        finally:
            self._room.release()


def _review_frame(row: sqlite3.Row) -> ReviewFrame:
    answer = Answer.model_validate_json(row["answer"])
    return ReviewFrame(id=row["id"], created_at=row["created_at"], box=row["box"], answer=answer)
