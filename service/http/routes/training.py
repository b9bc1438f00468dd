"""Training, its jobs, and the versions that it makes."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, TypeAdapter

from robosight.schemas.models.versions import Job, Jobs, Trained, TrainOptions, Versions
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.trainings.training import StoredSettings
from robosight.service.http.routing import (
    LARGEST_ID,
    NO_QUERY,
    UNAMBIGUOUS,
    Id,
    IfMatch,
    TheOwner,
    WhichModel,
    json_response,
)
from robosight.service.inference.queries import ModelQuery
from robosight.service.problems import validated
from robosight.service.processes.owner import Owner
from robosight.service.training.comparison import compare_stored
from robosight.service.training.settings import changed_settings

router = APIRouter(prefix="/v1", tags=["train"], dependencies=UNAMBIGUOUS)

_OBJECT = TypeAdapter(dict[str, Any])
_EXAMPLES = {
    "last": {"summary": "The active version's settings", "value": {}},
    "sdfn": {"summary": "Correlation filters on luminance", "value": {"method": "sdfn"}},
    "paper": {"summary": "The pipeline of Maciel and Peters", "value": {"preset": "paper"}},
}
_BODY = {"schema": {"$ref": "#/components/schemas/TrainSettings"}, "examples": _EXAMPLES}


class TrainQuery(ModelQuery, TrainOptions):
    """The query of POST /v1/train."""

    wait: bool = Field(True, description="With false, answer 202 at once with a job to follow or cancel.")


class CompareQuery(ModelQuery):
    """The query of GET /v1/compare."""

    before: int = Field(ge=1, le=LARGEST_ID)
    after: int = Field(ge=1, le=LARGEST_ID)


@router.post(
    "/train",
    response_model=Trained,
    responses={202: {"model": Job}},
    openapi_extra={"requestBody": {"content": {"application/json": _BODY}}},
)
async def train(request: Request, owner: TheOwner, query: Annotated[TrainQuery, Query()]) -> Response:
    """Train, with the settings in the body changed. The version is activated unless it is clearly worse."""
    given = validated(_OBJECT, (await request.body()).strip() or b"{}")
    job = owner.jobs.submit(query.model, given, query)
    if query.wait:
        return json_response(await owner.jobs.result(job.id))
    response = json_response(job, 202)
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return response


@router.get("/settings")
def next_settings(owner: TheOwner, query: WhichModel) -> StoredSettings:
    """Give the settings that a training with an empty body would use."""
    return changed_settings(owner.store.versions.next_settings(query.model), {})


@router.get("/compare")
async def compare_versions(owner: TheOwner, query: Annotated[CompareQuery, Query()]) -> Comparison:
    """Run the check pictures through two versions, and give each label's gains and losses."""
    work = partial(compare_stored, owner.store, owner.config.networks, query.model, query.before, query.after)
    return await owner.uploads.run(work)


@router.get("/jobs", dependencies=NO_QUERY)
async def list_jobs(owner: TheOwner) -> Jobs:
    """List the waiting, running and latest ended trainings of all models."""
    return Jobs(jobs=owner.jobs.all())


@router.get("/jobs/{job}", dependencies=NO_QUERY)
async def get_job(owner: TheOwner, job: str) -> Job:
    """Tell how far a training is."""
    return owner.jobs.get(job)


@router.delete("/jobs/{job}", dependencies=NO_QUERY)
async def cancel_job(owner: TheOwner, job: str) -> Job:
    """Cancel a training. The active version goes on answering."""
    return await owner.jobs.cancel(job)


@router.get("/versions")
def list_versions(owner: TheOwner, query: WhichModel) -> Versions:
    """List a model's versions, newest first."""
    return Versions(versions=owner.store.versions.all(query.model))


@router.get("/versions/{version}")
def get_version(owner: TheOwner, query: WhichModel, version: Id) -> Trained:
    """Give a version with its report."""
    return owner.store.versions.get(query.model, version)


@router.delete("/versions/{version}", status_code=204, response_class=Response)
def drop_version(owner: TheOwner, query: WhichModel, version: Id, if_match: IfMatch = None) -> None:
    """Delete a version that is not active, such as one that was held back."""
    owner.store.versions.drop(query.model, version, if_match)


@router.post("/versions/{version}/activate")
def activate_version(owner: TheOwner, query: WhichModel, version: Id, if_match: IfMatch = None) -> Trained:
    """Make a version the one that answers."""
    return _activate(owner, query.model, version, if_match)


@router.post("/rollback")
def roll_back(owner: TheOwner, query: WhichModel, if_match: IfMatch = None) -> Trained:
    """Activate the version that was active before this one."""
    return _activate(owner, query.model, None, if_match)


def _activate(owner: Owner, model: str, version: int | None, if_match: str | None) -> Trained:
    versions = owner.store.versions
    return versions.get(model, versions.activate(model, version, owner.config.networks, if_match))
