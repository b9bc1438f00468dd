"""One version with the thresholds of the moment: the end of the road, from a sample to an answer."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from robosight.camera.picture import Picture
from robosight.models.classifier import Pipeline
from robosight.models.dataset import Sample
from robosight.models.decision import Pair, decide, reason, thresholds_in_force
from robosight.models.features.extractor import Look
from robosight.models.reading import Reading
from robosight.schemas.answers import Answer, Ask, Explanation
from robosight.schemas.cameras import FrameInfo
from robosight.schemas.thresholds import Limits, Thresholds

_NEAREST = 5


class Begun(NamedTuple):
    """A question whose sample has been checked and decoded."""

    look: Look
    ask: Ask
    frame: FrameInfo | None
    started: float


@dataclass(frozen=True)
class Served:
    """Nothing in it changes, so every answer that it gives belongs wholly to one version."""

    name: str
    version: int
    pipeline: Pipeline
    thresholds: Thresholds
    """The user's."""
    stale: bool = False

    def classify(
        self, sample: Sample, ask: Ask, frame: FrameInfo | None = None, hidden: Picture | None = None
    ) -> Answer:
        """Say what a picture or vector shows. The pixels that are not black in `hidden` are not looked at."""
        return self.answers([self.begin(sample, ask, hidden, frame)])[0]

    def begin(self, sample: Sample, ask: Ask, hidden: Picture | None, frame: FrameInfo | None) -> Begun:
        """Do the part of `classify` that is one question's own. Whatever is wrong with it is raised here."""
        started = time.perf_counter()
        return Begun(self.pipeline.look(sample, ask.box, hidden), ask, frame, started)

    def answers(self, questions: Sequence[Begun]) -> list[Answer]:
        """Do the rest of `classify`, for several questions at once."""
        return list(map(self._answer, questions, self.pipeline.read_all([question.look for question in questions])))

    def _answer(self, question: Begun, reading: Reading) -> Answer:
        look, ask, frame, started = question
        labels = self.pipeline.labels
        best, score = reading.ranking[: ask.top].tolist(), reading.scores.item
        label = labels[best[0]]
        status, group = decide(reading, labels, self.pair(label, ask), self._group_of)
        fields = self.outcome(started, frame)
        fields.update(
            status=status,
            label=label if status == "match" else None,
            score=score(best[0]),
            candidates=[{"label": labels[index], "score": score(index)} for index in best],
            group=group,
        )
        if reading.peak:
            fields.update(offset=reading.peak.offset, psr=reading.peak.psr)
        if ask.explain:
            fields["explanation"] = self._explain(look, ask, reading, [labels[index] for index in best])
        return Answer(**fields)

    def pair(self, label: str, request: Limits) -> Pair:
        """Give a label's accept and reject: the request wins, then the user's, then calibration's."""
        return request.over(*thresholds_in_force(self.pipeline.thresholds, self.thresholds, label))

    def outcome(self, started: float, frame: FrameInfo | None) -> dict[str, Any]:
        """Give the fields that every reply from this version has. `started` is by `time.perf_counter`."""
        elapsed_ms = round((time.perf_counter() - started) * 1000, 3)
        return {
            "model": self.name,
            "version": self.version,
            "stale": self.stale,
            "elapsed_ms": elapsed_ms,
            "frame": frame and frame.model_copy(update={"age_ms": round(frame.age_ms + elapsed_ms, 1)}),
        }

    @cached_property
    def _group_of(self) -> Mapping[str, str]:
        return {label: group for group, labels in self.pipeline.settings.groups.items() for label in labels}

    def _explain(self, look: Look, ask: Ask, reading: Reading, names: list[str]) -> Explanation:
        pairs = {name: self.pair(name, ask) for name in names}
        return Explanation(
            reason=reason(reading, self.pipeline.labels, pairs[names[0]]),
            crop=reading.crop,
            thresholds={name: Limits(accept=accept, reject=reject) for name, (accept, reject) in pairs.items()},
            nearest=self.pipeline.nearest(look, _NEAREST),
        )
