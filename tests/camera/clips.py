"""Videos made by FFmpeg, and a way to read any source."""

import asyncio
import subprocess
import time
from contextlib import contextmanager, suppress

from robosight.camera.reader import Reader
from robosight.camera.sources.base import Link
from robosight.errors import Unavailable
from robosight.schemas.live.cameras import CameraConfig
from tests.programs import need


def write_clip(path, frames, rate, filters="null", *options):
    height, width = frames[0].shape[:2]
    command = [
        need("ffmpeg"),
        "-v",
        "error",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-s",
        f"{width}x{height}",
    ]
    command += ["-r", str(rate), "-i", "-", "-vf", filters, "-c:v", "libx264", "-preset", "ultrafast"]
    command += ["-crf", "12", "-pix_fmt", "yuv420p", *options, path]
    subprocess.run(command, input=b"".join(frame.tobytes() for frame in frames), check=True)
    return path


@contextmanager
def reading(source, **settings):
    reader = Reader("cam", Link(CameraConfig(source=str(source), **settings)))
    reader.start()
    try:
        yield reader
    finally:
        reader.stop()
        reader.join()


def until(probe, seconds=60):
    """Give the first true value of `probe`. A camera fault counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            if value := probe():
                return value
        time.sleep(0.03)
    raise AssertionError("it never came true")


def next_frame(reader):
    return until(lambda: asyncio.run(reader.frame()))


def next_rgb(reader):
    return next_frame(reader).shot.picture().rgb()


def fault_of(reader):
    return until(lambda: reader.state().fault)
