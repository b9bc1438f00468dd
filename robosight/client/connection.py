"""The one place where the client speaks HTTP, and where replies become errors."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from robosight.errors import BadInput, RobosightError, Unavailable
from robosight.schemas.answering.answers import Problem

R = TypeVar("R", bound=BaseModel)

DEFAULT_URL = "http://127.0.0.1:8000"
_FIRST_PAUSE_SECONDS = 0.05
_parsed = lru_cache(64)(httpx.URL)


class Connection:
    """Sends requests to one service."""

    def __init__(
        self, url: str | None, key: str | None, timeout: float, retries: int, transport: httpx.BaseTransport | None
    ) -> None:
        url = url or os.environ.get("ROBOSIGHT_URL") or DEFAULT_URL
        self.url = url if "://" in url else f"http://{url}"
        self.key = (key or os.environ.get("ROBOSIGHT_API_KEY", "")).strip() or None
        self._retries = retries
        self._headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        try:
            self.http = httpx.Client(
                base_url=self.url,
                headers=self._headers,
                timeout=httpx.Timeout(timeout, connect=5),
                transport=transport,
                # A proxy in the environment is for the internet. Loading certificates takes 20 ms.
                trust_env=self.url.startswith("https:"),
                verify=self.url.startswith("https:"),
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise BadInput(f"The service's URL or key cannot be used: {type(error).__name__}.") from None
        self._base = str(self.http.base_url).rstrip("/")
        self._timeouts = self.http.timeout.as_dict()

    def call(
        self,
        reply: type[R],
        method: str,
        path: str,
        query: dict[str, Any] | None = None,
        *,
        if_match: str | None = None,
        **request: Any,
    ) -> R:
        """Send a request and read its JSON reply. Options of the query that are None are left out."""
        if if_match:
            request["headers"] = {"If-Match": if_match}
        return reply.model_validate_json(self.send(method, path, query, **request).content)

    def ask(self, reply: type[R], path: str, query: dict[str, Any], timeout: float | None = None, **body: Any) -> R:
        """Post a question. It changes nothing, so it may be asked again if the service was unavailable."""
        # `build_request` would cost a robot's loop a third of a millisecond, in merging and in needless headers.
        url = _parsed(f"{self._base}{path}?{_given(query)}")
        timeouts = self._timeouts if timeout is None else self._timeouts | {"read": timeout}
        request = httpx.Request("POST", url, headers=self._headers, extensions={"timeout": timeouts}, **body)
        for attempt in range(self._retries):
            try:
                return reply.model_validate_json(self._read(request).content)
            except Unavailable:
                time.sleep(_FIRST_PAUSE_SECONDS * 2**attempt)
        return reply.model_validate_json(self._read(request).content)

    def send(self, method: str, path: str, query: dict[str, Any] | None = None, **request: Any) -> httpx.Response:
        """Send a request and give its reply, read whole."""
        return self._read(self.http.build_request(method, path, params=_given(query), **request))

    def stream(
        self, method: str, path: str, query: dict[str, Any] | None = None, **request: Any
    ) -> AbstractContextManager[httpx.Response]:
        """Send a request and give its reply as it comes."""
        return self._exchange(self.http.build_request(method, path, params=_given(query), **request))

    def _read(self, request: httpx.Request) -> httpx.Response:
        with self._exchange(request) as response:
            response.read()
        return response

    @contextmanager
    def _exchange(self, request: httpx.Request) -> Iterator[httpx.Response]:
        try:
            with closing(self.http.send(request, stream=True)) as response:
                if not response.is_success:
                    raise self.error(response)
                yield response
        except httpx.TransportError as error:
            raise Unavailable(
                f"No answer from {self.url} ({str(error) or type(error).__name__}). "
                "Is `robosight serve` running there?",
                code="no_connection",
            ) from error

    def error(self, response: httpx.Response) -> RobosightError:
        """Give the error that a refusal stands for."""
        try:
            problem = Problem.model_validate_json(response.read())
        except ValidationError:  # A proxy spoke, or something else listens there.
            status = 503 if response.is_server_error else response.status_code
            detail = f"{self.url} answered {response.status_code}, and not as robosight does."
            return RobosightError.for_status(status, detail, "not_robosight")
        return problem.as_error()


def _given(query: dict[str, Any] | None) -> httpx.QueryParams:
    return httpx.QueryParams({name: value for name, value in (query or {}).items() if value is not None})
