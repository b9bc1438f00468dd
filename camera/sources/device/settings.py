"""Setting a device up as configured, and reading it all back: a driver may accept a setting and change nothing."""

import math
import re
from contextlib import suppress

import cv2

from robosight.camera.sources.base import Link, missing
from robosight.camera.sources.device.formats import USUAL_FPS, choose_format
from robosight.camera.sources.device.v4l2 import Cid, FrameFormat, Node, four_letters, text
from robosight.schemas.live.cameras import CameraConfig, Setting

_MANUAL_EXPOSURE = 1
_RASTERS = {"ntsc": (720, 480), "pal": (720, 576), "other, 525 lines": (720, 480), "other, 625 lines": (720, 576)}
_CONTROLS = {
    "exposure": (Cid.EXPOSURE_ABSOLUTE, Cid.EXPOSURE_AUTO, _MANUAL_EXPOSURE),
    "gain": (Cid.GAIN, Cid.AUTOGAIN, 0),
    "white_balance": (Cid.WHITE_BALANCE_TEMPERATURE, Cid.AUTO_WHITE_BALANCE, 0),
}
"""Each with the switch of its automatic control, and the value that turns that off."""
_PROPERTIES = {
    "width": cv2.CAP_PROP_FRAME_WIDTH,
    "height": cv2.CAP_PROP_FRAME_HEIGHT,
    "fps": cv2.CAP_PROP_FPS,
    "exposure": cv2.CAP_PROP_EXPOSURE,
    "gain": cv2.CAP_PROP_GAIN,
    "white_balance": cv2.CAP_PROP_WB_TEMPERATURE,
}


def choose_signal(node: Node, config: CameraConfig) -> list[Setting]:
    """Set the input and the standard, which a driver refuses once its buffers are taken."""
    settings = []
    if config.input is not None:
        index = _find_input(node, config.input)
        node.set_input(index)
        now = node.input()
        settings.append(Setting(name="input", wanted=config.input, actual=text(now.name), took=now.index == index))
    if config.standard is not None:
        with suppress(OSError):
            node.set_standard(config.standard)
        settings.append(_setting("standard", config.standard, node.standard()))
    return settings


def _find_input(node: Node, wanted: int | str) -> int:
    """Find an input by number, or by how its name begins: cards spell "S-Video 0" in many ways."""

    def plain(name: str) -> str:
        return re.sub(r"[\W_]", "", name).lower()

    inputs = {each.index: text(each.name) for each in node.inputs()}
    for index, name in inputs.items():
        if wanted == index or (isinstance(wanted, str) and plain(name).startswith(plain(wanted))):
            return int(index)
    choices = ", ".join(f'{index} "{name}"' for index, name in inputs.items())
    raise missing(f'It has no input "{wanted}". Set `input` to one of: {choices}.')


def configure_node(node: Node, config: CameraConfig) -> tuple[FrameFormat, list[Setting]]:
    """Set the format, the rate and the controls. With no size given, it is the TV raster or the device's own."""
    raster = _RASTERS.get(node.standard() or config.standard or "")
    size = (config.width, config.height) if config.width and config.height else raster or node.format().size
    frame = choose_format(node, config, size)
    actual: dict[str, float | str | None] = {
        "pixel_format": four_letters(frame.code),
        "width": frame.size[0],
        "height": frame.size[1],
        "fps": node.set_rate(config.fps or USUAL_FPS),
    }
    for name, (control, switch, manual) in _CONTROLS.items():
        if (wanted := getattr(config, name)) is not None:
            node.set_control(switch, manual)
            node.set_control(control, round(wanted))
        actual[name] = node.control(control)
    return frame, read_back(config, actual)


def configure_capture(capture: cv2.VideoCapture, config: CameraConfig) -> list[Setting]:
    """Do the same through OpenCV, on a system with no Video4Linux."""
    if config.pixel_format is not None:
        capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(config.pixel_format.ljust(4).encode(), "little"))
    if config.exposure is not None:
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
    if config.white_balance is not None:
        capture.set(cv2.CAP_PROP_AUTO_WB, 0)
    for name, key in _PROPERTIES.items():
        if (wanted := getattr(config, name)) is not None:
            capture.set(key, wanted)
    layout = four_letters(max(0, int(capture.get(cv2.CAP_PROP_FOURCC))))
    numbers = {name: None if (now := capture.get(key)) == -1 else round(now, 2) for name, key in _PROPERTIES.items()}
    return read_back(config, {"input": None, "pixel_format": layout or None, **numbers})


def read_back(config: CameraConfig, actual: dict[str, float | str | None]) -> list[Setting]:
    """Set what a device says of itself beside what was asked."""
    settings = [_setting(name, getattr(config, name), value) for name, value in actual.items()]
    return [setting for setting in settings if setting.wanted is not None or setting.actual is not None]


def _setting(name: str, wanted: float | str | None, actual: float | str | None) -> Setting:
    took = wanted is None or wanted == actual
    if name == "fps" and isinstance(wanted, float) and isinstance(actual, float):
        took = math.isclose(wanted, actual, rel_tol=0.005)  # 29.97 is what TV calls 30.
    return Setting(name=name, wanted=wanted, actual=actual, took=took)


def record(link: Link, settings: list[Setting]) -> None:
    """Keep what was read back, with a warning for each setting that did not take."""

    def spelt(value: float | str | None) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    link.settings = settings
    link.warnings = [
        f"{each.name} = {spelt(each.wanted)} did not take: "
        + ("the device has no such setting." if each.actual is None else f"it is {spelt(each.actual)}.")
        for each in settings
        if not each.took
    ]
