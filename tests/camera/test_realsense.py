"""The RealSense source, on the real SDK: a recording, and a software device that stands where a camera would."""

import json
import sys
import time

import cv2
import numpy as np
import pytest
from pydantic import ValidationError
from typer.testing import CliRunner

from robosight.camera.sources import realsense
from robosight.cli import app
from robosight.schemas.live.cameras import CameraConfig
from tests.camera.clips import fault_of, next_frame, reading, until

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)

from tests.camera.software_realsense import LENS, SIZE, SoftwareCamera, intrinsics  # noqa: E402


def place_of_the_block(picture):
    """Give its middle in metres, from the picture's colour, depth and lens."""
    rows, columns = np.nonzero((picture.rgb() == (200, 0, 0)).all(axis=2))
    depth, lens = picture.depth[rows, columns], picture.lens
    assert np.mean(depth == 600) > 0.95
    return np.array([(columns.mean() - lens.cx) / lens.fx, (rows.mean() - lens.cy) / lens.fy, 1]) * 0.6


@pytest.fixture
def plug(monkeypatch):
    """Give a function that plugs in a camera."""
    context, cameras = realsense.context(), []
    if context.query_devices():
        pytest.skip("a real RealSense is plugged in")
    monkeypatch.setattr(realsense, "context", lambda: context)

    def plugged(serial):
        cameras.append(SoftwareCamera(serial))
        return cameras[-1].plug_into(context)

    yield plugged
    for camera in cameras:
        camera.stop()


@pytest.mark.parametrize(
    ("unit_m", "rotation", "place"), [(0.001, 0, (0.1, -0.05, 0.6)), (0.0001, 90, (0.05, 0.1, 0.6))]
)
def test_a_recording_gives_aligned_millimetres_and_its_lens(tmp_path, unit_m, rotation, place):
    file = SoftwareCamera(unit_m=unit_m).record(tmp_path / "table.db3")
    with reading(file, rotation=rotation) as reader:
        picture = next_frame(reader).shot.picture()
        until(lambda: reader.state().frames > 12)  # It plays in a loop.
        assert (reader.state().kind, reader.state().depth, reader.state().warnings) == ("realsense", True, [])
    assert sorted(picture.size) == sorted(SIZE)
    assert set(np.unique(picture.depth)) == {0, 600, 800}
    assert place_of_the_block(picture) == pytest.approx(place, abs=0.002)


def test_a_recording_that_cannot_be_used_is_a_fault_until_it_is_mended(tmp_path):
    file = tmp_path / "table.db3"
    with reading(file) as reader:
        assert "no such file" in fault_of(reader).detail
        file.write_text("not a recording")
        until(lambda: "must be a RealSense's recording" in fault_of(reader).detail)
        SoftwareCamera().record(tmp_path / "new.db3").replace(file)
        assert next_frame(reader).shot.depth.max() == 800


def test_a_camera_is_awaited_set_up_and_listed(plug):
    with reading("realsense:", exposure=70, gain=999, white_balance=4000) as reader:
        assert (fault_of(reader).code, "No RealSense" in fault_of(reader).detail) == ("camera_missing", True)
        camera = plug("111")
        frame = next_frame(reader)
        assert place_of_the_block(frame.shot) == pytest.approx((0.1, -0.05, 0.6), abs=0.002)
        assert time.monotonic() - frame.captured >= camera.DELAY_S
        told = {each.name: (each.actual, each.took) for each in reader.state().settings}
        assert (told["exposure"], told["gain"], told["white_balance"]) == ((70, True), (16, False), (None, False))
        assert camera.colour.get_option(rs.option.enable_auto_exposure) == 0
    listed = map(json.loads, CliRunner().invoke(app, ["cameras", "--json"]).stdout.splitlines())
    (device,) = [each for each in listed if each["path"] == "realsense:111"]
    assert [(mode["size"], mode["fps"]) for mode in device["modes"]] == [("160x120", [30])]


def test_a_wrong_choice_is_named(plug):
    plug("111"), plug("222")
    for source, settings, words in [
        ("realsense:", {}, "several. Name one of: realsense:111, realsense:222"),
        ("realsense:333", {}, "No RealSense has this serial number"),
        ("realsense:222", {"width": 100, "height": 100}, "at this size and rate"),
    ]:
        with reading(source, **settings) as reader:
            assert words in fault_of(reader).detail


def test_new_colour_is_never_served_with_old_depth(plug):
    camera = plug("111")
    with reading("realsense:111") as reader:
        next_frame(reader)
        camera.gives_depth = False
        assert fault_of(reader).code == "camera_stalled"
        camera.gives_depth = True
        assert next_frame(reader).shot.depth.max() == 800


def test_a_camera_that_goes_is_a_fault_and_is_set_up_again_when_it_is_back(plug):
    camera = plug("111")
    with reading("realsense:111", exposure=70) as reader:
        next_frame(reader)
        camera.stop()
        assert fault_of(reader).code in ("camera_stalled", "camera_lost", "camera_missing")
        camera = plug("111")
        next_frame(reader)
        assert camera.colour.get_option(rs.option.exposure) == 70


@pytest.mark.parametrize("model", ["brown_conrady", "inverse_brown_conrady", "modified_brown_conrady"])
def test_the_lens_projects_as_the_sdk_does(model):
    own = intrinsics(SIZE, LENS, getattr(rs.distortion, model), (-0.056, 0.068, -0.0008, 0.0006, -0.022))
    lens, points = realsense.lens_of(own), np.random.default_rng(0).uniform((-0.6, -0.4, 1), (0.6, 0.4, 1.1), (50, 3))
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    ours = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(lens.distortion))[0][:, 0]
    assert np.abs(ours - [rs.rs2_project_point_to_pixel(own, point.tolist()) for point in points]).max() < 0.01
    assert realsense.lens_of(intrinsics(SIZE, LENS, rs.distortion.kannala_brandt4)) is None


def test_with_no_sdk_the_fault_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with reading("realsense:") as reader:
        assert ".[realsense]" in fault_of(reader).detail


@pytest.mark.parametrize(
    "settings",
    [
        {"source": "realsense://111"},
        {"source": "realsense:", "standard": "pal"},
        {"source": "table.db3", "exposure": 1},
        {"source": "table.db3", "fps": 1},
        {"source": "/dev/video0", "depth": True},
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings):
    with pytest.raises(ValidationError):
        CameraConfig(**settings)
