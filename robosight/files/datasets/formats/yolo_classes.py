"""The names of YOLO's classes, which are in a file of their own: a list, or Ultralytics' data.yaml."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import yaml

from robosight.files.datasets.entries import UNREADABLE_FILE, cause_of, number, text_of
from robosight.files.tree import File, Tree

_NAME_FILE = re.compile(r"(_?classes|labels)\.txt|.*\.(names|ya?ml)|(?!info\.|bounding_boxes\.).*\.labels", re.I)
_FOLDERS_ABOVE = 3


@dataclass
class Classes:
    """What the files above one folder of labels say."""

    names: dict[str, str] = field(default_factory=dict)
    """By the class's number."""
    keypoint_values: int | None = None
    """How many numbers follow the box on a line, in a pose set."""
    outlines: bool = False


def holds_names(file: File) -> bool:
    """Tell whether a file is named as those are that list the classes."""
    return bool(_NAME_FILE.fullmatch(file.path.name))


def settings_in(file: File) -> dict[str, Any]:
    """Read a data.yaml."""
    try:
        # The base loader keeps names such as `no` and `007` as text.
        content = yaml.load(file.read(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error
    return content if isinstance(content, dict) else {}


class ClassFiles:
    """Finds each folder's classes."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._by_folder: dict[PurePosixPath, list[File]] = defaultdict(list)
        for file in filter(holds_names, tree.files):
            self._by_folder[file.path.parent].append(file)
        self._read: dict[PurePosixPath, Classes | str] = {}
        self._found: dict[PurePosixPath, Classes | str] = {}

    def of(self, labels: File) -> Classes:
        """Give a label file's classes. Raises ValueError if it has none, or if two files disagree on them."""
        folder = labels.path.parent
        if folder not in self._found:
            try:
                self._found[folder] = self._merged(labels)
            except ValueError as error:
                self._found[folder] = str(error)
        if isinstance(found := self._found[folder], str):
            raise ValueError(found)
        return found

    def _merged(self, labels: File) -> Classes:
        merged, named_by = Classes(), dict[str, File]()
        for file, classes in self._above(labels):
            for index, name in classes.names.items():
                first = named_by.setdefault(index, file)
                if merged.names.setdefault(index, name).strip() != name.strip():
                    raise ValueError(
                        f'class {index} is "{merged.names[index]}" in {first.name}, and "{name}" in {file.name}. '
                        "Remove the file that is wrong"
                    )
            merged.keypoint_values = merged.keypoint_values or classes.keypoint_values
            merged.outlines |= classes.outlines
        if not merged.names:
            raise ValueError("its classes have no names. Put a classes.txt, with one name a line, beside it")
        return merged

    def _above(self, labels: File) -> list[tuple[File, Classes]]:
        """A file hides those of the same name further up. Outside the tree, only the nearest folder counts."""
        found: dict[str, tuple[File, Classes]] = {}
        for steps, folder in enumerate(labels.path.parents):
            files = self._by_folder.get(folder, [])
            if not files and not found and steps < _FOLDERS_ABOVE and self._tree.root.is_relative_to(folder):
                files = [*filter(holds_names, self._tree.outside(folder, deep=False))]
            for file in files:
                if file.path.name not in found and (classes := self._classes_in(file)).names:
                    found[file.path.name] = (file, classes)
        return list(found.values())

    def _classes_in(self, file: File) -> Classes:
        if file.path not in self._read:
            try:
                self._read[file.path] = _yaml(file) if file.path.suffix.lower() in (".yaml", ".yml") else _list(file)
            except UNREADABLE_FILE as error:
                self._read[file.path] = f"{file.name} cannot be read: {cause_of(error)}"
        if isinstance(read := self._read[file.path], str):
            raise ValueError(read)
        return read


def _list(file: File) -> Classes:
    names = text_of(file).rstrip().splitlines()
    if not all(name.strip() and not name.lstrip().startswith("# ") for name in names):
        raise ValueError("it has an empty line or a comment, which leaves the numbers of the classes in doubt")
    numbered = [re.fullmatch(rf"\s*{index}\s*[:,;\t]\s*(\S.*)", name) for index, name in enumerate(names)]
    names = [found[1] for found in numbered if found] if all(numbered) else names
    return Classes({str(index): name for index, name in enumerate(names)})


def _yaml(file: File) -> Classes:
    settings = settings_in(file)
    names = settings.get("names")
    names = {str(index): name for index, name in enumerate(names)} if isinstance(names, list) else names
    if not isinstance(names, dict):
        return Classes()
    if not all(isinstance(name, str) for name in names.values()):
        raise ValueError("each of its `names` must be text. Put one with a colon or brackets in quotes")
    if isinstance(count := settings.get("nc"), str) and count and number(count, "nc") != len(names):
        raise ValueError(f"it has {len(names)} names, and nc is {count}")
    classes = Classes(names, outlines=settings.get("task") in ("segment", "obb"))
    if (shape := settings.get("kpt_shape")) is not None:
        if not (isinstance(shape, list) and len(shape) == 2 and all(isinstance(value, str) for value in shape)):
            raise ValueError("kpt_shape is two numbers, such as [17, 3]")
        classes.keypoint_values = round(number(shape[0], "kpt_shape") * number(shape[1], "kpt_shape"))
    return classes
