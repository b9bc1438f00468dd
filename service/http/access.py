"""Who may do what: the three keys, the console's cookie, and the Host and Origin checks."""

import hmac
import ipaddress
import logging
import secrets
from functools import lru_cache
from typing import Literal

from pydantic import SecretStr
from starlette.types import Scope

from robosight.errors import Forbidden, Unauthorized
from robosight.service.config import Config
from robosight.service.http.policy import Policy
from robosight.service.http.sessions import Sessions
from robosight.service.store.database import storage_faults
from robosight.service.store.disk import write_durably

Role = Literal["admin", "fleet", "robot"]

_NEEDS_THE_FLEET_KEY = (
    "The robot key may not export or follow, since a version's file shows taught pictures. Set ROBOSIGHT_FLEET_KEY "
    "on the service that teaches and use that key: on a follower, as ROBOSIGHT_FOLLOW_KEY."
)

_log = logging.getLogger(__name__)


def is_loopback(host: str) -> bool:
    """Tell whether a host name or address can only mean this machine."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def with_key(config: Config) -> Config:
    """Give settings that have an API key wherever one is needed, making and storing one if none is set."""
    if config.api_key or (is_loopback(config.host) and not config.robot_key and not config.fleet_key):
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
        keys: dict[Role, SecretStr | None]
        keys = {"admin": config.api_key, "fleet": config.fleet_key, "robot": config.robot_key}
        self._keys = {role: key.get_secret_value().encode() for role, key in keys.items() if key}
        self.sessions = Sessions(self._keys.get("admin", b""))
        self._follow = config.follow

    def check(self, scope: Scope, policy: Policy) -> Role | None:
        """Give the caller's role, or None on a public route. Raise if the request may not go on."""
        method = scope.get("method", "GET")
        role = self._role(policy, scope, link=method == "GET" and scope["path"] in ("/", "/docs"))
        if self._follow and method not in ("GET", "HEAD") and not policy.on_follower:
            raise Forbidden(
                f"This service is a read-only follower. Make the change on {self._follow}.", code="follower"
            )
        return role

    def _role(self, policy: Policy, scope: Scope, link: bool) -> Role | None:
        headers = dict(scope["headers"])
        if "admin" not in self._keys:
            _check_host(headers.get(b"host", b"localhost"))
            _check_origin(headers, link)
            return "admin"
        if policy.caller == "anyone":
            return None
        cookies = "" if b"authorization" in headers else headers.get(b"cookie", b"").decode("latin-1")
        if cookies and self.sessions.among(scope["state"]["worker"].store, cookies):
            _check_origin(headers, link=False)
            return "admin"
        role = self._bearer(headers.get(b"authorization", b""))
        if role == "robot" and policy.caller == "fleet":
            raise Forbidden(_NEEDS_THE_FLEET_KEY, code="robot_key")
        if role != "admin" and policy.caller == "admin":
            raise Forbidden(f"The {role} key may only look. Use the API key for this.", code=f"{role}_key")
        return role

    def _bearer(self, authorization: bytes) -> Role:
        scheme, _, given = authorization.partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        for role, key in self._keys.items():
            if hmac.compare_digest(given, key):
                return role
        wrong = "The API key is wrong" if given else "This service needs its API key"
        raise Unauthorized(f'{wrong}. Send the header "Authorization: Bearer KEY".')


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
