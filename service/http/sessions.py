"""The console's sessions: signed cookies that stand for the API key, until they expire or are signed out of."""

import hashlib
import hmac
import logging
import secrets
import threading
import time

from starlette.requests import cookie_parser

from robosight.errors import StorageFault
from robosight.service.fleet.offer import source_of
from robosight.service.store import Store

SESSION_SECONDS = 7 * 24 * 3600

_COOKIE = "robosight_session_"
_ENDED = "ended sessions"
"""The document that lists them until they expire, for every worker and the next start."""

_log = logging.getLogger(__name__)


class Sessions:
    """Beginning one writes nothing, so the console opens on a full disk too."""

    def __init__(self, key: bytes) -> None:
        self._key = key
        self._ended_here: set[str] = set()
        self._ending = threading.Lock()

    def cookie_name(self, store: Store, host: str) -> str:
        """Give this service's own name for it. A browser has one set of cookies for all ports of a host."""
        return _COOKIE + hashlib.sha256(f"{source_of(store)} {host}".encode()).hexdigest()[:12]

    def begin(self, store: Store) -> str:
        """Give a cookie's value, which does not reveal the key."""
        return self._signed(store, f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(16)}")

    def among(self, store: Store, cookies: str) -> list[str]:
        """Give the sessions in a Cookie header that this service began, and that have not ended."""
        found = []
        for name, value in cookie_parser(cookies).items():
            session = value.rpartition(".")[0]
            if name.startswith(_COOKIE) and hmac.compare_digest(value.encode(), self._signed(store, session).encode()):
                found.append(session)
        ended = self._ended_here.union(store.documents.get(_ENDED) or ()) if found else set()
        return [session for session in found if session not in ended and not _expired(session)]

    def end(self, store: Store, cookies: str) -> None:
        """Refuse these cookies from now on, whoever has a copy."""
        if sessions := self.among(store, cookies):
            with self._ending:
                ended = self._ended_here.union(sessions, store.documents.get(_ENDED) or ())
                self._ended_here = {session for session in ended if not _expired(session)}
                try:
                    store.documents.put(_ENDED, sorted(self._ended_here))
                except StorageFault as error:
                    _log.warning("Only this process knows of a sign-out. Change the API key to be sure. %s", error)

    def _signed(self, store: Store, session: str) -> str:
        return f"{session}.{hmac.digest(self._key, f'session {source_of(store)} {session}'.encode(), 'sha256').hex()}"


def _expired(session: str) -> bool:
    return int(session.partition(".")[0]) <= time.time()
