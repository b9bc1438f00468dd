"""The bridge's loop: it answers the newest frame, again and again."""

import logging
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from robosight.client.images import Image
from robosight.errors import BadInput, RobosightError
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import Detections
from robosight.schemas.answering.inspection import Inspection
from robosight.schemas.answering.picking import Picks
from robosight.schemas.base import describe
from robosight.schemas.live.calibration import Calibration, Pose
from robosight.service.bridges.ros import images
from robosight.service.bridges.ros.inbox import SILENCE_S, Inbox
from robosight.service.bridges.ros.matching import Capture, numbers
from robosight.service.bridges.ros.node import Node
from robosight.service.bridges.ros.results import TOPICS, Messages, Results
from robosight.service.bridges.ros.settings import RosSettings, Task
from robosight.service.live.tracking import Tracker

_POLL_S = 0.2
_CHECK_EVERY_S = 1
_ON_THE_WRIST = (
    "The camera is calibrated on the wrist, so name the topic of the arm's PoseStamped with --arm-pose. "
    "Or leave the calibration out, and let tf2 move the picks from the camera's frame."
)

_log = logging.getLogger(__name__)


class Seer(Protocol):
    """A service's client, or a model in this process."""

    def classify(self, image: Image, *, order: Any) -> Answer: ...

    def detect(self, image: Image, *, order: Any) -> Detections: ...

    def inspect(self, image: Image, *, order: Any) -> Inspection: ...

    def pick(self, image: Image, *, order: Any) -> Picks: ...


class RosBridge:
    """`seer` gives what answers for a model's name."""

    def __init__(self, node: Node, seer: Callable[[str], Seer]) -> None:
        self._node, self._seer, settings = node, seer, node.settings
        self._calibration = settings.calibration and _read_calibration(settings.calibration)
        self._inbox = Inbox(node)
        self._publishers = {
            name: node.publisher(f"{settings.namespace.rstrip('/')}/{name}", kind)
            for task in settings.task
            for name, kind in TOPICS[task].items()
        }
        self._tracker = Tracker()
        self._troubles: dict[str, str] = {}
        self._matched = self._checked = time.monotonic()

    def run(self) -> None:
        """Go on until SIGTERM or Ctrl-C."""
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        _log.info("Listening to %s in domain %d, through %s", self._inbox, self._node.domain, self._node.library)
        with ThreadPoolExecutor(1) as pool:
            receiving = pool.submit(self._receive, stopping)
            try:
                while not (stopping.is_set() or receiving.done()):
                    self._inbox.wait(_POLL_S)
                    self.step()
            finally:
                stopping.set()
            receiving.result()

    def step(self) -> None:
        """Answer what has come since the last step."""
        tasks = self._node.settings.task
        if image := self._inbox.image():
            for task in tasks:
                if task != "pick":
                    self._answer(task, Capture(image))
        if "pick" in tasks:
            self._pick()
        if time.monotonic() - self._checked > _CHECK_EVERY_S:
            self._checked = time.monotonic()
            for topic, cause in self._inbox.silences():
                self._note(topic, cause)

    def _receive(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                self._node.spin(_POLL_S)
            except UnicodeDecodeError:  # DDS has checked the rest.
                self._note("messages", BadInput("One has text that is not UTF-8.", code="bad_message"))

    def _pick(self) -> None:
        try:
            capture, info = self._inbox.capture()
        except RobosightError as lack:
            if time.monotonic() - self._matched > SILENCE_S:
                self._note("pick", lack)
            return
        if capture:
            self._answer("pick", capture, info)
            self._matched = time.monotonic()

    def _answer(self, task: Task, capture: Capture, info: Any = None) -> None:
        """Publish nothing on a failure: an empty result would say that nothing known is there."""
        try:
            for name, message in self._ask(task, capture, info).items():
                self._publishers[name](message)
        except RobosightError as error:
            self._note(task, error)
        else:
            self._note(task, None)

    def _ask(self, task: Task, capture: Capture, info: Any) -> Messages:
        settings, moment = self._node.settings, time.monotonic()
        seer, options = self._seer(settings.model), settings.options(task)
        image, order = images.picture(capture.image)
        results = Results(self._node.types, capture.image.header)
        match task:
            case "classify":
                return results.classification(seer.classify(image, order=order, **options))
            case "detect":
                found = seer.detect(image, order=order, **options).objects
                return results.detections(self._tracker.update(found, moment)[0])
            case "inspect":
                return results.inspection(seer.inspect(image, order=order, **options))
            case "pick":
                try:
                    picks = seer.pick(image, order=order, **options, **self._geometry(settings, capture, info))
                except RobosightError as error:
                    raise BadInput(_ON_THE_WRIST, code=error.code) if error.code == "no_arm_pose" else error from None
                return results.picks(picks, _frame_id(picks, settings, capture))

    def _geometry(self, settings: RosSettings, capture: Capture, info: Any) -> dict[str, Any]:
        """Give what a pick needs beside the picture."""
        given: dict[str, Any] = (
            {"calibration": self._calibration} if settings.file else {"as_camera": settings.as_camera}
        )
        if capture.depth:
            given["depth"] = images.depth(capture.depth)
        if info:
            rectified = images.looks_rectified(self._inbox.topic) if settings.rectified is None else settings.rectified
            given["lens"] = images.lens(info, rectified)
            if not (given["lens"] or settings.calibrated):
                raise BadInput(
                    f"{self._inbox.info_topic} says that the camera is uncalibrated (k[0] is 0). Calibrate it in ROS, "
                    "or with `robosight calibrate-camera` and give --as-camera.",
                    code="no_lens",
                )
        if capture.arm:
            try:
                given["arm"] = Pose.model_validate(numbers(capture.arm))
            except ValidationError as error:
                raise BadInput(f"The arm's pose cannot be used: {describe(error)}.", code="bad_pose") from None
        return given

    def _note(self, subject: str, error: RobosightError | None) -> None:
        """Log a trouble when it begins and when it ends, not for each frame."""
        before = self._troubles.pop(subject, None)
        if error:
            self._troubles[subject] = error.code
            if before != error.code:
                _log.warning("%s: %s", subject, error.detail)
        elif before:
            _log.info("%s: working again", subject)


def _read_calibration(file: Path) -> Calibration:
    try:
        return Calibration.model_validate_json(file.read_bytes())
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}.", code="unreadable_file") from None
    except ValidationError as error:
        raise BadInput(f"{file} is not a camera's calibration: {describe(error)}.") from None


def _frame_id(picks: Picks, settings: RosSettings, capture: Capture) -> str:
    """Name the frame of the picks as ROS knows it. Through the arm's pose, they come out in the frame of that."""
    base = (capture.arm and capture.arm.header.frame_id) or settings.base_frame
    return str({"camera": capture.image.header.frame_id, "table": settings.table_frame, "base": base}[picks.frame_id])
