"""Trained versions, and the jobs that make them."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from robosight.schemas.answering.answers import Problem
from robosight.schemas.base import Reply, Strict
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.reports.report import Report
from robosight.schemas.trainings.training import StoredSettings


class VersionInfo(Reply):
    """One trained version. It never changes."""

    model: str
    version: int
    created_at: datetime
    active: bool
    stale: bool = Field(description="The examples have changed since it was trained.")
    held: bool = Field(False, description="It is newer than the active version, and did clearly worse.")
    labels: list[str]
    renamed: dict[str, str | None] = Field(
        {}, description="Today's name of each label that was renamed since. Null if its name went to another object."
    )
    settings: StoredSettings


class Trained(VersionInfo):
    """A version, with the report of its training."""

    report: Report
    comparison: Comparison | None = Field(None, description="With the version that was active when it was trained.")


class Versions(Reply):
    """A model's versions, newest first."""

    versions: list[VersionInfo]


class TrainOptions(Strict):
    """What is done around a training."""

    replace: bool = Field(False, description="Train even a model that was imported without its examples.")
    reset: bool = Field(False, description="Start from the default settings, and not from the active version's.")
    activate: bool | None = Field(None, description="By default, unless it is clearly worse on the check pictures.")


class Job(Reply):
    """One training."""

    id: str
    model: str
    state: Literal["queued", "running", "done", "failed", "cancelled"] = "queued"
    stage: str = Field("waiting", description="What it is doing now.")
    done: int = Field(0, description="Steps of this stage that are done.")
    total: int = Field(0, description="Steps in this stage.")
    version: int | None = Field(None, description="The version that it made, when it is done.")
    held: bool = Field(False, description="That version was not activated, because it is clearly worse.")
    error: Problem | None = Field(None, description="Why it failed.")

    @property
    def ended(self) -> bool:
        """Nothing more will happen to it."""
        return self.state not in ("queued", "running")


class Jobs(Reply):
    """The waiting, running and latest ended trainings, newest first."""

    jobs: list[Job]
