"""From what label files say to scenes and labelled pictures.

Whatever lies outside a scene's boxes is learnt as background. So a picture with an object that cannot be boxed is
left out whole.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field

from robosight.files.datasets.canvas import Canvas, Corners
from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.datasets.entries import UNREADABLE_FILE, Entry, cause_of
from robosight.files.datasets.label_files import LabelFiles
from robosight.files.datasets.matching import Pictures
from robosight.files.datasets.names import split_folders
from robosight.files.datasets.splits import Splits, held_out
from robosight.files.folders import BACKGROUND_FOLDER, is_picture
from robosight.files.tree import File, Tree
from robosight.schemas.base import LabelledBox
from robosight.schemas.models.datasets import ReadOptions
from robosight.wording import counted, some_of

_UNLABELLED = "It has no labels. If such pictures show none of the objects, say so with --empty-scenes."
_TURNED = (
    "carry an EXIF turn, and their labels do not tell whether the tool showed them upright. "
    "That was assumed, so their boxes need a look in the console"
)
_AGREEING_PIXELS = 2
"""Formats round differently, and Pascal VOC counts from 1."""

Said = list[tuple[File, Entry]]
"""Each label file that speaks of one picture, with what it says."""


class _LeftOut(Exception):
    """A sound picture cannot be taught."""


@dataclass
class _Reading:
    """One tree's label files, on their way into a data set."""

    dataset: Dataset
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def item(self, picture: File, said: Said) -> Item | None:
        """Give what a picture is, or None if its label files say nothing of that."""
        found = [(source, item) for source, entry in said if (item := self._item(picture, source, entry))]
        found = [(source, item) for source, item in found if item.boxes != []] or found
        for source, item in found[1:]:
            if not _agree(found[0][1], item):
                raise ValueError(
                    f"{found[0][0].name} and {source.name} give it different boxes or labels. "
                    "Keep the one that is right"
                )
        return found[0][1] if found else None

    def _item(self, picture: File, source: File, entry: Entry) -> Item | None:
        try:
            if entry.fault:
                raise ValueError(entry.fault)
            if entry.shapes:
                return Item(picture, boxes=self._boxes(picture, source, entry))
        except UNREADABLE_FILE as error:
            raise ValueError(f"Its labels in {source.name} cannot be used: {cause_of(error)}") from None
        if len(tags := set(entry.tags)) > 1:
            raise _LeftOut(f"It has several labels ({some_of(sorted(tags))}) and no boxes to tell them apart.")
        if tags:
            return Item(picture, None if entry.tags[0] == BACKGROUND_FOLDER else entry.tags[0])
        return Item(picture, boxes=[]) if entry.empty else None

    def _boxes(self, picture: File, source: File, entry: Entry) -> list[LabelledBox]:
        canvas = Canvas.of(picture, entry)
        placed = [(shape, canvas.place(shape, entry)) for shape in entry.shapes]
        objects = [(shape.label, corners) for shape, corners in placed if shape.kind == "object"]
        for shape, corners in placed:
            if shape.kind == "crowd":
                raise _LeftOut(f'An area of it is marked as a crowd ("{shape.label}"), which is no one object.')
            if shape.kind == "mark" and not any(_touches(corners, box) for _, box in objects):
                raise _LeftOut(f'"{shape.label}" is marked in it by points or a line, which give no box.')
        boxes = []
        for label, (left, top, right, bottom) in objects:
            box = [round(left), round(top), round(right - left), round(bottom - top)]
            if min(box[2:]) >= 1:
                boxes.append(LabelledBox.model_validate({"label": label, "box": box}))
            else:
                self.dataset.reject(source, f'A box of "{label}" at {box[0]},{box[1]} in {picture.name} has no size.')
        if not boxes:
            raise ValueError("none of its boxes has a size")
        for note, applies in (
            (_TURNED, canvas.is_in_doubt(entry)),
            (entry.note or "", entry.note),
            ("have points or lines on their objects, of which only the boxes are taught", len(objects) < len(placed)),
            ("have tags as well as boxes, of which only the boxes are taught", entry.tags),
        ):
            if applies:
                self.notes[note].append(picture.name)
        return list({(box.label, box.box): box for box in boxes}.values())


