"""Checks of a query that FastAPI leaves out. It takes the last of two values, and mends text that is not UTF-8."""

from fastapi import Depends, Request

from robosight.schemas.base import Reply, Strict
from robosight.service.http.routing import parse_query


async def _unambiguous(request: Request) -> None:
    parse_query(Reply, request)


async def _none(request: Request) -> None:
    parse_query(Strict, request)


UNAMBIGUOUS = [Depends(_unambiguous)]
NO_QUERY = [Depends(_none)]
"""`DELETE /v1/models/parts?label=mug` must not delete the model."""
