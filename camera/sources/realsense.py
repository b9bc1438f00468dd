"""A RealSense, or a recording of one: colour, with depth aligned to it and the camera's own intrinsics."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import cv2
import numpy as np
from pydantic import ValidationError

from robosight.camera.correction import Correction
from robosight.camera.frame import Frame, Shot
from robosight.camera.picture import Depth
from robosight.camera.sources.base import Arrivals, Frames, Link, lost, missing, stalled
from robosight.camera.sources.device.settings import read_back, record
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.cameras import REALSENSE, CameraConfig

_POLL_MS = 250
_WAKING_S = 4
_LIST = "`robosight cameras` lists the devices."
_INSTALL = (
    'In the checkout of robosight, run pip install ".[realsense]". It needs libusb-1.0. '
    "Where pyrealsense2 has no wheel that brings nothing, and librealsense must be built: see docs/cameras.md."
)
_AUTOMATIC = {
    "exposure": "enable_auto_exposure",
    "gain": "enable_auto_exposure",
    "white_balance": "enable_auto_white_balance",
}
"""Each control, with the switch that must be off for it to hold."""


def sdk() -> Any:
    """Give pyrealsense2."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise missing(f"pyrealsense2 cannot be loaded ({error}). {_INSTALL}") from None
    return pyrealsense2


def context() -> Any:
    """Give a context that knows the cameras on USB, and looks for none on the network."""
    return sdk().context('{"dds": false}')


def attached(cameras: Any) -> dict[str, Any]:
    """Give a context's devices by serial number. One that waits for firmware has none, and gives no frames."""
    key = sdk().camera_info.serial_number
    return {device.get_info(key): device for device in cameras.query_devices() if device.supports(key)}


def frames(link: Link) -> Frames:
    rs, config = sdk(), link.config
    live = config.source.startswith(REALSENSE)
    with _streaming(config, live) as (pipeline, profile):
        colour = profile.get_stream(rs.stream.color).as_video_stream_profile()
        actual = {"width": colour.width(), "height": colour.height(), "fps": float(colour.fps())}
        record(link, read_back(config, actual | (_set_controls(profile.get_device(), config) if live else {})))
        if (lens := lens_of(colour.get_intrinsics())) is None:
            link.warnings = [*link.warnings, "Its own intrinsics cannot be used: run `robosight calibrate-camera`."]
        align, correction, arrivals = rs.align(rs.stream.color), Correction.of(config), Arrivals(link)
        for pair in _pairs(pipeline, link):
            # After a gap the SDK may have opened the camera again by itself, without our settings.
            captured = arrivals.next() - (_age_s(pair) if live else 0)
            aligned = align.process(pair)
            pixels, depth = np.array(aligned.get_color_frame().get_data()), _millimetres(aligned.get_depth_frame())
            yield Frame(Shot(pixels, correction, _order(colour), depth=depth, lens=lens), captured)


@contextmanager
def _streaming(config: CameraConfig, live: bool) -> Iterator[tuple[Any, Any]]:
    rs = sdk()
    try:
        cameras, wanted, rate = context(), rs.config(), round(config.fps or 0)
        if live:
            wanted.enable_device(_choose(cameras, config.source.removeprefix(REALSENSE)))
        elif (file := Path(config.source).expanduser()).is_file():
            wanted.enable_device_from_file(str(file), repeat_playback=True)
        else:
            raise missing("There is no such file.")
        layout = rs.format.rgb8 if live else rs.format.any
        wanted.enable_stream(rs.stream.color, config.width or 0, config.height or 0, layout, rate)
        wanted.enable_stream(rs.stream.depth, rs.format.z16, rate)
        pipeline = rs.pipeline(cameras)
        profile = pipeline.start(wanted)
    except RuntimeError as error:
        advice = (
            "It must give colour and depth at this size and rate, of which USB 2 has few, and no other program may "
            f"be using it. {_LIST}"
            if live
            else "It must be a RealSense's recording, with colour and depth."
        )
        raise missing(f"It cannot be started ({_line(error)}). {advice}") from None
    try:
        yield pipeline, profile
    except RuntimeError as error:
        raise lost(f"It was unplugged, or its driver failed ({_line(error)}).") from None
    finally:
        with suppress(RuntimeError):  # One that was unplugged has stopped already.
            pipeline.stop()


