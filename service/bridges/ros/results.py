"""From answers to vision_msgs."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.inspection import Inspection
from robosight.schemas.answering.picking import Pick, Picks
from robosight.schemas.base import Rectangle
from robosight.service.bridges.ros.settings import Task

TOPICS: dict[Task, dict[str, str]] = {
    "classify": {"classification": "Classification"},
    "detect": {"detections": "Detection2DArray"},
    "inspect": {"defects": "Detection2DArray", "inspection": "Classification"},
    "pick": {"skipped": "Detection2DArray", "picks": "Detection3DArray"},
}
"""The topics of each task, with their kinds."""

Messages = dict[str, Any]
"""By topic."""


class Results:
    """Writes the messages about one frame, with the classes of `types`. rclpy takes no whole number for a float."""

    def __init__(self, types: Any, header: Any) -> None:
        self._ros, self._header = types, header

    def classification(self, answer: Answer) -> Messages:
        """Give one result for a match, and none otherwise: a subscriber takes the first result for the answer."""
        results = [] if answer.label is None else [self._hypothesis(answer.label, answer.score)]
        return {"classification": self._ros.Classification(header=self._header, results=results)}

    def detections(self, objects: Sequence[DetectedObject]) -> Messages:
        boxes = [self._box(one.label, one.score, one.box, one.id, one.angle or 0) for one in objects]
        return {"detections": self._boxes(boxes)}

    def inspection(self, verdict: Inspection) -> Messages:
        """A score tells how sure a result is, so that of a pass is the opposite of its anomaly."""
        result = self._hypothesis(verdict.status, verdict.anomaly if verdict.status == "fail" else 1 - verdict.anomaly)
        return {
            "defects": self._boxes([self._box(verdict.label, each.anomaly, each.box) for each in verdict.defects]),
            "inspection": self._ros.Classification(header=self._header, results=[result]),
        }

    def picks(self, found: Picks, frame_id: str) -> Messages:
        """Poses have the frame's stamp, so that tf2 can move them as things stood at that time."""
        header = self._ros.Header(stamp=self._header.stamp, frame_id=frame_id)
        picks = [self._pick(header, each) for each in found.picks]
        return {
            "skipped": self._boxes([self._box(one.label, one.score, one.box, one.reason) for one in found.skipped]),
            "picks": self._ros.Detection3DArray(header=header, detections=picks),
        }

    def _pick(self, header: Any, pick: Pick) -> Any:
        ros, pose = self._ros, self._pose(pick.position, pick.orientation)
        box = ros.BoundingBox3D(center=pose, size=ros.Vector3(x=0.0, y=float(pick.opening or 0), z=0.0))
        return ros.Detection3D(header=header, results=[self._placed(pick.label, pick.score, pose)], bbox=box, id="")

    def _boxes(self, boxes: list[Any]) -> Any:
        return self._ros.Detection2DArray(header=self._header, detections=boxes)

    def _box(self, label: str | None, score: float, box: Rectangle, name: object = None, angle: float = 0) -> Any:
        """The box is upright, so its theta is 0. The object's angle is a turn about the optical axis."""
        ros = self._ros
        centre = ros.Pose2D(position=ros.Point2D(x=box.x + box.width / 2, y=box.y + box.height / 2), theta=0.0)
        half = -math.radians(angle) / 2  # z points away from the camera, so anticlockwise as seen is negative.
        return ros.Detection2D(
            header=self._header,
            results=[self._placed(label or "", score, self._pose((0, 0, 0), (0, 0, math.sin(half), math.cos(half))))],
            bbox=ros.BoundingBox2D(center=centre, size_x=float(box.width), size_y=float(box.height)),
            id="" if name is None else str(name),
        )

    def _pose(self, position: Sequence[float], orientation: Sequence[float]) -> Any:
        return self._ros.Pose(
            position=self._ros.Point(**dict(zip("xyz", map(float, position), strict=True))),
            orientation=self._ros.Quaternion(**dict(zip("xyzw", map(float, orientation), strict=True))),
        )

    def _placed(self, label: str, score: float, pose: Any) -> Any:
        return self._ros.ObjectHypothesisWithPose(
            hypothesis=self._hypothesis(label, score),
            pose=self._ros.PoseWithCovariance(pose=pose, covariance=np.zeros(36)),
        )

    def _hypothesis(self, label: str, score: float) -> Any:
        """A string ends at its first NUL in DDS, and what is left could be another label."""
        return self._ros.ObjectHypothesis(class_id=label.replace("\0", "\ufffd"), score=float(score))
