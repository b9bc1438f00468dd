"""Pascal VOC: one XML file for each picture. CVAT, roLabelImg and the first LabelMe each add a kind of shape."""

import math
from xml.etree.ElementTree import Element

from robosight.files.datasets.entries import Entry, Shape, number
from robosight.files.tree import File


def read(root: Element, file: File) -> list[Entry] | None:
    """Read a file that is an <annotation>."""
    if root.tag != "annotation":
        return None
    entry = Entry(root.findtext("filename", "").strip(), own_file=True)
    with entry.reading():
        width, height = (number(root.findtext(f"size/{side}") or "0", f"<{side}>") for side in ("width", "height"))
        entry.size = (width, height)
        entry.shapes = [_shape(item) for item in root.iter("object") if item.findtext("deleted", "").strip() != "1"]
    return [entry]


def _shape(element: Element) -> Shape:
    label = element.findtext("name", "")
    if (turned := element.find("robndbox")) is not None:
        x, y, width, height, angle = _numbers(turned, "cx", "cy", "w", "h", "angle")
        return Shape.box(label, x - width / 2, y - height / 2, width, height, math.degrees(angle))
    if (box := element.find("bndbox")) is None:
        points = [_numbers(point, "x", "y") for point in element.findall("polygon/pt")]
        if not points:
            raise ValueError("an <object> needs a <bndbox> with xmin, ymin, xmax and ymax")
        return Shape(label, tuple((x, y) for x, y in points))
    left, top, right, bottom = _numbers(box, "xmin", "ymin", "xmax", "ymax")
    if 0 < right <= 1 and 0 < bottom <= 1 and (right % 1 or bottom % 1):
        raise ValueError("a <bndbox> is in pixels, not in shares of the picture's size")
    turn = number(element.findtext("attributes/attribute[name='rotation']/value") or "0", "the rotation")
    if min(abs(right - left), abs(bottom - top)) == 0:  # A click, with no drag.
        return Shape(label, ((left, top),))
    # VOC counts pixels from 1, and includes the last one.
    left, right = sorted((left, right)) if left > right + 1 else (left, right)
    top, bottom = sorted((top, bottom)) if top > bottom + 1 else (top, bottom)
    left, top = (max(value - 1, 0) if value >= 0 else value for value in (left, top))
    return Shape.box(label, left, top, right - left, bottom - top, turn)


def _numbers(element: Element, *tags: str) -> list[float]:
    return [number(element.findtext(tag), f"<{tag}>") for tag in tags]
