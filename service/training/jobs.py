"""Trainings, one at a time, in the order asked."""

import asyncio
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from robosight.errors import Conflict, NotFound, StorageFault, Unavailable
from robosight.models.serialization import from_bytes
from robosight.schemas.models.versions import Job, Trained, TrainOptions
from robosight.schemas.reports.report import Report
from robosight.schemas.trainings.training import TrainSettings
from robosight.service.config import Config
from robosight.service.metrics import Metrics
from robosight.service.problems import problem
from robosight.service.store import Store
from robosight.service.store.database import READ_ONLY
from robosight.service.store.models.versions import NewVersion
from robosight.service.training.messages import TrainRequest, TrainResult
from robosight.service.training.process import TrainerProcess
from robosight.service.training.settings import changed_settings
from robosight.service.training.unfinished import Unfinished

_REMEMBERED = 100
_MOST_WAITING = 100


@dataclass
class _Entry:
    job: Job
    task: "asyncio.Task[None] | None" = None
    """None for a job that an earlier run of the service left unfinished."""
    saving: bool = False
    """Past this point the version is being stored, and cancelling is too late."""
    outlived: bool = False
    """Its model has been deleted."""

    def update(self, **changes: Any) -> None:
        self.job = self.job.model_copy(update=changes)


class JobQueue:
    """Runs trainings in the child process, and stores what they make. What passes the gate is activated."""

    def __init__(self, config: Config, store: Store, metrics: Metrics) -> None:
        self._config, self._store, self._metrics = config, store, metrics
        self._trainer = TrainerProcess(config.training_nice)
        self._unfinished = Unfinished(store.folder / "training")
        self._entries = {job.id: _Entry(job) for job in self._unfinished.jobs()}
        self._stopping = False
        self._one_at_a_time = asyncio.Lock()

    async def expect(self) -> None:
        """Start the training process early, because teaching has begun."""
        await self._trainer.warm()

    def submit(self, model: str, body: Mapping[str, Any], options: TrainOptions) -> Job:
        """Queue a training, whose body changes the settings of the version that is active as it starts."""
        if self._store.models.row(model)["examples_missing"] and not options.replace:
            raise Conflict(
                f'"{model}" was imported without its examples, so training would forget its objects. '
                "Add replace=true (or --replace) if that is what you want.",
                code="examples_missing",
            )
        if self._store.read_only:
            raise StorageFault(f"{READ_ONLY} ({self._store.folder}).", code="read_only")
        self._settings(model, body, options)
        ended = [name for name, entry in self._entries.items() if entry.job.ended]
        if len(self._entries) - len(ended) >= _MOST_WAITING:
            raise Unavailable(f"{_MOST_WAITING} trainings are waiting already.", code="overloaded")
        self._forget_interrupted(model)
        for name in ended[:-_REMEMBERED]:
            self._unfinished.end(self._entries.pop(name).job)
        job = Job(id=uuid.uuid4().hex[:12], model=model)
        self._unfinished.begin(job)
        self._entries[job.id] = _Entry(job, asyncio.create_task(self._run(job.id, body, options)))
        return job

    def all(self) -> list[Job]:
        """List the jobs, newest first."""
        return [entry.job for entry in reversed(self._entries.values())]

    def current(self, model: str) -> Job | None:
        """Give a model's job that ends next, or else its latest."""
        jobs = [entry.job for entry in self._entries.values() if entry.job.model == model and not entry.outlived]
        return next((job for job in jobs if not job.ended), jobs[-1] if jobs else None)

    def forget(self, model: str) -> None:
        """Keep a deleted model's jobs from being taken for those of a new model of its name."""
        self._forget_interrupted(model)
        for entry in self._entries.values():
            entry.outlived |= entry.job.model == model

    def get(self, job: str) -> Job:
        """Give a job as it is now."""
        return self._entry(job).job

    async def result(self, job: str) -> Trained:
        """Wait for a job. It goes on if the caller goes away."""
        entry = self._entry(job)
        if entry.task:
            await asyncio.wait([entry.task])
        if error := entry.job.error:
            raise error.as_error()
        if entry.job.version is None:
            raise Conflict("The training was cancelled. The active version is unchanged.", code="cancelled")
        return self._store.versions.get(entry.job.model, entry.job.version)

    async def cancel(self, job: str) -> Job:
        """Stop a job, unless it has ended or is storing its version, and give it as it ended."""
        entry = self._entry(job)
        if entry.task is None:
            return entry.job
        if not entry.saving and not entry.task.cancelling():
            entry.task.cancel()
        await asyncio.wait([entry.task])
        if entry.task.cancelled():
            entry.update(state="cancelled")
            self._ended(entry.job)
        return entry.job

    async def cancel_all(self, model: str | None = None) -> None:
        """Stop the jobs of one model, or of all."""
        for job in self.all():
            if not job.ended and model in (None, job.model):
                await self.cancel(job.id)

    async def stop(self) -> None:
        """Stop every job, and the process."""
        self._stopping = True
        await self.cancel_all()
        await self._trainer.stop()

    def _entry(self, job: str) -> _Entry:
        if job not in self._entries:
            raise NotFound(
                "There is no such job. Those that have ended are forgotten at a restart.", code="no_such_job"
            )
        return self._entries[job]

    def _ended(self, job: Job) -> None:
        if not (self._stopping and job.state == "cancelled"):
            self._unfinished.end(job)

    def _forget_interrupted(self, model: str) -> None:
        for entry in self._entries.values():
            if entry.task is None and entry.job.model == model:
                self._unfinished.end(entry.job)

    def _settings(self, model: str, body: Mapping[str, Any], options: TrainOptions) -> TrainSettings:
        return changed_settings({} if options.reset else self._store.versions.next_settings(model), body)

    async def _run(self, job: str, body: Mapping[str, Any], options: TrainOptions) -> None:
        entry, config = self._entries[job], self._config
        output = self._store.scratch / job
        try:
            async with self._one_at_a_time:
                entry.update(state="running", stage="starting")
                request = TrainRequest(
                    data=config.data,
                    model=entry.job.model,
                    settings=self._settings(entry.job.model, body, options),
                    networks=config.networks,
                    output=output,
                )
                finished = await self._trainer.train(request, lambda progress: entry.update(**dict(progress)))
                entry.saving = True
                worse = finished.comparison is not None and finished.comparison.worse
                activate = not worse if options.activate is None else options.activate
                version = await asyncio.to_thread(self._keep, request, finished, activate)
            entry.update(state="done", stage="done", version=version, held=worse and options.activate is None)
        except asyncio.CancelledError:
            entry.update(state="cancelled")
            raise
        except Exception as error:
            entry.update(state="failed", error=problem(error))
        finally:
            self._ended(entry.job)
            self._metrics.trainings("held" if entry.job.held else entry.job.state).inc()
            with suppress(OSError):
                output.unlink()

    def _keep(self, request: TrainRequest, finished: TrainResult, activate: bool) -> int:
        data = request.output.read_bytes()
        # Loading it first proves that it can answer, and starts its network while the old version serves.
        model = from_bytes(data, request.networks)
        new = NewVersion(data, model, self._with_threshold_advice(request, finished.report), finished.comparison)
        return self._store.versions.add_trained(request.model, new, finished.basis, activate)

    def _with_threshold_advice(self, request: TrainRequest, report: Report) -> Report:
        model = self._store.models.row(request.model)
        user = self._store.thresholds.get(request.model).user
        if model["active"] is None or not user.model_dump(exclude_defaults=True):
            return report
        before = self._store.versions.get(request.model, model["active"]).settings
        if (before.method, before.features) == (request.settings.method, request.settings.features):
            return report
        advice = (
            f"Your own thresholds still apply, and were set for {before.method} on {before.features}. "
            "Check them, or send {} to PUT /v1/thresholds to use the calibrated ones."
        )
        return report.model_copy(update={"advice": [advice, *report.advice]})
