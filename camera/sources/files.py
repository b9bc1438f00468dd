"""A video, a picture or a folder of pictures, played in a loop as if it were a camera."""

import math
import re
import time
from pathlib import Path

import cv2

from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.frame import Frame, Shot
from robosight.camera.sources.base import Frames, Link, missing
from robosight.camera.sources.video import opened, video_shot
from robosight.errors import RobosightError
from robosight.files.folders import files_in, is_picture

_PICTURES_A_SECOND = 2
_LEAST_FRAME_RATE = 20
"""A picture is shown as many frames, so that a request for a fresh one does not wait for the next picture."""


class _Pace:
    """Keeps a player to its schedule."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._due = time.monotonic()

    def after(self, seconds: float) -> float:
        """Wait until the next frame is due, and give that time. After a hold-up, play on and do not race."""
        now = time.monotonic()
        self._due = max(self._due + seconds, now - 0.1)
        self._link.stopping.wait(self._due - now)
        return self._due


def frames(link: Link) -> Frames:
    path = Path(link.config.source).expanduser()
    pace = _Pace(link)
    while not link.stopping.is_set():
        if not path.exists():
            raise missing("There is no such file or folder.")
        if path.is_dir():
            yield from _pictures(_listing(path), link, pace)
        elif is_picture(path):
            yield from _pictures([path], link, pace)
        else:
            yield from _video(path, link, pace)


def _video(path: Path, link: Link, pace: _Pace) -> Frames:
    with opened(str(path.absolute()), cv2.CAP_FFMPEG, cv2.CAP_PROP_N_THREADS, 1) as capture:
        nominal = capture.get(cv2.CAP_PROP_FPS)
        step, last = 1 / nominal if nominal > 0 else 0.04, math.inf
        while capture.grab():
            # Phones and screen recorders vary the rate, so each frame's own stamp counts.
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            gap = min(stamp - last, link.wait_s / 2) if stamp > last else step
            last = stamp
            shot = video_shot(capture, link.config)
            yield Frame(shot, pace.after(1 / link.config.fps if link.config.fps else gap))
    if last == math.inf:
        raise missing("The file is not a video that can be read.")


def _listing(folder: Path) -> list[Path]:
    """Give the pictures in and under a folder, with 2.png before 10.png."""

    def natural(path: Path) -> list[int | str]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(path).lower()))]

    try:
        return sorted(filter(is_picture, files_in(folder)), key=natural)
    except RobosightError as error:
        raise missing(error.detail) from None


def _pictures(paths: list[Path], link: Link, pace: _Pace) -> Frames:
    rate = link.config.fps or _PICTURES_A_SECOND
    repeats = math.ceil(_LEAST_FRAME_RATE / rate)
    correction = Correction.of(link.config, interlaced=link.config.standard is not None)
    passed_over = []
    for path in paths:
        try:
            shot = _load(path, correction)
        except (OSError, RobosightError) as error:
            passed_over.append(f"{path.name!r} is passed over: {getattr(error, 'strerror', error)}")
            continue
        for _ in range(repeats):
            yield Frame(shot, pace.after(1 / rate / repeats))
    link.warnings = passed_over[:10]
    if len(passed_over) == len(paths):
        raise missing("It holds no picture that can be read.")


def _load(path: Path, correction: Correction) -> Shot:
    data = path.read_bytes()
    picture = EncodedPicture(data)
    if picture.format != "JPEG":
        return Shot(picture.rgb()[..., ::-1].copy(), correction)
    # A JPEG stays a file, to be decoded at the size that is needed, just as if it had been uploaded.
    picture.grey((1, 1))  # A damaged one fails here, and not in someone's request.
    return Shot(data, correction)
