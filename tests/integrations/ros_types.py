"""ROS messages as rosbags writes and reads them, which shares no code with the bridge."""

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

_VISION_MSGS = {
    "ObjectHypothesis": "string class_id; float64 score",
    "Classification": "std_msgs/Header header; ObjectHypothesis[] results",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
_STORE = get_typestore(Stores.ROS2_JAZZY)
for _name, _fields in _VISION_MSGS.items():
    _STORE.register(get_types_from_msg(_fields.replace("; ", "\n"), f"vision_msgs/msg/{_name}"))


def header(number):
    return _STORE.types["std_msgs/msg/Header"](
        _STORE.types["builtin_interfaces/msg/Time"](number, 999), "wrist_optical"
    )


def image(number, pixels, encoding, padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)), constant_values=255)
    return _written(
        "sensor_msgs/msg/Image", header(number), *pixels.shape[:2], encoding, 0, rows.shape[1], rows.ravel()
    )


def compressed(number, file, text):
    return _written("sensor_msgs/msg/CompressedImage", header(number), text, np.frombuffer(file, np.uint8))


def read(data, name):
    return _STORE.deserialize_cdr(data, f"vision_msgs/msg/{name}")


def _written(name, *fields):
    return bytes(_STORE.serialize_cdr(_STORE.types[name](*fields), name))
