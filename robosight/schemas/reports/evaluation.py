"""How a model did on pictures whose labels are known."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from robosight.schemas.base import Reply
from robosight.schemas.models.teaching import Rejected
from robosight.schemas.reports.report import Confusion, HeldOutScores, confusion_cells, share, thinned


class Trial(NamedTuple):
    """One answer. `truth` is None for something that was not taught."""

    truth: str | None
    best: str
    score: float
    named: bool


class LabelResult(Reply):
    """One taught label's pictures."""

    label: str
    pictures: int
    accuracy: float
    misses: float


class Evaluation(Reply):
    """Shares from 0 to 1. One is null if there was no picture to measure it on."""

    pictures: int = Field(description="Of taught objects.")
    untaught: int = Field(description="Pictures of anything else.")
    error: float | None = Field(description="A wrong first candidate, whatever the thresholds.")
    right_at_5: float | None = Field(description="Right, and above the score that 5% of untaught pictures pass.")
    named_right: float | None
    named_wrong: float | None
    untaught_named: float | None
    labels: list[LabelResult]
    confusion: list[Confusion]
    scores: HeldOutScores
    unusable: list[Rejected] = []

    @classmethod
    def of(cls, trials: Sequence[Trial], unusable: Iterable[Rejected] = ()) -> Self:
        """Sum the trials up."""
        known = [trial for trial in trials if trial.truth is not None]
        others = [trial for trial in trials if trial.truth is None]
        right = [trial for trial in known if trial.best == trial.truth]
        wrong = [trial for trial in known if trial.best != trial.truth]
        cut = np.quantile([trial.score for trial in others], 0.95) if others else None
        firsts, names = Counter(t.truth for t in right), Counter(t.truth for t in right if t.named)
        return cls(
            pictures=len(known),
            untaught=len(others),
            error=share([t.best != t.truth for t in known]),
            right_at_5=None if cut is None else share([t.best == t.truth and t.score > cut for t in known]),
            named_right=share([t.named and t.best == t.truth for t in known]),
            named_wrong=share([t.named and t.best != t.truth for t in known]),
            untaught_named=share([t.named for t in others]),
            labels=[
                LabelResult(label=label, pictures=n, accuracy=firsts[label] / n, misses=1 - names[label] / n)
                for label, n in sorted(Counter(str(t.truth) for t in known).items())
            ],
            confusion=confusion_cells((str(t.truth), t.best) for t in known),
            scores=HeldOutScores(
                right=thinned([t.score for t in right]),
                wrong=thinned([t.score for t in wrong]),
                untaught=thinned([t.score for t in others]),
            ),
            unusable=list(unusable),
        )
