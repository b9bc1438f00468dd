import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from robosight.schemas.base import describe
from robosight.schemas.live.cameras import CameraConfig, LiveConfig


@pytest.mark.parametrize(
    ("source", "kind", "shown"),
    [
        (0, "device", "0"),
        ("/dev/v4l/by-id/usb-cam-index0", "device", "/dev/v4l/by-id/usb-cam-index0"),
        ("/dev/v4l/by-path/pci-0000:00:14.0", "device", "/dev/v4l/by-path/pci-0000:00:14.0"),
        ("RTSP://u:p@w@cam.example:554/a", "rtsp", "rtsp://cam.example:554"),
        ("http://cam.example/video?pwd=p", "mjpeg", "http://cam.example"),
        ("clips/a.mp4", "files", "clips/a.mp4"),
    ],
)
def test_a_bare_source_tells_its_kind(source, kind, shown):
    camera = LiveConfig(cameras={"a": source}).cameras["a"]
    assert (camera.kind, camera.shown) == (kind, shown)


@settings(max_examples=500, deadline=None, derandomize=True)
@given(
    st.sampled_from(
        [
            "rtsp://u:{}@cam.example/a",
            "rtsp://u:1{}@cam.example/a",
            "rtps://u:{}@cam.example",
            "rtsp:/u:{}@cam.example",
            "u:{}@cam.example/a",
            "http://cam.example/a?pwd={}",
            "cam.example/a?pwd={}",
        ]
    ),
    st.lists(st.sampled_from(["SECRET", *"@/?#:[]%= \nä\u2100"]), min_size=1).map("".join),
    st.booleans(),
)
def test_no_password_is_shown_whatever_it_holds_and_however_the_url_is_mistyped(url, password, as_name):
    source = url.format(password)
    try:
        config = LiveConfig(cameras={source: "0"} if as_name else {"a": source})
        told = repr(config) + config.cameras["a"].shown
    except ValidationError as error:
        told = str(error) + describe(error)
    assert "secret" not in told.lower()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "0", "width": 640}, "together"),
        ({"source": "rtsp://cam.example", "exposure": 5, "fps": 5}, "exposure, fps cannot be set"),
        ({"source": "0", "rotation": 45}, "rotation"),
        ({"source": "0", "exposur": 5}, "exposur"),
        ({"source": "file:///clip.mp4"}, "rtsp://"),
    ],
)
def test_settings_that_could_not_take_are_refused(options, cause):
    with pytest.raises(ValidationError, match=cause):
        CameraConfig(**options)


def test_a_watch_needs_its_camera():
    with pytest.raises(ValidationError, match='needs a camera "belt"'):
        LiveConfig(watches={"sorter": {"camera": "belt"}})
