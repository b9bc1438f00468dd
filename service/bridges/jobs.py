"""The configured requests that controllers name by number. They take the same road as those over HTTP."""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass

from pydantic import ValidationError

from robosight.errors import BadInput, Conflict, NotFound, TimedOut
from robosight.schemas.answering.picking import Picks
from robosight.schemas.base import describe
from robosight.schemas.controllers import ControllerJob
from robosight.schemas.live.calibration import Pose
from robosight.service.bridges.error_codes import ErrorCode, error_code
from robosight.service.config import Config
from robosight.service.inference.dispatch import Dispatcher, Result
from robosight.service.inference.queries import QUERIES, Query
from robosight.service.problems import problem
from robosight.service.store.models.catalogue import find_model, find_trained
from robosight.service.store.models.label_numbers import version_numbers
from robosight.service.store.models.versions import find_version

_NOT_FOR_CONTROLLERS = {"annotate": False, "explain": False, "uncertain": False, "fresh": True}
"""Options that must keep these values: a reply of numbers has no room for more, and is of a new frame."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Numbered:
    """A result, with the numbers of its version's labels."""

    result: Result
    numbers: dict[str, int]

    def number(self, label: str | None) -> int:
        """0 stands for no label."""
        return 0 if label is None else self.numbers[label]


class Jobs:
    """Shared by both links. A job that could never work is refused as the service starts."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher, self._config = dispatcher, dispatcher.config
        self._queries = {
            number: _query(self._config, number, job) for number, job in self._config.controller_jobs.items()
        }
        self.looks: Counter[str] = Counter()
        """How often each camera has been asked for picks, by any controller."""
        self._failing: dict[int | None, str] = {}

    def job(self, number: int, task: str | None = None) -> ControllerJob:
        """Give a job, which must be of `task` if that is given."""
        job = self._config.controller_jobs.get(number)
        if job is None or task not in (None, job.task):
            raise NotFound(f"controller_jobs has no {task + ' ' if task else ''}job {number}.", code="no_such_job")
        return job

    async def run(self, number: int, arm: Pose | None = None) -> Numbered:
        """Answer a job from a frame that is captured from now on. `arm` takes the place of a pick job's own."""
        job, query = self.job(number), self._queries[number]
        self.looks[job.camera] += job.task == "pick"
        # Read first, since a follower deletes a version the moment that it has the next.
        version, numbers = self._numbers(job.model, query.version)
        try:
            async with asyncio.timeout(seconds := self._config.controller_answer_seconds):
                result = await self.dispatcher.ask(query.model_copy(update={"arm": arm}) if arm else query, None)
        except TimeoutError:
            raise TimedOut(f"It took more than the {seconds:g} s of controller_answer_seconds.") from None
        if result.version != version:
            _, numbers = self._numbers(job.model, result.version)
        if isinstance(result, Picks) and result.frame_id != (wanted := job.frame or "base"):
            raise Conflict(
                f"Its picks are in the {result.frame_id} frame, and not the {wanted} frame. Calibrate camera "
                f'"{job.camera}", or if the controller expects that, give the job frame = "{result.frame_id}".',
                code="other_frame",
            )
        self._failing.pop(number, None)
        return Numbered(result, numbers)

    def failed(self, number: int, error: Exception) -> ErrorCode:
        """Give an error's number, and log its text unless the job last failed in the same way."""
        document, key = problem(error), number if number in self._queries else None
        if self._failing.get(key) != document.code:
            self._failing[key] = document.code
            _log.warning("Job %d failed with error %d: %s", number, error_code(document.code), document.detail)
        return error_code(document.code)

    def _numbers(self, name: str, version: int | None) -> tuple[int, dict[str, int]]:
        with self.dispatcher.store.database.read() as connection:
            model = find_model(connection, name) if version else find_trained(connection, name)
            row = find_version(connection, model, version) if version else model
            return version or model["active"], version_numbers(connection, model, row)


def _query(config: Config, number: int, job: ControllerJob) -> Query:
    options = job.model_dump(exclude={"task", "frame"})
    try:
        query = QUERIES[job.task].model_validate(options)
    except ValidationError as error:
        cause = describe(error)
    else:
        unfit = [name for name, value in _NOT_FOR_CONTROLLERS.items() if getattr(query, name, value) != value]
        if job.camera in config.cameras and not unfit:
            return query
        cause = f"{unfit[0]} is not for controllers" if unfit else f'there is no camera "{job.camera}"'
    raise BadInput(f"Bad settings: controller_jobs.{number}: {cause}. See docs/controllers.md.", code="bad_settings")
