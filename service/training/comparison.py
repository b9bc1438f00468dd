"""Running a model's check pictures through two versions."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import zip_longest
from sqlite3 import Connection, Row
from typing import NamedTuple, Self, cast

from robosight.camera.picture import Picture
from robosight.errors import BadInput, Conflict
from robosight.models.dataset import Example, Sample, Scene
from robosight.models.maths.boxes import HIT, as_array, iou
from robosight.models.predictor import Predictor
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.answering.answers import ClassifyOptions
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.answering.inspection import InspectOptions
from robosight.schemas.base import LabelledBox, Rectangle
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.reports.comparison import ChangedPicture, Comparison, LabelComparison
from robosight.schemas.reports.report import LabelReport, Report, share
from robosight.service.store import Store
from robosight.service.store.models.catalogue import find_model
from robosight.service.store.models.versions import find_version, load_version, predictor_of, renamed_labels
from robosight.service.training.gate import CONFUSED, RIGHT, UNNAMED, WRONG, Outcome, clearly_worse
from robosight.service.training.snapshot import Snapshot
from robosight.wording import some_of

_MOST_CHANGED = 500


@dataclass(frozen=True)
class Contender:
    """One of the two versions."""

    predictor: Predictor
    report: Report
    renamed: Mapping[str, str | None] = field(default_factory=dict)

    @classmethod
    def stored(cls, connection: Connection, model: Row, number: int, load: Callable[[str, str], TrainedModel]) -> Self:
        """`load` takes a version's file name and hash."""
        row = find_version(connection, model, number)
        predictor = predictor_of(model, row, load(row["file"], row["digest"]))
        return cls(predictor, Report.model_validate_json(row["report"]), renamed_labels(row))

    def name(self, label: str) -> str:
        """Give today's name for one of its labels. A new name is no new mistake."""
        return self.renamed.get(label, label) or f"{label} (deleted)"

    @cached_property
    def labels(self) -> set[str]:
        return {*map(self.name, self.predictor.model.classifier.labels)}

    def classify(self, sample: Sample, box: Rectangle | None, truth: str | None, wanted: bool) -> Outcome:
        """A picture that is `wanted` should be named, even if this version was not taught its object."""
        try:
            answer = self.predictor.classify(sample, ClassifyOptions(box=box, top=1))
            label, first = answer.label, self.name(answer.candidates[0].label)
        except BadInput:  # Its crop or its preset does not suit this picture, so a robot would get no name either.
            label = first = None
        if label is None:
            missed = UNNAMED if first == truth else CONFUSED
            return Outcome(None, missed if wanted or truth in self.labels else RIGHT)
        return Outcome(self.name(label), RIGHT if self.name(label) == truth else WRONG)

    def inspect(self, picture: Picture, box: Rectangle | None, good: bool) -> Outcome:
        """To pass a bad part is worse than to refuse a good one."""
        try:
            status = self.predictor.inspect(picture, InspectOptions(box=box)).status
        except (BadInput, Conflict):  # It cannot read this picture, or cannot inspect at all.
            status = "fail"
        return Outcome(status, RIGHT if (status == "pass") == good else UNNAMED if good else WRONG)

    def detect(self, picture: Picture) -> list[LabelledBox]:
        try:
            found = self.predictor.detect(picture, DetectOptions()).objects
        except (BadInput, Conflict):  # It cannot read this picture, or cannot detect at all.
            found = []
        return [LabelledBox.model_construct(label=self.name(one.label), box=one.box) for one in found if one.label]


class _Row(NamedTuple):
    image: Example | Scene
    truth: str | None
    box: Rectangle | None
    before: Outcome
    after: Outcome

    @property
    def rise(self) -> float:
        return self.after.cost - self.before.cost

    @property
    def change(self) -> float:
        """The rise, if a robot would notice it."""
        return self.rise if self.before.label != self.after.label else 0


def compare(before: Contender, after: Contender, snapshot: Snapshot, context: TrainingContext) -> Comparison:
    """Give each label's gains and losses on the check pictures or, with none, what was held out in training."""
    checks = [*snapshot.examples["check"], *snapshot.scenes["check"]]
    parts = []
    if before.predictor.model.inspector:  # A version that stops inspecting stops passing parts.
        good = [one for one in snapshot.examples["check"] if one.label in before.labels | after.labels]
        boxed = any(one.box for one in snapshot.examples["example"]) or snapshot.scenes["scene"]
        # Where good parts have no box, a bad one's marks its defect.
        bad = [one if boxed else replace(one, box=None) for one in snapshot.examples["bad-check"]]
        parts = [*((one, True) for one in good), *((one, False) for one in bad)]
    if not (checks or parts):
        return _from_reports(before, after)
    rows = [row for some in mapped(partial(_tried, before, after), checks, "check pictures", context) for row in some]
    rows += mapped(lambda part: _inspected(before, after, *part), parts, "check parts", context)
    by_label: dict[str | None, list[_Row]] = defaultdict(list)
    for row in rows:
        by_label[row.truth if row.truth in before.labels | after.labels else None].append(row)
    labels = [_label(label, own) for label, own in by_label.items()]
    labels.sort(key=lambda one: (not one.damaged, one.gains - one.losses, one.label or ""))
    changed = sorted((row for row in rows if row.change), key=lambda row: -row.rise)
    worse = any(one.damaged for one in labels) or clearly_worse([row.rise for row in rows])
    return Comparison(
        before=before.predictor.version,
        source="check pictures",
        worse=worse,
        reason=_reason(before.predictor.version, labels, worse),
        labels=labels,
        changed=[*map(_picture, changed[:_MOST_CHANGED])],
    )


