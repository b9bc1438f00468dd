"""What watching and the WebSocket send."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject, Detections
from robosight.schemas.answering.inspection import Inspection, PartVerdict
from robosight.schemas.base import Reply, Strict, optional
from robosight.schemas.live.cameras import Fault, FrameInfo, WatchSettings
from robosight.schemas.live.drift import Change, Drift

EventType = Literal["state", "appeared", "changed", "gone", "fault", "recovered", "drift", "inspected"]


class View(Reply):
    """What a watch holds to be in front of its camera. During a fault that is nothing."""

    status: Literal["starting", "watching", "fault"] = "starting"
    label: str | None = Field(None, description="When classifying: the object that is there, if any.")
    objects: list[DetectedObject] = Field([], description="When detecting: the objects that are there.")
    fault: Fault | None = None
    drift: list[Change] = Field([], description="How the light or the focus differs from when the model was taught.")


class Event(Reply):
    """One change. A stream begins with a `state` event, which is no change but tells how things stand."""

    type: EventType
    watch: str | None = Field(description="The watch's name, if it is one from the configuration.")
    camera: str
    model: str
    sequence: int = Field(description="Counts this watch's changes. A gap shows that some were missed.")
    at: datetime
    label: str | None = Field(None, description="What appeared, what it changed to, or what is gone.")
    previous: str | None = optional("For `changed`: the label before.")
    score: float | None = None
    object: DetectedObject | None = optional("When detecting: the object, with its id.")
    part: PartVerdict | None = optional("For `inspected`: the one verdict on a part.")
    drift: Drift | None = optional("For `drift`: what has changed, or that nothing is any longer.")
    version: int | None = None
    frame: FrameInfo | None = optional("The frame that settled the change. Its age is the event's delay.")
    state: View = Field(description="How things stand after this event.")


class WatchState(Reply):
    """A running watch."""

    name: str | None
    settings: WatchSettings
    state: View
    listeners: int
    frames: int = Field(description="Frames that it has looked at.")
    skipped: int = Field(description="Those of them that were unchanged, and not given to the model.")


class Watches(Reply):
    """The running watches."""

    watches: list[WatchState]


class StreamReply(Reply):
    """The WebSocket's reply to a frame. On the wire, the fields of `result` stand beside the other two."""

    sequence: int = Field(description="Which frame is answered: the first one sent is 1.")
    dropped: int = Field(description="How many frames before this one were passed over for newer ones.")
    result: Answer | Detections | Inspection


class StableOptions(Strict):
    """When an answer counts as stable."""

    frames: int = Field(3, ge=1, le=1000, description="So many frames in a row must give the same answer,")
    hold: float = Field(0.2, ge=0, le=60, description="over at least so many seconds.")
    timeout: float = Field(5, gt=0, le=120, description="Seconds, after which the reply is a 408.")
    until: Literal["any", "match"] = Field("any", description="`match` waits through unknown and uncertain.")
