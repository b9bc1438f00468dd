"""Drift: how each camera's recent frames stand against what was taught."""

from fastapi import APIRouter

from robosight.schemas.live.drift import Drifts
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routing import UNAMBIGUOUS, TheOwner, WhichModel
from robosight.service.inference.sampling import FrameSample

router = APIRouter(prefix="/v1/drift", tags=["watch"], dependencies=UNAMBIGUOUS)


@router.get("")
@FOR_ROBOTS
async def get_drift(owner: TheOwner, query: WhichModel) -> Drifts:
    """Give the recent statuses, brightness and sharpness of each camera that the model is asked about."""
    owner.store.models.row(query.model)
    return Drifts(cameras=owner.live.drift.states(query.model))


@router.post("", status_code=204, include_in_schema=False)
@Policy(on_follower=True)
async def sample_from_a_worker(owner: TheOwner, sample: FrameSample) -> None:
    owner.live.drift.add(sample)
