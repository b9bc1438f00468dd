"""CSV with a header: a row for each box, as for TensorFlow, or for each picture, with a label or a column for each."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from robosight.files.datasets.entries import Entry, Shape, number, text_of
from robosight.files.datasets.names import split_of
from robosight.files.tree import File

_COLUMNS = {
    "picture": ("filename", "imagename", "imagepath", "filepath", "image", "file", "path", "img", "imageid", "id"),
    "label": ("labelname", "classname", "label", "class", "category", "choice", "labels", "name"),
    "split": ("split", "subset", "set"),
    "width": ("imagewidth", "width"),
    "height": ("imageheight", "height"),
}
"""The headings of each, the likeliest first, without case and punctuation."""
_CORNERS = (("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom"))
_EXTENT = ("bboxx", "bboxy", "bboxwidth", "bboxheight")
_GEOMETRY = re.compile(r"[xy]\d?|[xy]?(min|max|cent(er|re))[xy]?|c[xy]|.*(box|region|polygon|points|angle|rotation).*")
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Table:
    """The headings as they are written, and each row with its line's number."""

    headings: list[str]
    rows: list[tuple[int, list[str]]]

    @property
    def keys(self) -> list[str]:
        """The headings as they are looked up."""
        return [*map(_key, self.headings)]


def parse(file: File) -> Table | None:
    """Find the header, and with it the delimiter. None if no line is one."""
    text = text_of(file)
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip())
            for _, (_, cells) in zip(range(_TITLE_ROWS), rows, strict=False):
                if len(cells) > 1 and {*map(_key, cells)} & {*_COLUMNS["picture"], "status"}:
                    return Table(cells, [row for row in rows if row[1] != cells])
    except csv.Error as error:
        raise ValueError(str(error)) from None
    return None


def holds_answers(content: Any) -> bool:
    """Tell a file that `robosight classify --csv` or `detect --csv` wrote. Answers are no labels."""
    return isinstance(content, Table) and content.keys[-3:] == ["model", "version", "error"]


def read(table: Table | None, file: File) -> Iterator[Entry] | None:
    """Read a table that has a column of pictures, and one of labels or one for each label."""
    if table is None or holds_answers(table):
        return None
    keys = table.keys
    columns = {role: key for role, names in _COLUMNS.items() if (key := next(filter(keys.__contains__, names), None))}
    if "picture" not in columns:
        return None
    box = next((names for names in (*_CORNERS, _EXTENT) if set(names) <= set(keys)), ())
    if unknown := [key for key in keys if _GEOMETRY.fullmatch(key) and key not in box]:
        raise ValueError(f'the column "{unknown[0]}" is not understood. Give boxes as xmin, ymin, xmax and ymax')
    if twice := [key for key in (*columns.values(), *box) if keys.count(key) > 1]:
        raise ValueError(f'it has two columns "{twice[0]}"')
    if columns["picture"] == "id" and not box and _is_list(table, columns):
        return None
    if "label" in columns:
        return _labelled(table, columns, box)
    if box:
        raise ValueError('it has boxes, and no column "label" or "class"')
    return _one_hot(table, keys.index(columns["picture"]))


def _is_list(table: Table, columns: dict[str, str]) -> bool:
    """In a list of classes or parts, an `id` is no picture's, and each name comes once."""
    if "label" not in columns:
        return False
    at = table.keys.index(columns["label"])
    names = [tuple(cells[at : at + 1]) for _, cells in table.rows]
    return columns["label"] == "name" or len(set(names)) == len(names) > 1


def _labelled(table: Table, columns: dict[str, str], box: tuple[str, ...]) -> Iterator[Entry]:
    entries: dict[str, Entry] = {}
    keys = table.keys
    for line, cells in table.rows:
        row = dict(zip(keys, cells, strict=False))
        name, label = row.get(columns["picture"]), row.get(columns["label"], "")
        if not name:
            raise ValueError(f"line {line} names no picture")
        if label.startswith(("[{", '["', "['", '{"')):
            raise ValueError(f"line {line} has JSON for a label. From Label Studio, export JSON in place of CSV")
        entry = entries.setdefault(name, Entry(name, split=split_of(row.get(columns.get("split", ""), ""))))
        with entry.reading(f"line {line}: "):
            if any(cells[len(keys) :]):
                raise ValueError("it has more cells than the header. Put a label with a comma in quotes")
            if any(row.get(key) for key in box) or (box and label):
                _add_box(entry, label, row, columns, box)
            elif label:
                entry.tags.append(label)
    return iter(entries.values())


def _add_box(entry: Entry, label: str, row: dict[str, str], columns: dict[str, str], box: tuple[str, ...]) -> None:
    x, y, *rest = values = [number(row.get(key), key) for key in box]
    if "width" in columns and "height" in columns:
        width, height = (number(row.get(columns[side]) or "0", side) for side in ("width", "height"))
        # Some tables give the box's own width and height beside its corners.
        own = abs(width - (rest[0] - x)) <= 1 and abs(height - (rest[1] - y)) <= 1 and box != _EXTENT
        entry.size = None if own else (width, height)
    if max(values) <= 1 and any(value % 1 for value in values):
        entry.units = "shares"
    width, height = rest if box == _EXTENT else (rest[0] - x, rest[1] - y)
    entry.shapes.append(Shape.box(label, x, y, width, height))


def _one_hot(table: Table, picture: int) -> Iterator[Entry] | None:
    """Read Roboflow's `_classes.csv`, which has a 1 under each label that a picture has."""
    labels = [(at, name) for at, name in enumerate(table.headings) if at != picture and name]
    cells = [row[at] if at < len(row) else "" for _, row in table.rows for at, _ in labels]
    if (
        len(labels) < 2
        or not cells
        or not set(cells) <= {"0", "1"}
        or any(len(row) <= picture for _, row in table.rows)
    ):
        return None
    return (
        Entry(row[picture], tags=[name for at, name in labels if row[at] == "1" and name != "Unlabeled"])
        for _, row in table.rows
    )


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
