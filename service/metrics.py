"""What Prometheus is told. With several workers, each writes to a shared folder and the owner sums them."""

import os
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, multiprocess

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
        # `labels` takes a lock and checks its arguments each time.
        self.requests = cache(requests.labels)
        self.seconds = cache(seconds.labels)
        self.answers = cache(answers.labels)
        self.trainings = cache(trainings.labels)
