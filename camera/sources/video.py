"""OpenCV's FFmpeg reader, as video files and RTSP streams share it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import cv2

from robosight.camera.correction import Correction
from robosight.camera.frame import Shot
from robosight.camera.picture import Pixels
from robosight.camera.sources.base import lost
from robosight.schemas.live.cameras import CameraConfig


@contextmanager
def opened(source: str | int, backend: int, *parameters: int) -> Iterator[cv2.VideoCapture]:
    """Open a capture, quietly: OpenCV's and FFmpeg's messages may quote a URL, and come at every retry."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # Without this, one camera that hangs as it opens holds a lock that all the others wait for.
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "1")
    # FFmpeg would watch a stream for some seconds to guess its rate, which nothing here needs.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_flags;prefer_tcp|fpsprobesize;0")
    capture = cv2.VideoCapture(source, backend, list(parameters))
    try:
        yield capture
    finally:
        capture.release()


def retrieve(capture: cv2.VideoCapture) -> Pixels:
    """Give the pixels of the frame that was last grabbed."""
    good, pixels = capture.retrieve()
    if not good:
        raise lost("A frame could not be decoded.")
    return cast("Pixels", pixels)


def video_shot(capture: cv2.VideoCapture, config: CameraConfig) -> Shot:
    """Give the frame that was last grabbed, with the correction that its size and pixel shape call for."""
    pixels = retrieve(capture)
    wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90:  # OpenCV has turned the frame upright.
        wide, high = high, wide
    if pixels.shape[:2] == (480, 720) and wide * 11 == high * 10 > 0:
        pixels = pixels[:, 8:-8]  # At BT.601's rate the 4:3 picture is the middle 704 samples.
    aspect = wide / high if wide > 0 and high > 0 else 1.0
    return Shot(pixels, Correction.of_video(config, (pixels.shape[1], pixels.shape[0]), aspect))
