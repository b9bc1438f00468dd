"""The routes put together, for the owner and for a worker."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from robosight.errors import RobosightError
from robosight.schemas.answering.answers import Problem
from robosight.service.http.middleware import Middleware
from robosight.service.http.routes import console, health, images, models, review, teach, thresholds, training, transfer
from robosight.service.http.routes.answering import classify, detect, inspect, pick, stream
from robosight.service.http.routes.cameras import calibration, calibration_sessions, drift, frames, table, watching
from robosight.service.problems import MEDIA_TYPE, problem_response
from robosight.service.processes.owner import Owner
from robosight.service.processes.worker import Worker
from robosight.version import __version__

ANSWERING = (classify.router, detect.router, inspect.router, pick.router, stream.router, health.probes)
"""Served by every worker."""
OWNED = (
    teach.router,
    training.router,
    images.router,
    models.router,
    thresholds.router,
    transfer.router,
    frames.router,
    table.router,
    calibration.router,
    calibration_sessions.router,
    watching.router,
    drift.router,
    review.router,
    health.router,
)
"""Served by the owner, to which a worker passes them on."""
_ROUTERS = (*ANSWERING, *OWNED, console.router)

_DESCRIPTION = (
    "Teach objects from a few pictures, train, then ask what a picture shows and where. "
    "An image is the raw body, the multipart field `image`, base64 in JSON, or `?camera=NAME`."
)
_PROBLEM = {"description": "A problem document (RFC 9457).", "model": Problem}


def owner_app(owner: Owner) -> ASGIApp:
    """Give the whole API."""
    app = FastAPIOffline(
        title="robosight",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        static_url="/docs/static",
        **_shared(owner),
    )
    for router in (*ANSWERING, *OWNED):
        app.include_router(router, responses={"4XX": _PROBLEM, "5XX": _PROBLEM})
    app.include_router(console.router)
    app.openapi = cache(partial(_completed, app.openapi))  # type: ignore[method-assign]
    return Middleware(app, _ROUTERS, owner.config, owner.metrics)


def worker_app(worker: Worker, everything_else: ASGIApp) -> ASGIApp:
    """Give the routes that every worker serves, with another application for the rest."""
    app = FastAPI(openapi_url=None, **_shared(worker))
    for router in ANSWERING:
        app.include_router(router)
    app.mount("", everything_else)
    return Middleware(app, _ROUTERS, worker.config, worker.metrics)


def _completed(openapi: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Add what FastAPI cannot see: the key, which is checked before it, and the media type of errors."""
    document = openapi()
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["servers"] = [{"url": "."}]  # Relative to the document, so that it holds under a proxy's prefix.
    document["security"] = [{"key": []}, {}]
    for operation in (operation for path in document["paths"].values() for operation in path.values()):
        for errors in ("4XX", "5XX"):
            content = operation["responses"][errors]["content"]
            operation["responses"][errors]["content"] = {MEDIA_TYPE: next(iter(content.values()))}
    return document


def _shared(worker: Worker) -> dict[str, Any]:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Worker]]:
        await worker.start()
        try:
            yield {"worker": worker}
        finally:
            await worker.stop()

    async def on_error(request: Request, error: Exception) -> Response:
        return problem_response(error)

    errors = (RobosightError, RequestValidationError, HTTPException, Exception)
    return {"lifespan": lifespan, "exception_handlers": dict.fromkeys(errors, on_error)}
