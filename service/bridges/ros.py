"""The ROS 2 bridge. It speaks DDS itself, so it needs no ROS installation."""

import logging
import os
import re
import signal
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from cyclonedds.core import DDSException, InstanceState, ReadCondition, SampleState, ViewState, WaitSet
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.internal import InvalidSample
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from cyclonedds.util import duration

from robosight.client.images import Image
from robosight.errors import BadInput, RobosightError, Unavailable
from robosight.schemas.answers import Answer
from robosight.schemas.detection import Detections
from robosight.service.bridges import ros_messages
from robosight.service.bridges.ros_conversion import classification, detections, from_compressed, from_image
from robosight.service.live.tracking import Tracker

NEWEST_ONLY = Qos(Policy.Reliability.BestEffort, Policy.History.KeepLast(1))
"""A best-effort reader hears best-effort and reliable cameras alike."""
RELIABLE = Qos(Policy.Reliability.Reliable(duration(milliseconds=100)), Policy.History.KeepLast(10))

_RESULTS = {
    "classify": ("classification", ros_messages.Classification),
    "detect": ("detections", ros_messages.Detection2DArray),
}
_SILENCE_SECONDS = 5
_LOCALHOST_ONLY = """<CycloneDDS><Domain>
    <General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>
    <Discovery>
        <ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>32</MaxAutoParticipantIndex>
        <Peers><Peer address="127.0.0.1"/></Peers>
    </Discovery>
</Domain></CycloneDDS>"""

_log = logging.getLogger(__name__)


class Seer(Protocol):
    """A service's client, or a model in this process."""

    def classify(self, image: Image, *, order: Any) -> Answer: ...

    def detect(self, image: Image, *, order: Any) -> Detections: ...


def dds_topic(name: str) -> str:
    """Give the DDS name of a ROS topic."""
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise BadInput(f'"{name}" is not a ROS topic. Write it in full, like /camera/image_raw.', code="bad_topic")
    return f"rt/{name.removeprefix('/')}"


class RosBridge:
    """Answers the newest frame of one topic, again and again."""

    def __init__(
        self,
        seer: Seer,
        options: Mapping[str, Any],
        *,
        topic: str,
        compressed: bool,
        tasks: Sequence[str],
        namespace: str,
        domain: int,
    ) -> None:
        self._seer, self._options, self._compressed = seer, options, compressed
        self._source = f"{topic} ({'CompressedImage' if compressed else 'Image'}, domain {domain})"
        self._tracker = Tracker()
        self._troubles: dict[str, str] = {}
        heard = dds_topic(topic)
        told = {task: dds_topic(f"{namespace.rstrip('/')}/{_RESULTS[task][0]}") for task in tasks}
        try:
            self._domain = Domain(domain, _LOCALHOST_ONLY) if _localhost_only() else None
            self._participant = node = DomainParticipant(domain)
        except DDSException as error:
            raise Unavailable(
                f"DDS cannot start: {error}. Check the network and CYCLONEDDS_URI.", code="no_dds"
            ) from None
        self._writers = {task: DataWriter(node, Topic(node, told[task], _RESULTS[task][1]), RELIABLE) for task in tasks}
        kind = ros_messages.CompressedImage if compressed else ros_messages.Image
        self._reader = DataReader(node, Topic(node, heard, kind), NEWEST_ONLY)

    def run(self) -> None:
        """Go on until SIGTERM or Ctrl-C."""
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        waiting = WaitSet(self._participant)
        waiting.attach(ReadCondition(self._reader, SampleState.Any | ViewState.Any | InstanceState.Any))
        _log.info("Listening to %s", self._source)
        last_frame = time.monotonic()
        while not stopping.is_set():
            waiting.wait(duration(milliseconds=200))
            if frame := self._take():
                self._note("frames", None)
                for task in self._writers:
                    self._answer(task, frame)
                last_frame = time.monotonic()
            elif time.monotonic() - last_frame > _SILENCE_SECONDS:
                advice = "Check the topic, its type (--raw or --compressed) and ROS_DOMAIN_ID."
                self._note("frames", Unavailable(f"None comes on {self._source}. {advice}", code="no_frames"))

    def _take(self) -> Any:
        try:
            return next((sample for sample in self._reader.take() if not isinstance(sample, InvalidSample)), None)
        except UnicodeDecodeError:  # Cyclone has checked the rest.
            self._note(
                "frames", BadInput(f"A message on {self._source} has text that is not UTF-8.", code="bad_message")
            )
            return None

    def _answer(self, task: str, frame: Any) -> None:
        """Publish nothing on a failure: an empty result would say that nothing known is there."""
        try:
            image, order = from_compressed(frame) if self._compressed else from_image(frame)
            if task == "classify":
                message = classification(frame.header, self._seer.classify(image, order=order, **self._options))
            else:
                moment = time.monotonic()
                found = self._seer.detect(image, order=order, **self._options).objects
                message = detections(frame.header, self._tracker.update(found, moment)[0])
            self._writers[task].write(message)
        except RobosightError as error:
            self._note(task, error)
        except DDSException as error:
            self._note(task, Unavailable(f"The result could not be sent: {error}.", code="not_sent"))
        else:
            self._note(task, None)

    def _note(self, subject: str, error: RobosightError | None) -> None:
        """Log a trouble when it begins and when it ends, not for each frame."""
        before = self._troubles.pop(subject, None)
        if error:
            self._troubles[subject] = error.code
            if before != error.code:
                _log.warning("%s: %s", subject, error.detail)
        elif before:
            _log.info("%s: working again", subject)


def _localhost_only() -> bool:
    """Tell whether ROS is set to keep to this machine. A configuration of the user's own wins."""
    asked = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in (
        "LOCALHOST",
        "OFF",
    )
    return asked and not os.environ.get("CYCLONEDDS_URI")
