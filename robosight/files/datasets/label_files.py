"""Telling label files by their content, and reading them. One in a format that is not read is known for what it is."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from robosight.errors import RobosightError
from robosight.files.datasets.entries import UNREADABLE_FILE, Entry, cause_of
from robosight.files.datasets.formats import (
    coco,
    createml,
    cvat,
    edge_impulse,
    label_studio,
    labelme,
    native,
    table,
    voc,
    yolo,
)
from robosight.files.datasets.names import plain
from robosight.files.folders import PICTURE_SUFFIX, is_picture, is_video
from robosight.files.tree import File, Tree

Reader = Callable[[Any, File], Iterable[Entry] | None]
"""Gives the entries of a parsed file, or None if it is not in this format."""

_JSON: dict[str, Reader] = {
    "COCO": coco.read,
    "LabelMe": labelme.read,
    "Label Studio": label_studio.read,
    "Edge Impulse": edge_impulse.read,
    "CreateML": createml.read,
    "boxes.json": native.read,
}
_XML: dict[str, Reader] = {"Pascal VOC": voc.read, "CVAT": cvat.read}
_TABLE: dict[str, Reader] = {"CSV": table.read}
FORMATS = (*_XML, "YOLO", *_JSON, *_TABLE, "Teachable Machine")

_OTHER_TEXT = {".txt", ".jsonl", ".ndjson", ".manifest", ".yaml", ".yml", ".idl", ".lst", ".dat"}
_OTHER_BINARY = {".xlsx", ".xls", ".ods", ".mat", ".parquet", ".tfrecord", ".record", ".pkl", ".npy", ".npz"}
_LABEL_WORD = re.compile(
    r"(?<![a-z])(label|class|categor|b?box|bndbox|bounding|region|annotation|polygon|points|objects|shapes|choice|rect)",
    re.I,
)
_BOX_NUMBERS = re.compile(r"(?:-?\d{1,6}(?:\.\d{1,20})?[ \t,;]{1,3}){3}-?\d")
_PICTURE_END = re.compile(rf"{PICTURE_SUFFIX.pattern}\b", re.IGNORECASE)
_LOOKED_AT = 1 << 20
_UNKNOWN = f"It seems to hold labels, in a format that is not read. These are: {', '.join(FORMATS)}."


@dataclass
class LabelFiles:
    """What the files of a tree say, other than its pictures."""

    formats: list[str] = field(default_factory=list)
    entries: list[tuple[File, Entry]] = field(default_factory=list)
    read: set[File] = field(default_factory=set)
    faults: list[tuple[File, str]] = field(default_factory=list)
    """Label files that cannot be used."""
    missing: list[tuple[File, str]] = field(default_factory=list)
    """Those whose pictures are not there."""
    suspects: list[tuple[File, str]] = field(default_factory=list)
    """Files that may hold labels, or only notes."""

    def add(self, name: str, file: File, entries: Iterable[Entry]) -> None:
        """Take what one file says."""
        self.entries += [(file, entry) for entry in entries]
        self.read.add(file)
        if name not in self.formats:
            self.formats.append(name)


def read_label_files(tree: Tree) -> LabelFiles:
    """Read every file that may hold labels."""
    found = LabelFiles()
    others = [file for file in tree.files if not (is_picture(file.path) or is_video(file.path) or file.only_listed)]
    for file, entry in yolo.read(tree, others, found.read):
        found.add("YOLO", file, [entry])
    pictures = _PictureNames(tree)
    for file in others:
        if file not in found.read:
            _read(file, found, pictures)
    if any(entry.shapes for _, entry in found.entries):
        for _, entry in found.entries:
            entry.tags = [] if entry.tags_unless_boxes else entry.tags
    return found


class _PictureNames:
    def __init__(self, tree: Tree) -> None:
        paths = [file.path for file in tree.files if is_picture(file.path)]
        self._stems = {plain(path.stem) for path in paths}
        self._ends = {plain(path.name)[-5:] for path in paths} | {plain(path.name)[-6:] for path in paths}

    def has_namesake(self, file: File) -> bool:
        return plain(file.path.stem) in self._stems or plain(file.path.with_suffix("").stem) in self._stems

    def are_in(self, text: str) -> bool:
        ends = (plain(text[max(found.end() - 6, 0) : found.end()]) for found in _PICTURE_END.finditer(text))
        return any(end in self._ends or end[1:] in self._ends for end in ends) or (
            not self._ends and bool(_PICTURE_END.search(text))
        )


def _read(file: File, found: LabelFiles, pictures: _PictureNames) -> None:
    suffix = file.path.suffix.lower()
    if suffix in _OTHER_BINARY:
        found.suspects.append((file, _UNKNOWN))
    if suffix not in _PARSERS and suffix not in _OTHER_TEXT:
        return None
    parse, readers = _PARSERS.get(suffix, (lambda file: None, {}))
    try:
        content = parse(file)
    except UNREADABLE_FILE as error:
        text = _glance(file)
        if text is None or pictures.has_namesake(file) or pictures.are_in(text) or _LABEL_WORD.search(text):
            _fault(file, error, found, pictures)
        return None
    for name, read in readers.items():
        try:
            if (entries := read(content, file)) is not None:
                return found.add(name, file, list(entries))
        except UNREADABLE_FILE as error:
            return _fault(file, error, found, pictures)
    if not table.holds_answers(content):
        _judge_unknown(file, found, pictures)
    return None


def _fault(file: File, error: Exception, found: LabelFiles, pictures: _PictureNames) -> None:
    if pictures.has_namesake(file):
        found.entries.append((file, Entry("", own_file=True, fault=cause_of(error))))
        found.read.add(file)
    else:
        found.faults.append((file, f"It cannot be read: {cause_of(error)}."))


def _judge_unknown(file: File, found: LabelFiles, pictures: _PictureNames) -> None:
    text = _glance(file) or ""
    named, namesake = pictures.are_in(text), pictures.has_namesake(file)
    # Words would make a label file of any README.
    labelling = (_BOX_NUMBERS if file.path.suffix.lower() == ".txt" else _LABEL_WORD).search(text)
    if (named or namesake) and labelling and "<x:xmpmeta" not in text:
        found.faults.append((file, _UNKNOWN))
    elif named and not namesake:
        found.suspects.append((file, _UNKNOWN))


def _glance(file: File) -> str | None:
    """Give the letters at a file's start, whatever its encoding."""
    try:
        return file.read()[:_LOOKED_AT].replace(b"\0", b"").decode(errors="replace")
    except RobosightError:
        return None


def _json(file: File) -> Any:
    data = file.read()
    # darknet's and Roboflow's `.labels` are lists of class names.
    return json.loads(data) if file.path.suffix.lower() == ".json" or b"{" in data else None


_PARSERS: dict[str, tuple[Callable[[File], Any], dict[str, Reader]]] = {
    **dict.fromkeys([".json", ".labels"], (_json, _JSON)),
    ".xml": (lambda file: ElementTree.fromstring(file.read()), _XML),
    **dict.fromkeys([".csv", ".tsv"], (table.parse, _TABLE)),
}
