"""The frames of a video file that are worth teaching."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from robosight.camera.frame import Shot
from robosight.camera.frame_selection import Take
from robosight.camera.sources.video import opened, video_shot
from robosight.errors import BadInput, Unavailable
from robosight.schemas.base import Rectangle
from robosight.schemas.live.cameras import CameraConfig

_TRIES_A_STRETCH = 4
_AS_IT_IS = CameraConfig(source="video")
_PACKETS = (cv2.CAP_PROP_FORMAT, -1)


def choose_frames(
    path: Path, count: int = 20, box: Rectangle | None = None
) -> tuple[list[tuple[str, bytes]], dict[str, int]]:
    """Give the names and JPEG files of up to `count` sharp, different frames, and the numbers skipped, by reason."""
    take, blank, taken = Take(path.name, box, "JPEG"), [], 0
    with opened(str(path.absolute()), cv2.CAP_FFMPEG) as capture:
        at = 0
        for stretch in _stretches(_length(path), count):
            shots: list[tuple[str, Shot]] = []
            while at <= stretch[-1] and capture.grab():
                if at in stretch:
                    shots += _stamped(capture)
                at += 1
            if showing := [(stamp, shot) for stamp, shot in shots if not shot.blank]:
                take.add_shots(showing)
                taken += 1
            elif shots:
                blank.append(shots[0][1].blank)
    if blank and not taken:
        raise BadInput(f"The video shows nothing. {blank[0]}", code="blank_image")
    if not taken:
        cause = "is not a video that can be read, or is cut short" if path.is_file() else "does not exist"
        raise BadInput(f"The file {cause}.", code="unreadable_file")
    files, skipped = take.choose()
    return files, skipped | ({"blank": len(blank)} if blank else {})


def _length(path: Path) -> int:
    """Count the frames without decoding them. A header's count is a guess, or absent, in many containers."""
    with opened(str(path.absolute()), cv2.CAP_FFMPEG, *_PACKETS) as capture:
        return sum(1 for _ in iter(capture.grab, False))


def _stretches(length: int, count: int) -> list[list[int]]:
    """Divide the frames into stretches, and give the numbers of a few that are spread over each."""
    bounds = np.linspace(0, length, min(count, length) + 1).astype(int)
    return [
        np.linspace(first, after, _TRIES_A_STRETCH, endpoint=False).astype(int).tolist()
        for first, after in pairwise(bounds)
    ]


def _stamped(capture: cv2.VideoCapture) -> list[tuple[str, Shot]]:
    try:
        return [(f"{capture.get(cv2.CAP_PROP_POS_MSEC) / 1000:07.2f}s", video_shot(capture, _AS_IT_IS))]
    except Unavailable:  # One damaged frame does not spoil the others.
        return []
