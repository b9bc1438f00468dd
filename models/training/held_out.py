"""How a method answered rows that it had not been fitted to: what calibration and the report go by."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.scale import Scale
from robosight.models.synthetic.negatives import BLANKS, COUNT
from robosight.models.training.cross_validation import CrossValidation
from robosight.models.training.fitting import Learned

_CHUNK = 2048
_CLEAR_LEAD = 0.25
_NEARLY = 0.8
_FEW = 0.1
"""More suspects than this share are no slips of the hand: the labels really are alike."""


@dataclass(frozen=True)
class HeldOutPredictions:
    """The best label for each of some rows. Every field is (rows,)."""

    row: Indices
    """The example's place in its list."""
    truth: Indices
    best: Indices
    evidence: Floats
    """For the best label, before it is made a score."""
    lead: Floats
    """The best raw output less the second."""

    @classmethod
    def of(cls, outputs: Floats, truth: Indices, scale: Scale) -> "HeldOutPredictions":
        """Sum up (rows, labels) outputs. Rows of NaN, which no fit could judge, are left out."""
        row = np.flatnonzero(~np.isnan(outputs[:, 0]))
        best, (evidence, lead) = np.zeros(len(row), np.intp), np.ones((2, len(row)))
        for start in range(0, len(row), _CHUNK):
            part = np.s_[start : start + _CHUNK]
            known = outputs[row[part]]
            best[part], evidence[part] = known.argmax(axis=1), scale.evidence(known).max(axis=1)
            if known.shape[1] > 1:
                lead[part] = np.ptp(np.partition(known, -2, axis=1)[:, -2:], axis=1)
        return cls(row, truth[row], best, evidence, lead)

    def __getitem__(self, keep: NDArray[np.bool_]) -> "HeldOutPredictions":
        return HeldOutPredictions(*(getattr(self, field.name)[keep] for field in fields(self)))

    def standardised(self, scale: Scale) -> "HeldOutPredictions":
        """Give evidence as the logit of the score, and leads in margins, which mean the same for any scale."""
        evidence = (self.evidence - scale.middles[self.best]) / scale.spread
        return replace(self, evidence=evidence, lead=self.lead / scale.margin)

    def unless(self, other: "HeldOutPredictions") -> "HeldOutPredictions":
        """Give these predictions, but those of `other` for the rows that it has."""
        mine, theirs = np.isin(self.row, other.row), np.isin(other.row, self.row)
        columns = [getattr(self, field.name).copy() for field in fields(self)]
        for column, field in zip(columns, fields(self), strict=True):
            column[mine] = getattr(other, field.name)[theirs]
        return HeldOutPredictions(*columns)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def right(self) -> NDArray[np.bool_]:
        """Whether the best label is the true one."""
        return np.asarray(self.best == self.truth)


@dataclass(frozen=True)
class HeldOutResults:
    """All the trials of one training."""

    taught: HeldOutPredictions
    """Examples, each held out with its near-duplicates."""
    distractors: HeldOutPredictions
    """The user's distractors, held out likewise."""
    unseen: HeldOutPredictions
    """Examples, each judged by a fit that never saw its object."""
    stock: HeldOutPredictions
    blanks: HeldOutPredictions
    """Blank frames, and the empty places of a fixed camera, which follow the stock pictures."""
    labels: Indices
    """(examples,): their true labels."""
    site: HeldOutPredictions
    """The calibration pictures. Those of no taught object have DISTRACTOR as their truth."""
    site_unseen: HeldOutPredictions
    """Calibration pictures of taught objects, each judged by a fit that never saw its object."""
    outputs: Floats
    """(examples, labels): the held-out outputs in full."""
    site_objects: int
    """How many labels that are not taught the calibration pictures have."""

    @property
    def samples(self) -> dict[str, HeldOutPredictions]:
        """The fields that are predictions, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, HeldOutPredictions)}


@dataclass(frozen=True)
class CalibrationSet:
    """The calibration pictures, as rows."""

    x: Features
    y: Indices
    """DISTRACTOR for any that must not be named."""
    untaught_labels: int


def clearly_wrong(predictions: HeldOutPredictions, taught: HeldOutPredictions) -> NDArray[np.bool_]:
    """Say which rows are taken for another label as surely as held-out examples are for their own."""
    usual = taught.evidence[taught.right]
    typical = float(np.quantile(usual, 0.25)) if len(usual) else np.inf
    return np.asarray(
        ~predictions.right & (predictions.lead >= _CLEAR_LEAD) & (predictions.evidence >= _NEARLY * typical)
    )


@dataclass(frozen=True)
class HeldOutOutputs:
    """The raw outputs behind `HeldOutResults`. Each is (rows, labels), with NaN in a row that no fit could judge."""

    examples: Floats
    unseen: Floats
    """The examples, then the calibration pictures."""
    stock: Floats
    blanks: Floats
    site: Floats

    def blended(self, other: "HeldOutOutputs", weight: float) -> "HeldOutOutputs":
        """Give the weighted mean, in which these have `weight`."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return HeldOutOutputs(*(weight * mine + (1 - weight) * theirs for mine, theirs in pairs))

    def results(self, y: Indices, site: CalibrationSet, scale: Scale) -> HeldOutResults:
        """Sum them up, given the examples' true labels."""
        examples = HeldOutPredictions.of(self.examples, y, scale)
        unseen = HeldOutPredictions.of(self.unseen, np.concatenate([y, site.y]), scale)
        stock, blanks = (
            HeldOutPredictions.of(x, np.full(len(x), DISTRACTOR), scale) for x in (self.stock, self.blanks)
        )
        return HeldOutResults(
            taught=examples[examples.truth != DISTRACTOR],
            distractors=examples[examples.truth == DISTRACTOR],
            unseen=unseen[unseen.row < len(y)],
            stock=stock,
            blanks=blanks,
            labels=y,
            site=HeldOutPredictions.of(self.site, site.y, scale),
            outputs=self.examples,
            site_objects=site.untaught_labels,
            site_unseen=unseen[unseen.row >= len(y)],
        )


def run_trials(
    data: TrainingSet,
    learned: Learned,
    trials: CrossValidation,
    outputs: Floats,
    scale: Scale,
    queries: Features,
    stock: Features,
    site: CalibrationSet,
) -> HeldOutOutputs:
    """Add the other trials to the held-out `outputs`. `queries` has a row, like those of `data`, for each example."""

    def judged(x: Features) -> Floats:
        return learned.outputs(x) if len(x) else np.empty((0, data.labels))

    originals = np.flatnonzero(data.original)
    examples = originals[data.group[originals] >= 0]
    y = data.y[examples]
    taught = HeldOutPredictions.of(outputs[: len(y)], y, scale)
    taught = taught[taught.truth != DISTRACTOR]
    suspects = taught.row[clearly_wrong(taught, taught)]
    doubtful = np.isin(data.group, data.group[examples[suspects]] if len(suspects) <= _FEW * len(examples) + 1 else [])
    # As a distractor, a doubtful example is not asked about either.
    asked = np.concatenate([np.where(doubtful[examples], DISTRACTOR, y), site.y])
    of_stock = outputs[len(y) :] if learned.whitening else judged(stock)
    return HeldOutOutputs(
        examples=outputs[: len(y)],
        unseen=trials.unseen(np.concatenate([queries, site.x]), asked, scale.family, doubtful),
        stock=of_stock,
        blanks=np.concatenate([judged(stock[:BLANKS]), of_stock[COUNT:]]),
        site=judged(site.x),
    )
