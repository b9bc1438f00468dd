"""Finding the picture that a label file means. Tools write paths of the machine that they ran on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from robosight.files.datasets.entries import Entry
from robosight.files.datasets.names import (
    holds_labels,
    holds_masks,
    holds_pictures,
    plain,
    split_of,
    split_within,
)
from robosight.files.folders import is_picture
from robosight.files.tree import File, Tree, common_folders

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")
"""Label Studio puts this before the name of each file that is uploaded to it."""


class _Index:
    """Pictures by name. Only those folders count that tell one part of a set from another: `cam1`, not `images`."""

    def __init__(self, pictures: Iterable[File]) -> None:
        self.by_stem: dict[str, list[File]] = defaultdict(list)
        self.by_place: dict[tuple[tuple[str, ...], str], list[File]] = defaultdict(list)
        self.folders: set[str] = set()
        for file in pictures:
            stem, place = plain(file.path.stem), _telling(file.path.parts[:-1])
            self.by_stem[stem].append(file)
            self.by_place[place, stem].append(file)
            self.folders.update(place)


class Pictures:
    """The pictures of a tree. `label_files` are those that say something of one."""

    def __init__(self, tree: Tree, label_files: Iterable[File]) -> None:
        self._tree = tree
        self._label_files = list(label_files)
        labelled = {file.path.parent for file in self._label_files}
        self._labelled = {name for folder in labelled for name in _telling(folder.parts)}
        pictures = [file for file in tree.files if is_picture(file.path)]
        self._wrapping = len(tree.root.parts) + len(common_folders(map(tree.folders, tree.files)))
        self.masks = {file for file in pictures if self._is_mask(file) and file.path.parent not in labelled}
        self.files = [file for file in pictures if file not in self.masks]
        self._index = _Index(self.files)
        self._around: dict[PurePosixPath, _Index] = {}

    @cached_property
    def namesakes(self) -> set[File]:
        """The other files that are named after a picture."""
        return {file for file in self._tree.files if _stem(file.path.stem) in self._index.by_stem}

    def find(self, source: File, entry: Entry) -> File | None:
        """Give an entry's picture. Raises ValueError if it may be either of two."""
        # People rename a picture and its labels together, and leave the name inside as it was.
        names = [source.path.stem] * entry.own_file + [entry.picture, unquote(entry.picture)]
        for name in names:
            if found := self.candidates(source, name, entry.split, own_file=entry.own_file):
                named = PureWindowsPath(entry.picture).name
                best, *others = [file for file in found if plain(file.path.name) == plain(named)] or found
                if others:
                    raise ValueError(f"it may mean {best.name} or {others[0].name}. Rename one of them")
                return best
        return None

    def candidates(self, source: File, name: str, split: str | None = None, *, own_file: bool = False) -> list[File]:
        """Give the pictures that fit a name in a file best."""
        wanted = PureWindowsPath(name)
        bare = _stem(wanted.name)
        hint = split or (None if own_file else split_within(source.path.stem))
        # `1.png.txt` goes with `1.png.jpg`, or else with `1.png`.
        stems = [plain(wanted.name)] * own_file + [bare, _UPLOAD_PREFIX.sub("", bare)]
        for index in self._indexes(source):
            for stem in dict.fromkeys(stems):
                if found := self._fitting(index, source, wanted, stem, hint):
                    return found
        return []

    def _fitting(self, index: _Index, source: File, wanted: PureWindowsPath, stem: str, hint: str | None) -> list[File]:
        here, written = _telling(source.path.parts[:-1]), _telling(wanted.parts[:-1])
        found = index.by_place.get((here + written, stem)) or [
            file for file in index.by_stem.get(stem, ()) if not self._contradicts(index, source, wanted, hint, file)
        ]

        def likeness(file: File) -> tuple[int, bool, bool, bool]:
            folders = _telling(file.path.parts[:-1])
            return (
                len({*here, *written, hint}.intersection(folders)),
                plain(file.path.name) == plain(wanted.name),
                file.path.parent == source.path.parent,
                holds_pictures(file.path.parent.name),
            )

        best = max(map(likeness, found), default=None) if len(found) > 1 else None
        return found if best is None else [file for file in found if likeness(file) == best]

    def _contradicts(self, index: _Index, source: File, wanted: PureWindowsPath, hint: str | None, file: File) -> bool:
        """Tell whether a picture of the right name belongs elsewhere, as `cam2/1.jpg` does for `cam1/1.txt`."""
        shared = len(common_folders([source.path.parts[:-1], file.path.parts[:-1]]))
        ours, theirs = source.path.parts[shared:-1], file.path.parts[shared:-1]
        place, written = set(_telling(file.path.parts[:-1])), set(_telling(wanted.parts[-2:-1]))
        only_ours = set(_telling(ours)) - place
        only_theirs = set(_telling(theirs)) - {*_telling(source.path.parts[:-1]), *_telling(wanted.parts[:-1]), hint}
        if (only_ours | written - place) & index.folders or only_theirs & self._labelled:
            return True
        parallel = any(map(holds_labels, ours)) and any(map(holds_pictures, theirs))
        relative = bool(written - place) and not wanted.root and ".." not in wanted.parts
        other_split = hint in index.folders - place and any(map(split_of, only_theirs))
        return bool(only_theirs) and ((parallel and bool(only_ours)) or relative or other_split)

    def _indexes(self, source: File) -> Iterator[_Index]:
        yield self._index
        if not self.files:  # The user gave the labels alone. They lie among the pictures, or in a folder beside them.
            above = [folder.parent for folder in source.path.parents[:2] if holds_labels(folder.name)]
            for folder in (source.path.parent, *above):
                if folder not in self._around:
                    found = self._tree.outside(folder, deep=True)
                    self._around[folder] = _Index(
                        file for file in found if is_picture(file.path) and not holds_masks(file.path.parent.name)
                    )
                yield self._around[folder]

    def _is_mask(self, file: File) -> bool:
        return any(map(holds_masks, file.path.parts[self._wrapping : -1]))


def _stem(name: str) -> str:
    """A name may come with its suffix or without, and may hold dots of its own."""
    path = PurePosixPath(name)
    return plain(path.stem if is_picture(path) else name)


def _telling(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(
        split_of(name) or plain(name)
        for name in folders
        if not (holds_pictures(name) or holds_labels(name) or name == "..")
    )