def _choose(cameras: Any, wanted: str) -> str:
    """Give a serial number. Among several cameras none is guessed: a calibration is for one of them."""
    present = sorted(attached(cameras))
    if wanted in present or (not wanted and len(present) == 1):
        return wanted or present[0]
    if not present:
        raise missing("No RealSense is found. Plug it in, and check that this user may open it (its udev rules).")
    cause = "No RealSense has this serial number." if wanted else "There are several."
    raise missing(f"{cause} Name one of: {', '.join(REALSENSE + each for each in present)}.")


def _set_controls(device: Any, config: CameraConfig) -> dict[str, Any]:
    """Set the controls of the sensor that gives colour, and read them back."""
    rs, actual = sdk(), dict.fromkeys(_AUTOMATIC)
    sensors = device.query_sensors()
    sensor = next(one for one in sensors if any(each.stream_type() == rs.stream.color for each in one.profiles))
    for name, automatic in _AUTOMATIC.items():
        option, switch = getattr(rs.option, name), getattr(rs.option, automatic)
        if sensor.supports(option):
            with suppress(RuntimeError):  # A value out of range, which then shows as a setting that did not take.
                if (wanted := getattr(config, name)) is not None:
                    if sensor.supports(switch):
                        sensor.set_option(switch, 0)
                    sensor.set_option(option, wanted)
            actual[name] = sensor.get_option(option)
    return actual


def _pairs(pipeline: Any, link: Link) -> Iterator[Any]:
    """Give sets whose colour and depth are both new and of one instant. The SDK fills a gap with an old frame."""
    deadline, last = time.monotonic() + link.wait_s + _WAKING_S, (None, None)
    while not link.stopping.is_set():
        came, pair = pipeline.try_wait_for_frames(_POLL_MS)
        if came and (colour := pair.get_color_frame()) and (depth := pair.get_depth_frame()):
            one_clock = colour.frame_timestamp_domain == depth.frame_timestamp_domain
            period_ms = 1000 / min(colour.profile.fps(), depth.profile.fps())
            together = not one_clock or abs(colour.timestamp - depth.timestamp) < period_ms
            if together and colour.frame_number != last[0] and depth.frame_number != last[1]:
                deadline, last = time.monotonic() + link.wait_s, (colour.frame_number, depth.frame_number)
                yield pair
        if time.monotonic() > deadline:
            raise stalled(link.wait_s)


def _age_s(pair: Any) -> float:
    """Give how long ago the set was captured, if the SDK has put its stamps on this machine's clock."""
    if pair.frame_timestamp_domain == sdk().timestamp_domain.hardware_clock:
        return 0
    age = time.time() - float(min(pair.get_color_frame().timestamp, pair.get_depth_frame().timestamp)) / 1000
    return age if 0 < age < 1 else 0  # Its pipeline keeps one set, so more than this means that the date was set.


def _millimetres(frame: Any) -> Depth:
    """A D405 counts in tenths of a millimetre, and an L515 in quarters. 65535 is beyond the range."""
    counts = np.asarray(frame.get_data())
    depth = cast("Depth", cv2.addWeighted(counts, frame.get_units() * 1000, counts, 0, 0))
    depth[np.maximum(counts, depth) == 2**16 - 1] = 0
    return depth


def _order(profile: Any) -> Any:
    if (name := profile.format().name) not in ("rgb8", "bgr8"):
        raise missing(f"Its colour is recorded as {name}. Record it as rgb8 or bgr8.")
    return name[:3]


def lens_of(intrinsics: Any) -> Lens | None:
    """The SDK's kinds of Brown-Conrady, the "inverse" one too, project as OpenCV's does, within 0.1 pixel."""
    terms = tuple(intrinsics.coeffs) if intrinsics.model.name != "none" else ()
    if intrinsics.model.name != "none" and not intrinsics.model.name.endswith("brown_conrady"):
        return None
    try:
        return Lens(
            size=(intrinsics.width, intrinsics.height),
            fx=intrinsics.fx,
            fy=intrinsics.fy,
            cx=intrinsics.ppx,
            cy=intrinsics.ppy,
            distortion=terms if any(terms) else (),
        )
    except ValidationError:
        return None


def _line(error: Exception) -> str:
    return " ".join(str(error).split())
