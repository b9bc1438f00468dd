"""Answers, boxes and regions drawn on a picture, with labels in any script."""

import itertools
import math
import threading
import unicodedata
import zlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageFont

from robosight.camera.picture import Picture, Pixels
from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.inspection import Verdict
from robosight.schemas.answering.picking import Picks
from robosight.schemas.base import Rectangle

Colour = tuple[int, int, int]

_STATUS: dict[str, Colour] = {"match": (22, 128, 61), "uncertain": (180, 83, 9), "unknown": (82, 82, 91)}
_PALETTE: tuple[Colour, ...] = (
    *[(29, 78, 216), (190, 24, 93), (21, 128, 61), (194, 65, 12)],
    *[(109, 40, 217), (14, 116, 144), (185, 28, 28), (133, 100, 4)],
)
_FAILED = (185, 28, 28)
_WARM_FROM = 0.25
_WHITE = (255, 255, 255)
_LONGEST_CAPTION = 40
_SMALLEST_TEXT = 9
_FONT_LOCK = threading.Lock()
"""OpenCV's fonts keep a cache of glyphs that is not safe to share."""


class Drawing:
    """A copy of a picture, no wider than `width`, to draw on. Places are given in source pixels."""

    def __init__(self, picture: Picture, width: int | None = None) -> None:
        self._scale = min(1.0, (width or math.inf) / picture.size[0])
        size = (max(1, round(picture.size[0] * self._scale)), max(1, round(picture.size[1] * self._scale)))
        self.pixels: Pixels = np.array(picture.rgb(size))
        self._text_size = max(12, max(size) // 40)
        self._line = max(1, round(max(size) / 400))

    def answer(self, answer: Answer, box: Rectangle | None = None, name: str | None = None) -> None:
        """Draw an answer at its box, or in the corner. Only a match shows a label."""
        # An object may be named "unknown", so a status is set apart by more than its colour.
        caption = f"{_short(answer.label)} {answer.score:.2f}" if answer.label else f"({answer.status})"
        self._region(box, [_short(name), caption] if name else [caption], _STATUS[answer.status])

    def objects(self, objects: Iterable[DetectedObject]) -> None:
        """Draw each object's box, outline, centre and long axis."""
        for found in objects:
            colour = _PALETTE[zlib.crc32(found.label.encode()) % len(_PALETTE)] if found.label else _STATUS["unknown"]
            if found.outline:
                corners = np.array([self._point(*corner) for corner in found.outline], np.int32)
                cv2.polylines(self.pixels, [corners], True, colour, max(1, self._line // 2), cv2.LINE_AA)
            if found.angle is not None:
                reach, turn = 0.4 * max(found.box[2:]), math.radians(found.angle)
                (x, y), across, up = found.center, reach * math.cos(turn), reach * math.sin(turn)
                ends = self._point(x - across, y + up), self._point(x + across, y - up)
                cv2.line(self.pixels, *ends, colour, self._line, cv2.LINE_AA)
            self._dot(found.center, colour)
            number = "" if found.id is None else f"#{found.id} "
            left, top, _ = self._outline(found.box, colour)
            tag = _tag(f"{number}{_short(found.label or 'unknown')} {found.score:.2f}", self._text_size, colour)
            self._paste(tag, left, top - len(tag))

    def picks(self, picks: Picks) -> None:
        """Draw each pick's point, its fingers or cup, and its rank. A part with no pick gets its reason."""
        for one in picks.skipped:
            self._region(one.box, [_short(one.label), f"({one.reason.replace('_', ' ')})"], _STATUS["uncertain"])
        for rank, pick in reversed(list(enumerate(picks.picks, 1))):
            colour = _STATUS["match"] if rank == 1 else _PALETTE[0]
            contacts = [np.array([self._point(*corner) for corner in one], np.int32) for one in pick.contacts]
            cv2.polylines(self.pixels, contacts, True, _WHITE, 2 * self._line, cv2.LINE_AA)
            cv2.polylines(self.pixels, contacts, True, colour, self._line, cv2.LINE_AA)
            self._dot(pick.pixel, colour)
            tag = _tag(f"{rank}. {_short(pick.label)}", self._text_size, colour)
            left, top = self._point(pick.box.x, pick.box.y)
            self._paste(tag, left, min(top, *(int(one[:, 1].min()) for one in contacts)) - len(tag))

    def heat(self, anomalies: NDArray[np.floating[Any]], to_source: NDArray[np.floating[Any]]) -> None:
        """Tint by a map in [0, 1]: yellow towards the cut at 0.5, and red beyond. `to_source` is (2, 3)."""
        placed = cv2.warpAffine(anomalies, to_source * self._scale, self.pixels.shape[1::-1])
        warm = placed > _WARM_FROM
        heat = placed[warm][:, None]
        colour = np.clip([255, 640, 0] - heat * [0, 800, 0], 0, 255)
        share = np.minimum(1.6 * (heat - _WARM_FROM), 0.55)
        self.pixels[warm] = (1 - share) * self.pixels[warm] + share * colour

    def verdict(self, verdict: Verdict, box: Rectangle | None = None) -> None:
        """Draw a part's defects, and its verdict at its box or in the corner."""
        for defect in verdict.defects:
            self._outline(defect.box, _FAILED)
        colour = _STATUS["match"] if verdict.status == "pass" else _FAILED
        self._region(box, [f"{verdict.status} {verdict.anomaly:.2f}"], colour)

    def regions(self, regions: Mapping[str, Rectangle]) -> None:
        for name, box in regions.items():
            self._region(box, [_short(name)], _PALETTE[0])

    def note(self, text: str) -> None:
        """Write a line in the corner."""
        self._region(None, [text], _STATUS["unknown"])

    def _point(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self._scale), round(y * self._scale)

    def _dot(self, place: tuple[float, float], colour: Colour) -> None:
        cv2.circle(self.pixels, self._point(*place), 2 * self._line + 1, _WHITE, -1, cv2.LINE_AA)
        cv2.circle(self.pixels, self._point(*place), 2 * self._line, colour, -1, cv2.LINE_AA)

    def _region(self, box: Rectangle | None, lines: list[str], colour: Colour) -> None:
        """Write inside the box, since the slots of a rack touch, and a caption above would be read as a neighbour's."""
        left, top, width = self._outline(box, colour) if box else (0, 0, self.pixels.shape[1])
        for line in lines:
            tag = _tag(line, self._text_size, colour)
            if tag.shape[1] > width:
                tag = _tag(line, max(_SMALLEST_TEXT, self._text_size * width // tag.shape[1]), colour)
            self._paste(tag, left, top)
            top += len(tag)

    def _outline(self, box: Rectangle, colour: Colour) -> tuple[int, int, int]:
        """Draw a box, and give its left, top and width as drawn."""
        (left, top), (right, bottom) = self._point(box.x, box.y), self._point(box.x + box.width, box.y + box.height)
        cv2.rectangle(self.pixels, (left, top), (right - 1, bottom - 1), colour, self._line)
        return left, top, right - left

    def _paste(self, tag: Pixels, left: int, top: int) -> None:
        height, width = self.pixels.shape[:2]
        tag = tag[:height, :width]
        left, top = max(0, min(left, width - tag.shape[1])), max(0, min(top, height - len(tag)))
        self.pixels[top : top + len(tag), left : left + tag.shape[1]] = tag


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_CAPTION else f"{label[: _LONGEST_CAPTION - 3]}..."


def _tag(caption: str, size: int, colour: Colour) -> Pixels:
    """Set white text on a colour, each run of letters in the first font that has it."""
    with _FONT_LOCK:
        # A letter that no font has is spelt by its number, so that two labels never look the same.
        text = "".join(letter if _font_for(letter) else f"[U+{ord(letter):04X}]" for letter in caption)
        tag = np.empty((round(1.4 * size), (2 * len(text) + 1) * size, 3), np.uint8)
        tag[:] = colour
        x = size // 4
        for font, run in itertools.groupby(text, _font_for):
            assert font is not None
            (x, _), _ = cv2.putText(tag, "".join(run), (x, size), _WHITE, font, size, 500)
    return tag[:, : x + size // 4]


@lru_cache(maxsize=4096)
def _font_for(letter: str) -> cv2.FontFace | None:
    def drawn(text: str, font: cv2.FontFace) -> bytes:
        return cv2.putText(np.zeros((32, 48), np.uint8), text, (8, 24), (255,), font, 16)[1].tobytes()

    if unicodedata.category(letter) == "Cc":
        return None
    # OpenCV has no call to ask for a glyph. It draws a question mark in the place of one that it lacks.
    fonts = (font for font in _fonts() if letter == "?" or drawn(letter, font) != drawn("\U0010fffd", font))
    return next(fonts, None)


@cache
def _fonts() -> list[cv2.FontFace]:
    """Give OpenCV's own font (Latin, Cyrillic, Hebrew, Arabic), then GNU Unifont if it is installed."""
    fonts = [cv2.FontFace("sans")]
    for name in ("unifont.otf", "unifont_upper.otf"):
        try:
            fonts.append(cv2.FontFace(str(ImageFont.truetype(name).path)))
        except OSError:
            continue
    return fonts
