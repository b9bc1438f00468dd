"""A USB camera or a capture card."""

import errno
import math
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

import cv2

from robosight.camera.correction import Correction
from robosight.camera.frame import Frame, Shot
from robosight.camera.picture import Pixels, Size
from robosight.camera.sources.base import Arrivals, Frames, Link, lost, missing, stalled
from robosight.camera.sources.v4l2 import Node, four_letters, open_node, text
from robosight.camera.sources.video import opened, retrieve
from robosight.errors import Unavailable
from robosight.schemas.cameras import CameraConfig, Setting

_LIST = "`robosight cameras` lists the devices."
_MANUAL_EXPOSURE = 1
_RASTERS = {"ntsc": (720, 480), "pal": (720, 576), "other, 525 lines": (720, 480), "other, 625 lines": (720, 576)}
_CAUSES = {
    errno.ENOENT: f"There is no such device. Plug it in. {_LIST}",
    errno.EACCES: 'Permission is denied. Add this user to the "video" group.',
    errno.EPERM: "It may not be opened. In a container, pass the device in.",
    errno.EBUSY: "Another program is using it.",
    errno.ENOTTY: f"It is not a video device. {_LIST}",
}


def frames(link: Link) -> Frames:
    source = link.config.source
    if sys.platform != "linux":
        yield from _without_v4l2(link)
        return
    # A link in /dev/v4l/by-id points elsewhere once the camera has been plugged in again.
    path = Path(f"/dev/video{source}" if source.isdecimal() else source).resolve()
    try:
        with open_node(path) as node:
            yield from _from_node(node, path, link)
    except OSError as error:
        if error.errno in _CAUSES:
            raise missing(_CAUSES[error.errno]) from None
        raise lost(f"It was unplugged, or its driver failed ({error.strerror}).") from None


def _from_node(node: Node, path: Path, link: Link) -> Frames:
    config = link.config
    if not node.captures():
        raise missing(f"This device gives no pictures. A camera often has a second one that does. {_LIST}")
    chosen = _choose_signal(node, config)
    _need_signal(node)
    if config.gain is not None:
        with suppress(OSError):  # Most cameras have no such switch. The gain is read back in any case.
            node.stop_automatic_gain()
    standard = node.standard()
    # The V4L2 backend refuses timeouts as parameters. It reads this once, in whole seconds.
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(math.ceil(link.wait_s) + 1))
    with opened(str(path), cv2.CAP_V4L2) as capture:
        if not capture.isOpened():
            raise missing("It gives no video. Another program may be using it.")
        _record(link, chosen + _configure(capture, config, _RASTERS.get(standard or config.standard or "")))
        interlaced = node.is_interlaced() or (standard is None and config.standard is not None)
        correction = Correction.of(config, interlaced, television=standard is not None)
        yield from _captured(capture, node, link, correction)


def _captured(capture: cv2.VideoCapture, node: Node, link: Link, correction: Correction) -> Frames:
    arrivals, started = Arrivals(link), time.monotonic()
    current = math.inf
    while not link.stopping.is_set():
        began = time.monotonic()
        grabbed = capture.grab()
        now = time.monotonic()
        _need_signal(node)  # A card with no signal goes on giving frames, of blue or of snow.
        if not grabbed:
            raise stalled(now - began) if now - began >= 1 else lost("It stopped giving frames.")
        current = min(current, now)
        # The driver's stamp is on the monotonic clock, and shows a frame that waited in its buffers.
        stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        captured = stamp if started - 1 < stamp <= now else arrivals.next()
        # USB drops a packet now and then, which spoils only that frame.
        good, pixels = capture.retrieve() if now - captured <= link.max_age_s else (False, None)
        if good:
            current = now
            yield Frame(Shot(cast("Pixels", pixels), correction), captured)
        elif now - current > link.wait_s:
            raise stalled(now - current)


def _without_v4l2(link: Link) -> Frames:
    config = link.config
    with opened(int(config.source) if config.source.isdecimal() else config.source, cv2.CAP_ANY) as capture:
        if not capture.isOpened():
            raise missing("There is no such device, or this program may not use it.")
        unset = [_setting("input", config.input, None)] if config.input is not None else []
        _record(link, unset + _configure(capture, config, None))
        correction, arrivals = Correction.of(config, config.standard is not None), Arrivals(link)
        while capture.grab():
            yield Frame(Shot(retrieve(capture), correction), arrivals.next())
    raise lost("It stopped giving frames.")


def _need_signal(node: Node) -> None:
    if not node.has_signal():
        raise Unavailable(
            f'There is no signal on the input "{text(node.input().name)}". '
            "Check the camera's power and cable, and the settings `input` and `standard`.",
            code="camera_no_signal",
        )


def _choose_signal(node: Node, config: CameraConfig) -> list[Setting]:
    """Set the input and the standard, which a driver refuses once OpenCV has taken its buffers."""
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


def _configure(capture: cv2.VideoCapture, config: CameraConfig, raster: Size | None) -> list[Setting]:
    """Set what is configured, then read it all back: `set` may answer True and change nothing."""
    if config.pixel_format is not None:
        capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(config.pixel_format.ljust(4).encode(), "little"))
    width, height = (config.width, config.height) if config.width else raster or (None, None)
    if config.exposure is not None:
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE)
    if config.white_balance is not None:
        capture.set(cv2.CAP_PROP_AUTO_WB, 0)
    numbers = {
        "width": (cv2.CAP_PROP_FRAME_WIDTH, width),
        "height": (cv2.CAP_PROP_FRAME_HEIGHT, height),
        "fps": (cv2.CAP_PROP_FPS, config.fps),
        "exposure": (cv2.CAP_PROP_EXPOSURE, config.exposure),
        "gain": (cv2.CAP_PROP_GAIN, config.gain),
        "white_balance": (cv2.CAP_PROP_WB_TEMPERATURE, config.white_balance),
    }
    for key, wanted in numbers.values():
        if wanted is not None:
            capture.set(key, wanted)
    layout = four_letters(max(0, int(capture.get(cv2.CAP_PROP_FOURCC))))
    settings = [_setting("pixel_format", config.pixel_format, layout or None)]
    for name, (key, _) in numbers.items():
        actual = capture.get(key)
        settings.append(_setting(name, getattr(config, name), None if actual == -1 else round(actual, 2)))
    return [setting for setting in settings if setting.wanted is not None or setting.actual is not None]


def _setting(name: str, wanted: float | str | None, actual: float | str | None) -> Setting:
    took = wanted is None or wanted == actual
    if name == "fps" and isinstance(wanted, float) and isinstance(actual, float):
        took = math.isclose(wanted, actual, rel_tol=0.005)  # 29.97 is what TV calls 30.
    return Setting(name=name, wanted=wanted, actual=actual, took=took)


def _record(link: Link, settings: list[Setting]) -> None:
    def spelt(value: float | str | None) -> str:
        return f"{value:g}" if isinstance(value, float) else str(value)

    link.settings = settings
    link.warnings = [
        f"{each.name} = {spelt(each.wanted)} did not take: "
        + ("the device has no such setting." if each.actual is None else f"it is {spelt(each.actual)}.")
        for each in settings
        if not each.took
    ]
