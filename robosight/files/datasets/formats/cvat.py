"""CVAT's own XML, for images and for video."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from robosight.files.datasets.entries import Entry, Shape, number, pairs
from robosight.files.datasets.names import split_within
from robosight.files.tree import File


def read(root: Element, file: File) -> list[Entry] | None:
    """Read a file that is an <annotations>."""
    return [*map(_image, root.findall("image")), *_frames(root)] if root.tag == "annotations" else None


def _image(image: Element) -> Entry:
    entry = Entry(image.get("name", ""), split=split_within(image.get("subset", "")))
    with entry.reading():
        width, height = (number(image.get(side, "0"), side) for side in ("width", "height"))
        entry.size = (width, height)
        for element in image:
            if element.tag == "tag":
                entry.tags.append(element.get("label", ""))
            else:
                entry.shapes.append(_shape(element, element.get("label", "")))
    return entry


def _frames(root: Element) -> Iterator[Entry]:
    """A track holds one object's shape in each frame, and the frames are exported as `frame_000012.PNG`."""
    if len({track.get("task_id") for track in root.findall("track")}) > 1:
        raise ValueError("it holds the tracks of several tasks. Export it as CVAT for images")
    frames: dict[int, Entry] = {}
    for track in root.findall("track"):
        for element in track:
            frame = round(number(element.get("frame"), "a frame's number"))
            entry = frames.setdefault(frame, Entry(f"frame_{frame:06}", split=split_within(track.get("subset", ""))))
            with entry.reading():
                width, height = (
                    number(root.findtext(f"meta//original_size/{side}") or "0", side) for side in ("width", "height")
                )
                entry.size = (width, height)
                if element.get("outside") != "1":
                    entry.shapes.append(_shape(element, track.get("label", "")))
    return iter(frames.values())


def _shape(element: Element, label: str) -> Shape:
    def values(*names: str) -> list[float]:
        return [number(element.get(name), name) for name in names]

    turn = number(element.get("rotation", "0"), "rotation")
    match element.tag:
        case "box":
            left, top, right, bottom = values("xtl", "ytl", "xbr", "ybr")
            return Shape.box(label, left, top, right - left, bottom - top, turn)
        case "mask":
            left, top, width, height = values("left", "top", "width", "height")
            return Shape.box(label, left, top, width, height)
        case "ellipse":
            x, y, rx, ry = values("cx", "cy", "rx", "ry")
            return Shape.ellipse(label, x, y, rx, ry, turn)
        case "cuboid":
            corners = (f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy")
            return Shape(label, pairs(values(*corners)))
        case "polygon" | "polyline" | "points" | "skeleton":
            texts = (text for part in element.iter() for text in re.findall(r"[^,;]+", part.get("points", "")))
            points = pairs(number(text, "a point") for text in texts)
            return Shape(label, points, "object" if element.tag == "polygon" else "mark")
    raise ValueError(f"<{element.tag}> is no shape that is known")
