"""What was found in a folder or an archive: each picture's meaning, and each file that has none."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Self

from robosight.errors import BadInput, RobosightError
from robosight.files.archives import UNREADABLE
from robosight.files.tree import File
from robosight.schemas.base import LabelledBox, Rectangle, clean_label
from robosight.schemas.models.datasets import LabelCount, Planned, Preview, reasons
from robosight.schemas.models.teaching import Added, Kind, Rejected


@dataclass(frozen=True)
class Item:
    """A picture, with a label, or with a scene's boxes, or with neither: then it must not be named."""

    file: File
    label: str | None = None
    boxes: list[LabelledBox] | None = None
    check: bool = False
    calibration: bool = False
    box: Rectangle | None = None
    """Where the labelled object is."""
    bad: bool = False
    """It is a defective part, for inspection."""

    @property
    def labels(self) -> set[str]:
        """The objects that it shows."""
        return {box.label for box in self.boxes or ()} if self.label is None else {self.label}

    @property
    def kind(self) -> Kind:
        """What it is stored as."""
        if self.bad:
            return "bad-check" if self.check else "bad"
        if self.check or self.calibration:
            return "check" if self.check else "calibration"
        return "scene" if self.boxes is not None else "background" if self.label is None else "example"


@dataclass
class Dataset:
    """Every file that was given is among these, but for the label files that were read."""

    formats: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    faults: list[tuple[str, RobosightError]] = field(default_factory=list)
    left_out: list[Rejected] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __iadd__(self, other: "Dataset") -> Self:
        self.formats = list(dict.fromkeys(self.formats + other.formats))
        self.items += other.items
        self.faults += other.faults
        self.left_out += other.left_out
        self.notes += other.notes
        return self

    @property
    def rejected(self) -> list[Rejected]:
        """The faults, as a reply lists them."""
        return [Rejected(name=name, reason=error.detail) for name, error in self.faults]

    def add(self, item: Item) -> None:
        """Take a picture, unless its label is none that can be stored."""
        try:
            self.items.append(item if item.label is None else replace(item, label=_label(item.label)))
        except BadInput as error:
            self.faults.append((item.file.name, error))

    def reject(self, file: File, reason: str, code: str = "bad_labels") -> None:
        """Name a file that is faulty."""
        self.faults.append((file.name, BadInput(reason, code=code)))

    def leave_out(self, file: File, reason: str) -> None:
        """Name a sound file that teaches nothing."""
        self.left_out.append(Rejected(name=file.name, reason=reason))

    def in_order(self) -> list[Item]:
        """Give check pictures last, so that one which is also an example stays an example."""
        return sorted(self.items, key=lambda item: item.check)

    def unused(self) -> Added:
        """Give the part of an upload's reply that the reading decides."""
        return Added(rejected=self.rejected, left_out=self.left_out, notes=self.notes)

    def preview(self) -> Preview:
        """Count what would be taught."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for item in self.items:
            prefix = "check_" if item.check else ""
            if item.label is not None:
                counts[item.label][f"{prefix}images"] += 1
            for box in item.boxes or ():
                counts[box.label][f"{prefix}boxes"] += 1
        return Preview(
            formats=self.formats,
            images=Counter(item.kind for item in self.in_order()),
            labels=[LabelCount(label=label, **counts[label]) for label in sorted(counts)],
            rejected=self.rejected,
            left_out=self.left_out,
            notes=self.notes,
            files=[
                Planned(name=item.file.name, kind=item.kind, label=item.label, scene=item.boxes is not None)
                for item in self.in_order()
            ],
        )


def nothing_added(dataset: Dataset) -> RobosightError:
    """Give the error for an upload of which nothing could be used: the first fault's, naming every file."""
    faults, rejected = dataset.faults, dataset.rejected + dataset.left_out
    if not rejected:
        return BadInput("No image came: the body, the folder or the ZIP is empty.", code="empty_image")
    first = faults[0][1] if faults else BadInput("", code="no_label")
    return RobosightError.for_status(
        first.status, f"Nothing was added. {reasons(rejected)}", first.code, rejected=rejected
    )


def _label(text: str) -> str:
    if UNREADABLE in text:
        raise BadInput(
            "The ZIP does not say which alphabet its folder's name is in. "
            "Pack it with UTF-8 names, or teach the folder itself with `robosight teach`.",
            code="bad_zip",
        )
    try:
        return clean_label(text)
    except ValueError as error:
        raise BadInput(f"Its label cannot be used: {error}.") from None
