"""One arm's connection: looks, the picks that are left from the last one, and calibration."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

from pydantic import ValidationError

from robosight.errors import BadInput, NotFound
from robosight.schemas.answering.picking import Pick, Picks
from robosight.schemas.base import describe
from robosight.schemas.controllers import ControllerJob, Maker
from robosight.schemas.live.calibration import Pose
from robosight.service.bridges.arm.lines import BadLine, Request, parse, read_line, reply
from robosight.service.bridges.error_codes import ErrorCode, error_code
from robosight.service.bridges.jobs import Jobs, Numbered
from robosight.service.bridges.listener import Foreign
from robosight.service.bridges.pose_formats import POSE_FORMATS
from robosight.service.calibration.sessions import Session
from robosight.service.store.cameras.calibrations import saved_calibration

_log = logging.getLogger(__name__)


class Status(IntEnum):
    """A reply's first number. An error is its `ErrorCode`, negated."""

    NO_PICK = 0
    PICK = 1
    EARLIER_PICK = 2
    RECORDED = 3
    CALIBRATED = 4


@dataclass(frozen=True)
class _Look:
    job: int
    began: float
    basis: object
    numbered: Numbered
    picks: deque[Pick]
    """Those that have not been given out."""


class ArmConversation:
    """What it remembers ends with the connection, so an arm that comes back has to look again."""

    def __init__(self, jobs: Jobs, maker: Maker) -> None:
        self._jobs, self._maker, self._dispatcher = jobs, maker, jobs.dispatcher
        self._look: _Look | None = None

    async def read(self, stream: asyncio.StreamReader) -> Callable[[], Awaitable[bytes]]:
        try:
            return partial(self._answer, parse(await read_line(stream), self._maker))
        except BadLine as bad:
            raise Foreign(str(bad), reply(self._maker, -ErrorCode.BAD_REQUEST, bad.request)) from None

    async def _answer(self, request: Request) -> bytes:
        look, self._look = self._look, None
        try:
            if request.verb == "next":
                return self._next(request, look)
            job = self._jobs.job(request.job, "pick")
            return await (self._new_look if request.verb == "look" else self._calibrate)(request, job)
        except Exception as error:
            number = look.job if look and request.verb == "next" else request.job
            return reply(self._maker, -self._jobs.failed(number, error), request.number)

    async def _new_look(self, request: Request, job: ControllerJob) -> bytes:
        pose, began = self._pose(request) if request.pose else None, time.monotonic()
        basis = self._basis(job, self._jobs.looks[job.camera] + 1)
        numbered = await self._jobs.run(request.job, pose if self._takes_pose(job) else None)
        picks = numbered.result
        assert isinstance(picks, Picks)
        if not picks.picks:
            return reply(self._maker, Status.NO_PICK, request.number, count=len(picks.skipped))
        return self._give(request, _Look(request.job, began, basis, numbered, deque(picks.picks)), Status.PICK)

    def _next(self, request: Request, look: _Look | None) -> bytes:
        """Never NO_PICK: the parts that were taken may have uncovered others, which only a look can tell."""
        if look and look.picks and time.monotonic() - look.began < self._dispatcher.config.arm_pick_seconds:
            job = self._jobs.job(look.job)
            if look.basis == self._basis(job, self._jobs.looks[job.camera]):
                return self._give(request, look, Status.EARLIER_PICK)
        return reply(self._maker, -ErrorCode.LOOK_AGAIN, request.number)

    def _give(self, request: Request, look: _Look, status: Status) -> bytes:
        self._look, pick = look, look.picks.popleft()
        label = look.numbered.number(pick.label)
        return reply(self._maker, status, request.number, label, len(look.picks), pick, pick.opening or 0)

    def _basis(self, job: ControllerJob, looks: int) -> object:
        """Give all that a look's picks rest on and that the service can see. Another's look means another's picks."""
        model = self._dispatcher.store.models.row(job.model)
        calibration = saved_calibration(self._dispatcher.store, self._dispatcher.config.cameras, job.camera)
        return looks, model["file"], model["thresholds"], calibration

    def _takes_pose(self, job: ControllerJob) -> bool:
        """A program may always send its pose. It means nothing for a job in the table's or the camera's frame."""
        return job.frame in (None, "base")

    async def _calibrate(self, request: Request, job: ControllerJob) -> bytes:
        """Add to a session that was opened over HTTP for an arm, or finish it. Nothing here opens one."""
        session = Session(self._dispatcher, job.camera)
        if (await session.state()).settings.kind == "lens":
            raise NotFound(f'The calibration of camera "{job.camera}" is not for an arm.', code="no_session")
        try:
            if request.verb == "finish":
                done = await session.finish()
                _log.info(
                    "An arm has finished the calibration of %s. %s", job.camera, " ".join([done.summary, *done.notes])
                )
                hand_eye = done.calibration.hand_eye
                metres = (hand_eye.error_mm or 0) / 1000 if hand_eye else 0
                used = sum(one.used for one in done.errors)
                return reply(self._maker, Status.CALIBRATED, request.number, count=used, length=metres)
            state = await session.add_pose(self._pose(request))
        except BadInput as refusal:
            _log.warning("The calibration of %s refused an arm's %s. %s", job.camera, request.verb, refusal.detail)
            code = ErrorCode.CANNOT_FINISH if request.verb == "finish" else ErrorCode.POSE_REFUSED
            return reply(self._maker, -error_code(refusal.code, code), request.number)
        return reply(self._maker, Status.RECORDED, request.number, count=len(state.views) + len(state.touches))

    def _pose(self, request: Request) -> Pose:
        try:
            return POSE_FORMATS[self._maker].read(request.pose)
        except ValueError as error:
            cause = describe(error) if isinstance(error, ValidationError) else error
            raise BadInput(f'It is no pose for arm_maker = "{self._maker}": {cause}.', code="bad_pose") from None
