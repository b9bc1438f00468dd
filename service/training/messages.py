"""What the owner and the training process say to each other, one JSON document a line."""

from pathlib import Path

from robosight.schemas.answering.answers import Problem
from robosight.schemas.base import Reply
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.reports.report import Report
from robosight.schemas.trainings.training import TrainSettings
from robosight.service.store.models.versions import Basis


class TrainRequest(Reply):
    """Train this model, and write the version's file to `output`."""

    data: Path
    model: str
    settings: TrainSettings
    networks: NetworkConfig
    output: Path


class TrainProgress(Reply):
    """How far the training is."""

    stage: str
    done: int
    total: int


class TrainResult(Reply):
    """The file is written, from these examples."""

    basis: Basis
    report: Report
    comparison: Comparison | None


class TrainEvent(Reply):
    """One of three things."""

    progress: TrainProgress | None = None
    finished: TrainResult | None = None
    failed: Problem | None = None
