import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from robosight.camera.decode import encode
from robosight.errors import BadInput, RobosightError
from robosight.schemas.detection import DetectedObject
from robosight.service.bridges import ros_messages
from robosight.service.bridges.ros import dds_topic
from robosight.service.bridges.ros_conversion import detections, from_compressed, from_image
from tests.integrations import ros_types
from tests.integrations.isolation import run_isolated
from tests.programs import need

CHANNELS = {"mono8": 1, "bgr8": 3, "rgb8": 3, "bgra8": 4, "rgba8": 4}


@given(st.sampled_from(list(CHANNELS)), st.integers(1, 9), st.integers(1, 9), st.integers(0, 7))
def test_rows_lose_their_padding(encoding, width, height, padding):
    pixels = np.random.default_rng(0).integers(0, 255, (height, width, CHANNELS[encoding]), np.uint8)
    found, order = from_image(ros_messages.Image.deserialize(ros_types.image(1, pixels, encoding, padding)))
    assert np.array_equal(np.atleast_3d(found), pixels[..., :3])
    assert order == (None if encoding == "mono8" else encoding[:3])


@given(st.sampled_from([*CHANNELS, "16UC1", ""]), *[st.integers(0, 6) | st.just(2**32 - 1)] * 3, st.integers(0, 40))
def test_an_image_that_contradicts_itself_is_refused(encoding, width, height, step, length):
    try:
        pixels, _ = from_image(ros_messages.Image(None, height, width, encoding, 0, step, bytes(length)))
    except RobosightError:
        assert not (encoding in CHANNELS and 0 < width * CHANNELS[encoding] <= step and 0 < length == step * height)
    else:
        assert pixels.shape[:2] == (height, width)


def test_a_file_that_was_compressed_as_rgb_has_red_and_blue_swapped():
    file = encode(np.full((2, 2, 3), (1, 2, 3), np.uint8), "PNG")
    pixels, order = from_compressed(ros_messages.CompressedImage(None, "rgb8; png compressed rgb8", file))
    assert (pixels[0, 0].tolist(), order) == ([1, 2, 3], "bgr")
    assert from_compressed(ros_messages.CompressedImage(None, "rgb8; png compressed bgr8", file)) == (file, None)


def test_a_detection_points_the_way_that_the_object_does():
    found = DetectedObject(label="bolt\0s", score=0.5, box=(10, 20, 30, 50), center=(0, 0), angle=30, id=4)
    header = ros_messages.Header(ros_messages.Time(1, 2), "eye")
    (told,) = ros_types.read(detections(header, [found]).serialize(), "Detection2DArray").detections
    box, turn = told.bbox, told.results[0].pose.pose.orientation
    assert (box.center.position.x, box.center.position.y, box.center.theta, box.size_x, box.size_y) == (
        25,
        45,
        0,
        30,
        50,
    )
    # To the right and up, in an optical frame whose y points down.
    assert Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([2, 0, 0]) == pytest.approx([3**0.5, -1, 0])
    assert (told.results[0].hypothesis.class_id, told.id) == ("bolt\ufffds", "4")


@pytest.mark.parametrize("name", ["", "/", "/a//b", "/a/", "/1a", "~/a", "/a b", "/ä"])
def test_what_ros_would_not_take_as_a_topic_is_refused(name):
    with pytest.raises(BadInput):
        dds_topic(name)


@pytest.mark.timeout(400)
def test_against_fast_dds(tmp_path):
    need("g++")
    if not Path("/usr/include/fastdds").exists() and not os.environ.get("CI"):
        pytest.skip("needs libfastrtps-dev")
    assert "2 passed" in run_isolated(Path(__file__).with_name("ros_isolated.py"), tmp_path)
