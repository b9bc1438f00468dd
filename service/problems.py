"""Every error becomes an RFC 9457 problem document here."""

import logging
from codecs import BOM_UTF8
from http import HTTPStatus
from typing import Any, TypeVar

from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from robosight.errors import BadInput, RobosightError
from robosight.schemas.answering.answers import Problem
from robosight.schemas.base import describe_faults

T = TypeVar("T")

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 408: {"Connection": "close"}, 503: {"Retry-After": "1"}}
_log = logging.getLogger(__name__)


def problem(error: BaseException) -> Problem:
    """Describe an error for the caller. One that nobody foresaw is logged, and its text is kept back."""
    if isinstance(error, RequestValidationError):
        error = BadInput(f"{describe_faults(error.errors())}.")
    elif isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        error = RobosightError.for_status(error.status_code, f"{error.detail}. See /docs.", code)
    if not isinstance(error, RobosightError):
        _log.error("Unexpected error", exc_info=error)
        error = RobosightError("The service failed unexpectedly. Its log has the cause.")
    detail = error.detail.encode(errors="replace").decode()
    title = HTTPStatus(error.status).phrase
    return Problem(title=title, status=error.status, code=error.code, detail=detail, **error.more)


def problem_response(error: BaseException) -> Response:
    """Give the reply for an error."""
    document = problem(error)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(document.status)
    return Response(document.model_dump_json(), document.status, headers, MEDIA_TYPE)


def bad_input(error: ValidationError) -> BadInput:
    """Give the error for something of the caller's that did not validate."""
    return BadInput(f"{describe_faults(error.errors())}.")


def validated(adapter: TypeAdapter[T], value: Any) -> T:
    """Check something of the caller's: JSON bytes, or what was parsed from them."""
    try:
        if isinstance(value, bytes):
            return adapter.validate_json(value.removeprefix(BOM_UTF8))
        return adapter.validate_python(value)
    except ValidationError as error:
        raise bad_input(error) from None
