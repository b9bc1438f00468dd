import json
import re

import numpy as np
import pytest

from tests.rigs.vivid import run_in_guest

pytestmark = [pytest.mark.rig, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def seen():
    printed = run_in_guest("tests.rigs.vivid_guest")
    print(printed)
    assert "guest exit status 0" in printed
    return dict(map(json.loads, re.findall(r"^seen (.*)", printed, re.MULTILINE)))


def test_devices_are_listed_with_their_links_inputs_and_modes(seen):
    for line in ("/dev/video0: vivid", "also /dev/v4l/by-id/card", "input 2: S-Video 0", "640x360 at 1, 2,"):
        assert line in seen["listing"]
    assert "/dev/video1" not in seen["listing"]


def test_ntsc_on_the_s_video_input_is_classified_by_the_papers_pipeline(seen):
    for fact in ("NTSC-M", "S-Video 0", "720/480", "Interlaced"):
        assert fact in seen["driver"]
    assert seen["cameras"][0]["warnings"] == []
    assert seen["size"] == [640, 480]
    assert seen["labels"] == {"bars": "bars", "squares": "squares", "ramp": "ramp"}


def test_a_multi_planar_device_is_listed_and_read(seen):
    assert "640x360 at 1, 2," in seen["listing"].partition("/dev/video8: vivid")[2]
    assert seen["cameras"][3]["status"] == "live"


def test_every_pixel_format_gives_the_same_bars_at_the_size_that_the_device_had(seen):
    formats = dict(seen["formats"])
    assert "asks for RGBP, a pixel format that cannot be read" in formats.pop("4 RGBP")
    bars = np.array(formats["4 RGB3"]["bars"])
    assert (bars[5] > 128).tolist() == [True, False, False]  # The sixth is red.
    for name, frame in formats.items():
        wanted = (bars @ [0.2126, 0.7152, 0.0722])[:, None] if name[2:] in ("GREY", "Y10", "Y16") else bars
        assert (frame["shape"], frame["warnings"]) == ([180, 320, 3], []), name
        assert np.abs(frame["bars"] - wanted).max() < 20, name


def test_a_device_is_called_in_use_when_it_is(seen):
    assert "Another program is using it" in seen["busy"]


def test_a_device_that_gives_no_pictures_says_so(seen):
    assert "gives no pictures" in seen["cameras"][1]["fault"]["detail"]


@pytest.mark.parametrize(
    ("fault", "code"), [("stall", "camera_stalled"), ("no signal", "camera_no_signal"), ("unplug", "camera_lost")]
)
def test_a_fault_is_a_503_within_3_s_and_heals(seen, fault, code):
    for reply in seen[fault]["during"]:
        assert (reply["status"], reply["said"]) == (503, code)
        assert reply["s"] < 3
    assert seen[fault]["after"]["said"] == "ramp"


def test_settings_are_read_back_and_those_that_did_not_take_are_told(seen):
    webcam = seen["cameras"][2]
    took = {each["name"]: each["took"] for each in webcam["settings"]}
    assert {name for name in took if took[name]} == {"input", "width", "height", "fps", "gain"}
    assert (webcam["width"], webcam["height"]) == (640, 360)
    assert "pixel_format = MJPG did not take" in seen["log"]
    assert "exposure = 100 did not take: the device has no such setting" in seen["log"]
