"""What a label file says of one picture, in any format, before the picture has been looked at."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from robosight.errors import RobosightError
from robosight.files.datasets.names import Split
from robosight.files.tree import File
from robosight.schemas.base import describe

Point = tuple[float, float]

UNREADABLE_FILE = (ValueError, OSError, SyntaxError, LookupError, RecursionError, OverflowError, RobosightError)
"""What parsers raise for a faulty file."""


class Record(BaseModel):
    """A part of another tool's JSON. Some tools write ids and labels as numbers, and some as text."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Shape:
    """Something that was drawn. An object's box is the upright one around its points."""

    label: str
    points: tuple[Point, ...]
    kind: Literal["object", "mark", "crowd"] = "object"
    """A mark is a point or a line, which does not tell an object's extent. A crowd is an area of many objects."""

    @classmethod
    def box(
        cls, label: str, x: float, y: float, width: float, height: float, turn: float = 0, about: Point | None = None
    ) -> Self:
        """Give a rectangle that is turned clockwise by `turn` degrees, by default about its centre."""
        cx, cy = about or (x + width / 2, y + height / 2)
        cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
        offsets = [(x + dx - cx, y + dy - cy) for dx in (0, width) for dy in (0, height)]
        return cls(label, tuple((cx + dx * cos - dy * sin, cy + dx * sin + dy * cos) for dx, dy in offsets))

    @classmethod
    def ellipse(cls, label: str, x: float, y: float, rx: float, ry: float, turn: float = 0) -> Self:
        """Give an ellipse about (x, y)."""
        cos, sin = math.cos(math.radians(turn)), math.sin(math.radians(turn))
        across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        return cls(label, ((x - across, y - down), (x + across, y + down)))


@dataclass
class Entry:
    """One picture's labels."""

    picture: str
    """Its name as the tool wrote it, which may be a path of another machine."""
    shapes: list[Shape] = field(default_factory=list)
    size: Point | None = None
    """Of the picture that the shapes were drawn on."""
    tags: list[str] = field(default_factory=list)
    """Labels of the whole picture."""
    tags_unless_boxes: bool = False
    """The tags mean nothing if there are boxes anywhere in the data set."""
    split: Split | None = None
    own_file: bool = False
    """The label file is this picture's alone, and so is probably named after it."""
    units: Literal["pixels", "shares", "upright pixels"] = "pixels"
    empty: bool = False
    """Having no shapes means that it shows no object, and not that nobody has drawn any yet."""
    embedded: Callable[[], bytes] | None = None
    """Gives the picture itself, where the label file holds it."""
    note: str | None = None
    fault: str | None = None

    @contextmanager
    def reading(self, place: str = "") -> Iterator[None]:
        """Keep a fault to this picture, so that it does not stop the others."""
        try:
            yield
        except UNREADABLE_FILE as error:
            self.fault = self.fault or f"{place}{cause_of(error)}"


def pairs(values: Iterable[float]) -> tuple[Point, ...]:
    """Give x, y, x, y, ... as points."""
    values = list(values)
    if len(values) % 2:
        raise ValueError("an outline has an odd number of coordinates")
    return tuple(zip(values[::2], values[1::2], strict=True))


def number(text: str | None, what: str) -> float:
    """Read a number, or say which one is missing or wrong."""
    try:
        value = float((text or "").replace("_", "?"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        hint = ". Write it with a decimal point" if "," in (text or "") else ""
        raise ValueError(f'{what} is "{text}", which is not a number{hint}' if text else f"{what} is missing")
    return value


def text_of(file: File) -> str:
    """Give a file's text."""
    text = file.read().decode("utf-8-sig")
    if "\0" in text:  # UTF-16 with no byte order mark
        raise UnicodeError
    return text


def cause_of(error: Exception) -> str:
    """Put a parser's complaint into a few words."""
    if isinstance(error, UnicodeError):
        return "it is not UTF-8 text. Save it as UTF-8"
    return " ".join((describe(error) if isinstance(error, ValidationError) else str(error)).split()).rstrip(".")
