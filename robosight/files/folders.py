"""Which files of a folder count, and which label each has in a tree of label folders, on disk or in a ZIP."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath

from robosight.errors import BadInput

BACKGROUND_FOLDER = "_background"
"""Pictures in a folder of this name are distractors."""
NO_FOLDER = "It is not in a label's folder. Put each object's pictures in a folder named after it."

_LITTER = {"__macosx", "thumbs.db", "desktop.ini", "ehthumbs.db", "@eadir", "lost+found", "$recycle.bin"}
_VIDEO = re.compile(r"\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m2?ts|wmv|3gp)", re.IGNORECASE)
PICTURE_SUFFIX = re.compile(r"\.(?:jpe?g|jfif|mpo|png|bmp|tiff?|webp|gif|hei[cf]|hif|avif|p[bgnp]m)", re.IGNORECASE)


def is_picture(path: PurePath) -> bool:
    """Tell whether a file is named as a picture that can be read."""
    return bool(PICTURE_SUFFIX.fullmatch(path.suffix))


def is_video(path: PurePath) -> bool:
    """Tell whether a file is named as a video."""
    return bool(_VIDEO.fullmatch(path.suffix))


def is_litter(path: PurePath) -> bool:
    """Tell whether a relative path is hidden, or was left by a file manager."""
    return any((part.startswith((".", "~$")) and part != "..") or part.lower() in _LITTER for part in path.parts)


def files_in(folder: Path) -> list[Path]:
    """List the files below a folder, through links too, without hidden ones and what file managers leave."""

    def walk(here: Path, above: frozenset[Path]) -> Iterator[Path]:
        if (real := here.resolve()) not in above:
            for path in sorted(here.iterdir()):
                if not is_litter(PurePath(path.name)):
                    yield from walk(path, above | {real}) if path.is_dir() else [path]

    try:
        return list(walk(folder, frozenset()))
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.", code="unreadable_file") from None


def files_among(paths: Iterable[Path]) -> list[Path]:
    """List the files, with those of each folder in its place."""
    return [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]


def folder_labels(paths: Iterable[PurePath]) -> dict[PurePath, str | None]:
    """Give each relative path the name of its label folder, or None if it is in none.

    Folders that only wrap the label folders are looked through, as when a whole folder was zipped.
    """
    paths = list(paths)
    depth = 0
    while True:
        inside = [path for path in paths if len(path.parts) > depth + 1]
        direct = [path for path in inside if len(path.parts) == depth + 2 and is_picture(path)]
        deeper = [path for path in inside if len(path.parts) > depth + 2]
        branches = {path.parts[depth + 1] for path in deeper}
        if len({path.parts[depth] for path in inside}) != 1 or len(branches) < (2 if direct else 1):
            break
        depth += 1
    if deeper and len(deeper) == len(inside):
        outer, inner = deeper[0].parts[depth : depth + 2]
        raise BadInput(
            f'Every picture is two folders deep, so the label of {deeper[0]} could be "{outer}" or "{inner}". '
            "Give one folder that holds one folder for each label.",
            code="ambiguous_folders",
        )
    return {path: path.parts[depth] if len(path.parts) > depth + 1 else None for path in paths}
