"""A video, a picture or a folder of pictures, played in a loop as if it were a camera."""

import math
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2

from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.depth import check_aligned, decode_depth
from robosight.camera.formats.bit_depth import settle
from robosight.camera.frame import Frame, Shot
from robosight.camera.picture import Decoding, Depth, Size, scaled_depth
from robosight.camera.sources.base import Frames, Link, missing
from robosight.camera.sources.video import opened, video_shot
from robosight.errors import BadInput, RobosightError
from robosight.files.folders import files_in, is_picture
from robosight.schemas.live.cameras import BitDepth, Setting

_PICTURES_A_SECOND = 2
_COLOUR_NAME, _DEPTH_NAME = re.compile(r"(?<=[-_.])(colou?r|rgb)$"), re.compile(r"[-_.]depth$")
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


class _BitDepth:
    """The one depth at which a camera's 16-bit files are read: as set, or else as all that it has had need."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._in_use: dict[Path, BitDepth | None] = {}
        self._settled: BitDepth | None = None

    def of(self, paths: list[Path], shown: BitDepth) -> BitDepth:
        """Give the depth, when one of these files is about to be shown, and uses so many bits."""
        wanted = self._link.config.bit_depth
        if wanted is None and (self._settled is None or self._settled < shown):
            self._in_use |= {path: _bits_in_use(path) for path in paths if path not in self._in_use}
            self._settled = settle([shown, *filter(None, self._in_use.values())])
        depth = wanted or self._settled or shown
        self._link.settings = [Setting(name="bit_depth", wanted=wanted, actual=depth, took=True)]
        return depth


def _bits_in_use(path: Path) -> BitDepth | None:
    try:
        return EncodedPicture(path.read_bytes()).bits_in_use
    except (OSError, RobosightError):  # It is named when its turn comes.
        return None


def frames(link: Link) -> Frames:
    path = Path(link.config.source).expanduser()
    pace, depth = _Pace(link), _BitDepth(link)
    while not link.stopping.is_set():
        if not path.exists():
            hint = " A RealSense is `realsense:`, with the colon." if link.config.source.lower() == "realsense" else ""
            raise missing(f"There is no such file or folder.{hint}")
        if path.is_dir():
            yield from _pictures(_listing(path), link, pace, depth)
        elif is_picture(path):
            yield from _pictures([path], link, pace, depth)
        elif link.config.depth:
            raise missing("A video carries no depth. Give a folder of NAME-color.jpg and NAME-depth.png.")
        else:
            yield from _video(path, link, pace)


def _video(path: Path, link: Link, pace: _Pace) -> Frames:
    """Play until the file changes. It is rewound, not opened anew: HDR's tone mapping takes seconds to set up."""
    edition = _edition(path)
    with opened(str(path.absolute()), cv2.CAP_FFMPEG, cv2.CAP_PROP_N_THREADS, 1) as capture:
        if not capture.grab():
            raise missing("The file is not a video that can be read.")
        first = capture.get(cv2.CAP_PROP_POS_MSEC)
        while True:
            yield from _played(capture, link, pace)
            rewound = _edition(path) == edition and capture.set(cv2.CAP_PROP_POS_FRAMES, 0) and capture.grab()
            if not rewound or capture.get(cv2.CAP_PROP_POS_MSEC) != first:  # A file with no index may land later.
                return


def _played(capture: cv2.VideoCapture, link: Link, pace: _Pace) -> Frames:
    """Give the frame that was last grabbed, and all that follow."""
    nominal = capture.get(cv2.CAP_PROP_FPS)
    step, last = 1 / nominal if nominal > 0 else 0.04, math.inf
    while last == math.inf or capture.grab():
        # Phones and screen recorders vary the rate, so each frame's own stamp counts.
        stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        gap = min(stamp - last, link.wait_s / 2) if stamp > last else step
        last = stamp
        shot = video_shot(capture, link.config)
        yield Frame(shot, pace.after(1 / link.config.fps if link.config.fps else gap))


def _edition(path: Path) -> tuple[int, int, int] | None:
    """Give what changes when a file is written or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _listing(folder: Path) -> list[Path]:
    """Give the pictures in and under a folder, with 2.png before 10.png."""

    def natural(path: Path) -> list[int | str]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(path).lower()))]

    try:
        return sorted(filter(is_picture, files_in(folder)), key=natural)
    except RobosightError as error:
        raise missing(error.detail) from None


def _pictures(paths: list[Path], link: Link, pace: _Pace, depth: _BitDepth) -> Frames:
    rate = link.config.fps or _PICTURES_A_SECOND
    repeats = math.ceil(_LEAST_FRAME_RATE / rate)
    correction = Correction.of(link.config, interlaced=link.config.standard is not None)
    if link.config.depth:
        paths = [path for path in paths if not _DEPTH_NAME.search(path.stem)]
    passed_over = []
    for path in paths:
        try:
            shot = _load(path, correction, partial(depth.of, paths), link.config.depth)
        except (OSError, RobosightError) as error:
            passed_over.append(f"{path.name!r} is passed over: {getattr(error, 'strerror', error)}")
            continue
        for _ in range(repeats):
            yield Frame(shot, pace.after(1 / rate / repeats))
    link.warnings = passed_over[:10]
    if len(passed_over) == len(paths):
        example = f" {passed_over[0]}" if link.config.depth and passed_over else ""
        raise missing(f"It holds no picture that can be read.{example}")


def _load(path: Path, correction: Correction, bits: Callable[[BitDepth], BitDepth], with_depth: bool) -> Shot:
    data = path.read_bytes()
    picture = EncodedPicture(data)
    depth = _depth_beside(path, picture.size) if with_depth else None
    if picture.format != "JPEG":
        in_use = picture.bits_in_use
        pixels = picture.read_as(Decoding(in_use and bits(in_use))).rgb()
        if picture.warning:
            raise BadInput(f"It uses {in_use} bits a sample, which is more than `bit_depth`.")
        return Shot(pixels, correction, "rgb", depth=depth)
    # A JPEG stays a file, to be decoded at the size that is needed, just as if it had been uploaded.
    picture.grey((1, 1))  # A damaged one fails here, and not in someone's request.
    return Shot(data, correction, depth=depth)


def _depth_beside(path: Path, size: Size) -> Depth:
    stem, named = _COLOUR_NAME.subn("depth", path.stem)
    if not named:
        raise BadInput("With `depth`, a picture's name is like NAME-color.jpg.")
    file = path.with_name(f"{stem}.png")
    if not file.exists():
        raise BadInput(f"There is no {file.name!r} beside it.")
    depth = decode_depth(file.read_bytes())
    check_aligned(depth, size)
    return scaled_depth(depth, size)
