"""Which trainings were under way when the service stopped: an empty file for each, named `JOB.MODEL`."""

from contextlib import suppress
from pathlib import Path

from robosight.errors import Unavailable
from robosight.schemas.models.versions import Job
from robosight.service.problems import problem

_INTERRUPTED = "The service stopped before this training had ended. Train again."


class Unfinished:
    """Not in the database, since a training must not wait for a writer, nor a backup hold a training."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def jobs(self) -> list[Job]:
        """Give them as the failed jobs that they are, when the service starts."""
        error = problem(Unavailable(_INTERRUPTED, code="interrupted"))
        return [Job(id=path.stem, model=path.suffix[1:], state="failed", error=error) for path in self._marks()]

    def begin(self, job: Job) -> None:
        with suppress(OSError):  # The training itself will tell of a full disk.
            self._folder.mkdir(exist_ok=True)
            self._mark(job).touch()

    def end(self, job: Job) -> None:
        with suppress(OSError):
            self._mark(job).unlink()

    def _mark(self, job: Job) -> Path:
        return self._folder / f"{job.id}.{job.model}"

    def _marks(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9a-f]*.*"))
