"""Health, metrics, and the console's session."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from robosight.errors import Forbidden, RobosightError, Unavailable
from robosight.schemas.base import Name, Reply
from robosight.service.http.policy import FOR_ROBOTS, PUBLIC, Policy
from robosight.service.http.routing import TheOwner, TheWorker
from robosight.service.http.sessions import SESSION_SECONDS, Sessions
from robosight.version import __version__

probes = APIRouter(tags=["health"])
router = APIRouter(tags=["health"])


class Health(Reply):
    """The service is there."""

    status: str = "ok"
    version: str = __version__


class Session(Reply):
    """The caller has full access."""

    key_required: bool


@probes.get("/healthz")
@PUBLIC
async def alive() -> Health:
    """Tell that the process is alive. Needs no key."""
    return Health()


@probes.get("/readyz")
@PUBLIC
def ready(worker: TheWorker, model: Name | None = None) -> Health:
    """Tell that the store can be read and, if a model is named, that it can answer. Needs no key."""
    try:
        worker.store.database.format()
        if model:
            worker.dispatcher.models.get(model)
    except RobosightError as error:
        raise Unavailable(f"Not ready ({error.code}).", code="not_ready") from None
    return Health()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
@FOR_ROBOTS
def metrics(owner: TheOwner) -> Response:
    """Give the metrics of all workers, for Prometheus."""
    return Response(generate_latest(owner.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/session")
def get_session(owner: TheOwner) -> Session:
    """Tell whether the caller is let in, and whether that took a key."""
    return Session(key_required=owner.config.api_key is not None)


@router.post("/v1/session")
@Policy(on_follower=True)
def start_session(request: Request, response: Response, owner: TheOwner) -> Session:
    """Trade the API key for a cookie, which a page's pictures and streams can carry."""
    if owner.store.is_replica:
        raise Forbidden(
            "Replicas could not tell each other of a sign-out. Open the console of the service that teaches.",
            code="follower",
        )
    if "authorization" in request.headers:  # A cookie that bought another would outlive its sign-out.
        sessions: Sessions = request.state.sessions
        name, value = sessions.cookie_name(owner.store, request.headers.get("host", "")), sessions.begin(owner.store)
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(name, value, SESSION_SECONDS, httponly=True, samesite="strict", secure=secure)
    return get_session(owner)


@router.delete("/v1/session", status_code=204, response_class=Response)
@Policy(on_follower=True)
def end_session(request: Request, response: Response, owner: TheOwner) -> None:
    """Sign out. The cookie is refused from now on, and so is any copy of it."""
    sessions: Sessions = request.state.sessions
    sessions.end(owner.store, request.headers.get("cookie", ""))
    name = sessions.cookie_name(owner.store, request.headers.get("host", ""))
    response.delete_cookie(name, httponly=True, samesite="strict")
