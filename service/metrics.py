"""What Prometheus is told. With several workers, each writes to a shared folder and the owner sums them."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, multiprocess

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import Detections
from robosight.schemas.answering.inspection import Inspection

_SCORES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 10, 60)


class Metrics:
    """No label of a user's is ever a label of a metric."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        own: CollectorRegistry | None = self.registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
            own = None
        requests = Counter("robosight_requests", "HTTP requests.", ["route", "code"], registry=own)
        seconds = Histogram("robosight_request_seconds", "Time to reply.", ["route"], buckets=_SECONDS, registry=own)
        answers = Counter("robosight_answers", "Answers of classify.", ["model", "status"], registry=own)
        trainings = Counter("robosight_trainings", "Trainings that ended.", ["state"], registry=own)
        scores = Histogram(
            "robosight_score", "Of answers and objects.", ["model", "task"], buckets=_SCORES, registry=own
        )
        searches = Counter("robosight_detections", "Answers of detect.", ["model", "found"], registry=own)
        second = Counter("robosight_second_looks", "Answers that took both networks.", ["model"], registry=own)
        inspections = Counter("robosight_inspections", "Answers of inspect.", ["model", "status"], registry=own)
        # `labels` takes a lock and checks its arguments each time.
        self.requests = cache(requests.labels)
        self.seconds = cache(seconds.labels)
        self._answers, self._scores, self._searches = (
            cache(answers.labels),
            cache(scores.labels),
            cache(searches.labels),
        )
        self._second_looks = cache(second.labels)
        self._inspections = cache(inspections.labels)
        self.trainings = cache(trainings.labels)

    def count_answer(self, answer: Answer) -> None:
        self._answers(answer.model, answer.status).inc()
        if answer.second_look:
            self._second_looks(answer.model).inc()
        self._scores(answer.model, "classify").observe(answer.score)

    def count_inspection(self, inspection: Inspection) -> None:
        self._inspections(inspection.model, inspection.status).inc()
        self._scores(inspection.model, "inspect").observe(inspection.anomaly)

    def count_detections(self, found: Detections) -> None:
        self._searches(found.model, "something" if found.objects else "nothing").inc()
        for one in found.objects:
            self._scores(found.model, "detect").observe(one.score)
