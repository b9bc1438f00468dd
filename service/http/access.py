"""Who may do what: the two keys, the console's cookie, and the Host and Origin checks."""

import hmac
import ipaddress
import logging
import secrets
import time
from functools import lru_cache
from typing import Literal

from pydantic import SecretStr
from starlette.requests import cookie_parser
from starlette.types import Scope

from robosight.errors import Forbidden, Unauthorized
from robosight.service.config import Config
from robosight.service.http.policy import Policy
from robosight.service.store.database import storage_faults
from robosight.service.store.disk import write_durably

Role = Literal["admin", "robot"]

COOKIE = "robosight_session"
SESSION_SECONDS = 7 * 24 * 3600


_log = logging.getLogger(__name__)


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def with_key(config: Config) -> Config:
    """Give settings that have an API key wherever one is needed, making and storing one if none is set."""
    if config.api_key or (is_loopback(config.host) and not config.robot_key):
        return config
    path = config.data / "api-key"
    with storage_faults(path):
        if not path.exists() or not path.read_text().strip():
            write_durably(path, f"{secrets.token_urlsafe(32)}\n".encode(), 0o600)
        key = path.read_text().strip()
    _log.warning("Requests need an API key, and ROBOSIGHT_API_KEY is not set. Read it with: cat %s", path)
    return config.model_copy(update={"api_key": SecretStr(key)})


class Access:
    """Judges each request by its headers, before any route sees it."""

    def __init__(self, config: Config) -> None:
        self._key = config.api_key.get_secret_value().encode() if config.api_key else None
        self._robot_key = config.robot_key.get_secret_value().encode() if config.robot_key else None
        self._follow = config.follow

    def check(self, scope: Scope, policy: Policy) -> Role | None:
        """Give the caller's role, or None on a public route. Raise if the request may not go on."""
        method = scope.get("method", "GET")
        role = self._role(policy, dict(scope["headers"]), link=method == "GET" and scope["path"] in ("/", "/docs"))
        if self._follow and method not in ("GET", "HEAD") and not policy.on_follower:
            raise Forbidden(
                f"This service is a read-only follower. Make the change on {self._follow}.", code="follower"
            )
        return role

    def _role(self, policy: Policy, headers: dict[bytes, bytes], link: bool) -> Role | None:
        if self._key is None:
            _check_host(headers.get(b"host", b"localhost"))
            _check_origin(headers, link)
            return "admin"
        if policy.caller == "anyone":
            return None
        if b"authorization" not in headers and self._has_session(headers):
            _check_origin(headers, link=False)
            return "admin"
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        if hmac.compare_digest(given, self._key):
            return "admin"
        if self._robot_key is None or not hmac.compare_digest(given, self._robot_key):
            wrong = "The API key is wrong" if given else "This service needs its API key"
            raise Unauthorized(f'{wrong}. Send the header "Authorization: Bearer KEY".')
        if policy.caller != "robot":
            raise Forbidden("The robot key may only look. Use the API key for this.", code="robot_key")
        return "robot"

    def new_session(self) -> str:
        """Give a cookie value that stands for the API key for a while, and does not reveal it."""
        return self._signed(str(int(time.time()) + SESSION_SECONDS))

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.digest(self._key or b'', f'session {expiry}'.encode(), 'sha256').hex()}"

    def _has_session(self, headers: dict[bytes, bytes]) -> bool:
        cookie = cookie_parser(headers.get(b"cookie", b"").decode("latin-1")).get(COOKIE, "")
        expiry = cookie.partition(".")[0]
        return hmac.compare_digest(cookie.encode(), self._signed(expiry).encode()) and int(expiry) > time.time()


@lru_cache(64)
def _check_host(header: bytes) -> None:
    """Stop a page whose own name has been pointed at this machine (DNS rebinding)."""
    host = header.decode("latin-1")
    name, colon, port = host.rpartition(":")
    if not is_loopback(name if colon and port.isdigit() else host):
        raise Forbidden(
            "With no API key, the service answers only as localhost. Set ROBOSIGHT_API_KEY to use another name.",
            code="foreign_host",
        )


def _check_origin(headers: dict[bytes, bytes], link: bool) -> None:
    """Stop other pages. An <img> sends no Origin, but browsers tell of it in Sec-Fetch-Site."""
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
    if foreign or (not link and headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin")):
        raise Forbidden("Pages from other origins may not use this service.", code="foreign_origin")
