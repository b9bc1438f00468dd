"""The names that data sets give their own folders: splits, and folders that only say what kind of file they hold."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

Split = Literal["train", "val", "test"]

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(["train", "training", "trainval", "teach"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "eval", "evaluation", "dev", "holdout"], "val"),
    **dict.fromkeys(["test", "tests", "testing"], "test"),
}
_PICTURE_WORDS = r"(?:jpe?g|png)?(?:images?|imgs?)|pictures|photos|pics|data(?:sets?)?|default"
_LABEL_WORDS = r"labels?|annotations?|anns?|annots?|xmls?|txts?|jsons?|yolo|voc|coco"
_FILLER = re.compile(rf"{_PICTURE_WORDS}|{_LABEL_WORDS}|obj|set|split|seg|dir|folder")
_OF_PICTURES = re.compile(rf"(?:(?:all|raw|jpe?g)[ _-]?)?(?:{_PICTURE_WORDS})|images[ _-]?\d+|obj|unlabell?ed|no_label")
_NUMBERED = re.compile(r"(?<!\d)\d{1,3}$")
_MASKS = re.compile(r"segmentation(class|object).*|.*visuali[sz]ations?|masks?|previews?|thumbnails|ground.?truth|gt")


@lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """Give the words of `train2017`, `trainSet` or `obj_train_data`, in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=train)(?=set|data)|(?<=test)(?=set|data)", " ", name)
    return tuple(re.findall(r"[^\W\d_]+", spaced.lower()))


@lru_cache(4096)
def split_of(name: str) -> Split | None:
    """Give the split that a name stands for, if it says nothing else: `test_images`, but not `test tube`."""
    rest = [word for word in words(name) if not _FILLER.fullmatch(word)]
    return _SPLITS.get(rest[0]) if len(rest) == 1 else None


def split_within(name: str) -> Split | None:
    """Give the split that a name such as `instances_val2017` mentions."""
    return next((_SPLITS[word] for word in reversed(words(name)) if word in _SPLITS), None)


def split_folders(names: Iterable[str]) -> dict[str, Split]:
    """Tell which of a tree's folders are splits. `fruit_train` is one if there is a `fruit_test` too.

    `test1` and `test2` are objects, where nothing is for training.
    """
    mentioned = {name: split for name in set(names) if (split := split_within(name))}
    rests = {name: tuple(word for word in words(name) if word not in _SPLITS) for name in mentioned}
    trained = {rests[name] for name, split in mentioned.items() if split == "train"}
    paired = trained & {rests[name] for name, split in mentioned.items() if split != "train"}
    return {
        name: split
        for name, split in mentioned.items()
        if rests[name] in paired or (split_of(name) and (trained or not _NUMBERED.search(name)))
    }


@lru_cache(4096)
def holds_pictures(name: str) -> bool:
    """Tell whether a folder's name says only that it holds pictures."""
    return bool(_OF_PICTURES.fullmatch(name.lower()))


@lru_cache(4096)
def holds_labels(name: str) -> bool:
    """Tell whether a folder's name says only that it holds label files."""
    return bool(words(name)) and all(re.fullmatch(_LABEL_WORDS, word) for word in words(name))


def holds_masks(name: str) -> bool:
    """Tell whether a folder is named as those in which tools keep masks and previews, under the pictures' names."""
    return bool(_MASKS.fullmatch(name.lower()))


def plain(name: str) -> str:
    """Spell a file's name as it compares across systems, which differ in case and in how they write accents."""
    return unicodedata.normalize("NFC", name).casefold()
