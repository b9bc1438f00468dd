"""From ROS images to what the client takes, and from answers to vision_msgs."""

import math
from collections.abc import Sequence
from typing import Any

from robosight.camera.decode import EncodedPicture
from robosight.camera.formats.raw import LAYOUTS, unpack
from robosight.client.images import Image, Order
from robosight.errors import Unsupported
from robosight.schemas.answers import Answer
from robosight.schemas.detection import DetectedObject
from robosight.service.bridges import ros_messages as ros


def from_image(message: Any) -> tuple[Image, Order | None]:
    """Give a sensor_msgs/Image's pixels, without the padding of its rows, and their channel order."""
    if message.encoding not in LAYOUTS:
        raise Unsupported(
            f"The image's encoding is {message.encoding[:40]!r}. Publish one of {', '.join(LAYOUTS)}.",
            code="unknown_encoding",
        )
    size = message.width, message.height
    pixels, order = unpack(message.data, message.encoding, size, message.step, bool(message.is_bigendian))
    return pixels, order if pixels.ndim == 3 else None


def from_compressed(message: Any) -> tuple[Image, Order | None]:
    """Give a sensor_msgs/CompressedImage's file."""
    if "compressed rgb" in message.format:
        # The format names what was given to OpenCV's encoder, which takes all for BGR: red and blue are swapped.
        return EncodedPicture(message.data).rgb(), "bgr"
    return message.data, None


def classification(header: Any, answer: Answer) -> Any:
    """Give one result for a match, and none otherwise: a subscriber takes the first result for the answer."""
    return ros.Classification(header, [] if answer.label is None else [_hypothesis(answer.label, answer.score)])


def detections(header: Any, objects: Sequence[DetectedObject]) -> Any:
    """Give a vision_msgs/Detection2DArray."""
    return ros.Detection2DArray(header, [_detection(header, each) for each in objects])


def _detection(header: Any, found: DetectedObject) -> Any:
    """The box is upright, so its theta is 0. The object's angle is a turn about the optical axis."""
    x, y, width, height = found.box
    box = ros.BoundingBox2D(ros.Pose2D(ros.Point2D(x + width / 2, y + height / 2), 0.0), width, height)
    half = -math.radians(found.angle or 0) / 2  # z points away from the camera, so anticlockwise as seen is negative.
    pose = ros.Pose(ros.Point(0.0, 0.0, 0.0), ros.Quaternion(0.0, 0.0, math.sin(half), math.cos(half)))
    result = ros.ObjectHypothesisWithPose(
        _hypothesis(found.label or "", found.score), ros.PoseWithCovariance(pose, [0.0] * 36)
    )
    return ros.Detection2D(header, [result], box, "" if found.id is None else str(found.id))


def _hypothesis(label: str, score: float) -> Any:
    """A string ends at its first NUL in DDS, and what is left could be another label."""
    return ros.ObjectHypothesis(label.replace("\0", "\ufffd"), score)
