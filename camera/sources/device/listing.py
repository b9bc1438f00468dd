"""The video devices of this machine."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robosight.camera.sources import realsense
from robosight.camera.sources.device.v4l2 import open_node, text
from robosight.errors import Unavailable
from robosight.schemas.live.cameras import REALSENSE


@dataclass(frozen=True)
class Mode:
    """One size, in the pixel formats that give it at the same rates."""

    size: str
    fps: list[float]
    pixel_formats: list[str]


@dataclass(frozen=True)
class Device:
    """A camera or a capture card. Its modes and standard are those of the input in use."""

    path: str
    stable_paths: list[str]
    """Links that find the device again after it has been plugged in anew, the most stable first."""
    name: str = ""
    inputs: list[str] = field(default_factory=list)
    input: int = 0
    signal: bool = True
    standard: str | None = None
    modes: list[Mode] = field(default_factory=list)
    fault: str | None = None


def list_devices() -> list[Device]:
    """Describe each device that gives pictures, changing nothing on it: it may be in use."""
    links = [link for kind in ("by-id", "by-path") for link in sorted(Path("/dev/v4l", kind).glob("*"))]
    devices = []
    for path in sorted(Path("/dev").glob("video[0-9]*"), key=lambda path: (len(path.name), path.name)):
        stable = [str(link) for link in links if link.resolve() == path]
        try:
            device = _describe(path, stable)
        except OSError as error:
            device = Device(str(path), stable, fault=error.strerror)
        if device:
            devices.append(device)
    return devices + _realsenses(expected=any("RealSense" in device.name for device in devices))


def _realsenses(expected: bool) -> list[Device]:
    """With no SDK, that is a fault only if Video4Linux shows a RealSense."""
    try:
        return [_describe_realsense(*each) for each in realsense.attached(realsense.context()).items()]
    except Unavailable as fault:
        return [Device(REALSENSE, [], fault=fault.detail)] if expected else []
    except RuntimeError as error:
        return [Device(REALSENSE, [], fault=str(error))]


def _describe_realsense(serial: str, device: Any) -> Device:
    """Its modes are those of colour, at the rates that depth has too."""
    rs = realsense.sdk()
    profiles = [profile for sensor in device.query_sensors() for profile in sensor.profiles]
    depth_rates = {profile.fps() for profile in profiles if profile.stream_type() == rs.stream.depth}
    sizes: dict[str, set[float]] = {}
    for profile in profiles:
        if (profile.stream_type(), profile.format()) == (rs.stream.color, rs.format.rgb8):
            video = profile.as_video_stream_profile()
            sizes.setdefault(f"{video.width()}x{video.height()}", set()).update({video.fps()} & depth_rates)
    modes = [Mode(size, sorted(rates, reverse=True), ["colour+depth"]) for size, rates in sizes.items() if rates]
    return Device(REALSENSE + serial, [], device.get_info(rs.camera_info.name), modes=modes)


def _describe(path: Path, stable: list[str]) -> Device | None:
    with open_node(path) as node:
        if not node.captures():
            return None
        layouts: dict[tuple[str, tuple[float, ...]], list[str]] = {}
        for layout, size, rates in node.modes():
            layouts.setdefault((size, tuple(rates)), []).append(layout)
        return Device(
            str(path),
            stable,
            text(node.capability().card),
            [text(each.name) for each in node.inputs()],
            node.input().index,
            node.has_signal(),
            node.standard(),
            [Mode(size, list(rates), names) for (size, rates), names in layouts.items()],
        )