def _tried(before: Contender, after: Contender, image: Example | Scene) -> list[_Row]:
    def classified(truth: str | None, box: Rectangle | None) -> _Row:
        outcomes = (one.classify(sample, box, truth, truth in after.labels) for one in (before, after))
        return _Row(image, truth, box, *outcomes)

    sample = image.load()
    if isinstance(image, Example):
        return [classified(image.label, image.box)]
    if not (before.predictor.model.detector or after.predictor.model.detector):
        return [classified(one.label, one.box) for one in image.objects]
    (first, extra_before), (second, extra_after) = (
        _matched(one.detect(cast("Picture", sample)), image.objects, one.labels | after.labels)
        for one in (before, after)
    )
    rows = [_Row(image, one.label, one.box, *pair) for one, *pair in zip(image.objects, first, second, strict=True)]
    # The rest of the scene is one more thing that must not be named, for each false detection in it.
    for pair in list(zip_longest(extra_before, extra_after)) or [(None, None)]:
        outcomes = (Outcome(one.label, WRONG) if one else Outcome(None, RIGHT) for one in pair)
        rows.append(_Row(image, None, next((one.box for one in pair[::-1] if one), None), *outcomes))
    return rows


def _inspected(before: Contender, after: Contender, image: Example, good: bool) -> _Row:
    picture = cast("Picture", image.load())
    return _Row(image, image.label, image.box, *(one.inspect(picture, image.box, good) for one in (before, after)))


def _matched(
    found: list[LabelledBox], objects: Sequence[LabelledBox], taught: set[str]
) -> tuple[list[Outcome], list[LabelledBox]]:
    """Give each true object the best detection that lies on it, and then the detections that are left."""
    outcomes = []
    for one in objects:
        fit = iou(as_array([one.box]), as_array(each.box for each in found))[0]
        if fit.max(initial=0) >= HIT:
            label = found.pop(int(fit.argmax())).label
            outcomes.append(Outcome(label, RIGHT if label == one.label else WRONG))
        else:
            outcomes.append(Outcome(None, UNNAMED if one.label in taught else RIGHT))
    return outcomes, found


def _label(label: str | None, rows: Sequence[_Row]) -> LabelComparison:
    return LabelComparison(
        label=label,
        pictures=len(rows),
        before=share([row.before.cost == RIGHT for row in rows]),
        after=share([row.after.cost == RIGHT for row in rows]),
        gains=sum(row.change < 0 for row in rows),
        losses=sum(row.change > 0 for row in rows),
        damaged=clearly_worse([row.rise for row in rows], one_label=True),
    )


def _picture(row: _Row) -> ChangedPicture:
    names = {"label": row.truth, "before": row.before.label, "after": row.after.label}
    return ChangedPicture(id=row.image.id, name=row.image.name, box=row.box, better=row.rise < 0, **names)


def _reason(version: int, labels: Sequence[LabelComparison], worse: bool) -> str:
    gains, losses, pictures = (sum(getattr(one, name) for one in labels) for name in ("gains", "losses", "pictures"))
    damaged = [f'"{one.label}"' if one.label else "what must not be named" for one in labels if one.damaged]
    where = f" Damaged: {some_of(damaged)}." if damaged else ""
    verdict = "Clearly worse" if worse else "Not clearly worse"
    return f"{verdict} than version {version}: of {pictures} checks, {losses} became worse and {gains} better.{where}"


def _from_reports(before: Contender, after: Contender) -> Comparison:
    first, second = ({one.name(label.label): label for label in one.report.labels} for one in (before, after))

    def named(label: LabelReport | None) -> float | None:
        return None if label is None or label.misses is None else 1 - label.misses

    labels = [
        LabelComparison(label=name, pictures=own.examples, before=named(first.get(name)), after=named(second.get(name)))
        for name, own in (first | second).items()
    ]
    return Comparison(
        before=before.predictor.version,
        source="held-out examples",
        worse=False,
        reason="There are no check pictures, so these are estimates from each version's own held-out examples.",
        labels=sorted(labels, key=lambda one: ((one.after or 0) - (one.before or 0), one.label or "")),
    )


def compare_stored(store: Store, networks: NetworkConfig, name: str, before: int, after: int) -> Comparison:
    """Compare two stored versions on the check pictures that the model has now."""

    def work(connection: Connection) -> Comparison:
        model = find_model(connection, name)
        load = partial(load_version, store.versions.folder, networks=networks)
        first, second = (Contender.stored(connection, model, number, load) for number in (before, after))
        return compare(first, second, Snapshot(connection, model), TrainingContext(networks))

    return store.versions.consistently(work)