def read_annotated(tree: Tree, labels: LabelFiles, options: ReadOptions) -> Dataset | None:
    """Give the data set that label files describe, or None if they speak of none of the pictures."""
    dataset = Dataset(labels.formats)
    pictures = Pictures(tree, {source for source, _ in labels.entries})
    said = _by_picture(labels, pictures, dataset)
    if not said:
        return None
    reading, splits = _Reading(dataset), Splits(tree, pictures)
    split_of = {
        picture: splits.of(picture, [(source, entry.split) for source, entry in said.get(picture, ())])
        for picture in [*pictures.files, *said]
    }
    items: list[Item] = []
    unlabelled: list[File] = []
    for picture in split_of:
        try:
            if item := reading.item(picture, said.get(picture, [])):
                items.append(item)
            else:
                unlabelled.append(picture)
        except _LeftOut as reason:
            dataset.leave_out(picture, str(reason))
        except ValueError as error:
            dataset.reject(picture, f"{error}.")

    boxed = {box.label for item in items for box in item.boxes or ()}
    spoken_of = {picture.path.parent for picture in said}
    # A test set often comes with no labels at all, and a file that was not read may hold anyone's.
    may_be_empty = {None, *(split_of[item.file] for item in items if item.boxes)} if boxed and not labels.faults else ()
    for picture in unlabelled:
        if item := _by_folder(picture, tree.folders(picture), () if picture.path.parent in spoken_of else boxed):
            items.append(item)
        elif options.empty_scenes and split_of[picture] in may_be_empty:
            items.append(Item(picture, boxes=[]))
        else:
            dataset.leave_out(picture, _UNLABELLED if split_of[picture] in may_be_empty else "It has no labels.")
    for item in held_out([(item, split_of[item.file]) for item in items], split_of.values(), options, dataset):
        dataset.add(item)
    _account_for_the_rest(tree, labels, pictures, splits, dataset)
    if empty := [item.file.name for item in dataset.items if item.boxes == [] and not options.empty_scenes]:
        reading.notes["are taught as empty scenes, as their label files say"] = empty
    dataset.notes += [f"These pictures {note}: {some_of(names)}." for note, names in reading.notes.items()]
    return dataset


def _by_folder(picture: File, folders: tuple[str, ...], labels: Container[str]) -> Item | None:
    """Beside the scenes there may be distractors, and close-ups in folders that are named as their objects are."""
    if BACKGROUND_FOLDER in folders:
        return Item(picture)
    name = unicodedata.normalize("NFC", folders[-1]) if folders else ""
    return Item(picture, name) if name in labels and not split_folders([name]) else None


def _by_picture(labels: LabelFiles, pictures: Pictures, dataset: Dataset) -> dict[File, Said]:
    said: dict[File, Said] = defaultdict(list)
    missing: dict[File, list[str]] = defaultdict(list)
    for source, entry in labels.entries:
        try:
            picture = pictures.find(source, entry) or _embedded(source, entry)
        except ValueError as error:
            labels.faults.append((source, f"Its picture is in doubt: {error}."))
            continue
        if picture:
            said[picture].append((source, entry))
        elif entry.shapes or entry.tags or entry.fault:
            missing[source].append(entry.picture or source.path.stem)
    for source, names in missing.items():
        reason = f"{counted(len(names), 'picture')} that it names cannot be found: {some_of(names, 20)}."
        labels.missing.append((source, reason))
        dataset.leave_out(source, reason)
    return said


def _embedded(source: File, entry: Entry) -> File | None:
    return File(source.path, source.name, source.size, entry.embedded) if entry.embedded else None


def _account_for_the_rest(tree: Tree, labels: LabelFiles, pictures: Pictures, splits: Splits, dataset: Dataset) -> None:
    for file, reason in labels.faults:
        dataset.reject(file, reason)
    read = labels.read | splits.lists | {file for file, _ in labels.faults}
    for file in tree.files:
        if file in pictures.masks:
            dataset.leave_out(file, "It is a mask or a preview, by its folder's name.")
        elif file not in read and not is_picture(file.path) and "ImageSets" not in file.path.parts:
            dataset.leave_out(file, "It holds neither a picture nor labels.")


def _touches(a: Corners, b: Corners) -> bool:
    return a[0] <= b[2] and b[0] <= a[2] and a[1] <= b[3] and b[1] <= a[3]


def _agree(a: Item, b: Item) -> bool:
    if a.label != b.label or len(a.boxes or ()) != len(b.boxes or ()):
        return False
    return all(
        any(one.label == other.label and math.dist(one.box, other.box) <= 2 * _AGREEING_PIXELS for other in second)
        for first, second in ((a.boxes or (), b.boxes or ()), (b.boxes or (), a.boxes or ()))
        for one in first
    )
