import re
import stat
import time

import httpx
import pytest
from websockets.exceptions import ConnectionClosedError, InvalidStatus
from websockets.sync.client import connect

from robosight.service.config import Config
from robosight.service.http.access import with_key
from robosight.service.store.backup import back_up
from tests.running import Service, photo

KEY, ROBOT_KEY, FLEET_KEY = "the-full-key", "the-robot-key", "the-fleet-key"
PUBLIC = {"GET /healthz", "GET /readyz"}
ROBOT_MAY = {
    *(f"POST /v1/{name}" for name in ("classify", "classify/batch", "classify/stable", "detect", "inspect", "pick")),
    *(f"GET /v1/{name}" for name in ("models", "models/1", "labels", "thresholds", "drift")),
    *(f"GET /v1/{name}" for name in ("watch", "events", "watches", "watches/1", "cameras", "calibrations")),
    *(f"GET /v1/cameras/1{end}" for end in ("", "/snapshot", "/preview", "/regions", "/table")),
    *(f"GET /v1/cameras/1/{part}" for part in ("calibration", "lens", "hand-eye")),
    "GET /metrics",
}
FLEET_MAY = ROBOT_MAY | {"GET /v1/export", "GET /v1/follow", "POST /v1/follow"}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    keys = {"api_key": KEY, "robot_key": ROBOT_KEY, "fleet_key": FLEET_KEY}
    with Service(tmp_path_factory.mktemp("locked"), **keys, log_level="debug") as service:
        yield service
    assert "/v1/" in service.log
    assert not any(key in service.log for key in keys.values())


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def status(service, action, headers=None):
    method, path = action.split()
    with httpx.stream(method, service.url + path, headers=headers, trust_env=False, verify=False) as reply:
        return reply.status_code


def socket_status(service, headers):
    try:
        connect(f"ws{service.url[4:]}/v1/stream?model=absent", additional_headers=headers, proxy=None).close()
    except InvalidStatus as refusal:
        return refusal.response.status_code
    return 101


def test_every_route_needs_the_right_key(locked):
    paths = locked.http.get("/openapi.json").json()["paths"]
    actions = {
        f"{method.upper()} {re.sub('{.*?}', '1', path)}" for path, methods in paths.items() for method in methods
    }
    assert len(actions) > 40
    for action in actions - PUBLIC:
        assert status(locked, action) == status(locked, action, bearer("wrong")) == 401, action
        assert (status(locked, action, bearer(ROBOT_KEY)) != 403) == (action in ROBOT_MAY), action
        assert (status(locked, action, bearer(FLEET_KEY)) != 403) == (action in FLEET_MAY), action
        assert status(locked, action, bearer(KEY)) not in (401, 403, 500), action
    assert status(locked, "GET /v1/cameras/1/frame") == 401
    assert socket_status(locked, {}) == socket_status(locked, bearer("wrong")) == 401
    assert socket_status(locked, bearer(ROBOT_KEY)) not in (401, 403)


def test_health_the_docs_and_the_console_need_no_key(locked):
    assert [status(locked, action) for action in (*PUBLIC, "GET /", "GET /docs")] == [200] * 4


def test_a_robot_classifies(locked):
    query = {"model": locked.taught().model}
    reply = locked.http.post("/v1/classify", params=query, content=photo("mug", 0), headers=bearer(ROBOT_KEY))
    assert reply.json()["label"] == "mug"


def test_the_cookie_stands_for_the_key_on_the_services_own_pages_only(locked):
    header = httpx.post(f"{locked.url}/v1/session", headers=bearer(KEY), trust_env=False).headers["set-cookie"]
    assert "httponly" in header.lower()
    assert "samesite=strict" in header.lower()
    assert KEY not in header
    cookie = header.partition(";")[0]
    assert status(locked, "GET /v1/jobs", {"Cookie": cookie, "Origin": locked.url}) == 200
    assert status(locked, "GET /v1/jobs", {"Cookie": cookie, "Origin": "http://127.0.0.1:1"}) == 403
    assert status(locked, "GET /v1/jobs", {"Cookie": cookie.replace("=", "=9", 1)}) == 401


def sign_in(service):
    reply = httpx.post(f"{service.url}/v1/session", headers=bearer(KEY), trust_env=False)
    return {"Cookie": reply.headers["set-cookie"].partition(";")[0]}


def test_a_cookie_that_was_signed_out_of_is_refused_by_every_worker_and_after_a_restart(tmp_path):
    def statuses(cookie):
        actions = ("GET /v1/jobs", "POST /v1/classify")
        return {status(service, action, cookie) for action in actions * 8} | {socket_status(service, cookie)}

    with Service(tmp_path, api_key=KEY, workers=2) as service:
        mine, theirs = sign_in(service), sign_in(service)
        assert "set-cookie" not in httpx.post(f"{service.url}/v1/session", headers=mine, trust_env=False).headers
        back_up(service.data, tmp_path / "restored/data")
        assert status(service, "DELETE /v1/session", mine) == 204
        assert statuses(mine) == {401}
        assert 401 not in statuses(theirs)
        service.stop()
        service.settings["workers"] = 1
        service.start()
        assert statuses(mine) == {401}
        assert 401 not in statuses(theirs)
    with Service(tmp_path / "restored", api_key=KEY) as service:
        assert statuses(mine) == {401}


def test_signing_out_ends_the_streams_that_the_cookie_opened(locked):
    locked.taught("streamed", pictures=1, features="luminance", detect=False)
    cookie = sign_in(locked)
    with connect(f"ws{locked.url[4:]}/v1/stream?model=streamed", additional_headers=cookie, proxy=None) as socket:
        assert status(locked, "DELETE /v1/session", cookie) == 204

        def ask_on():
            for _ in range(100):
                socket.send(b"")
                socket.recv()
                time.sleep(0.1)

        with pytest.raises(ConnectionClosedError, match="session has ended"):
            ask_on()


def test_another_service_with_the_same_key_does_not_take_the_cookie(locked, tmp_path):
    with Service(tmp_path, api_key=KEY) as other:
        assert status(other, "GET /v1/jobs", sign_in(locked)) == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test:8000"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_with_no_key_other_pages_are_refused(service, headers):
    assert status(service, "GET /v1/models", headers) == status(service, "POST /v1/classify", headers) == 403
    if "Host" not in headers:
        assert socket_status(service, headers) == 403


def test_with_no_key_the_services_own_pages_and_links_to_them_work(service):
    for host in ("localhost:8000", "[::1]:8000", "127.0.0.1"):
        assert status(service, "GET /v1/models", {"Host": host, "Origin": f"http://{host}"}) == 200
    assert status(service, "GET /", {"Sec-Fetch-Site": "cross-site"}) == 200


def test_beyond_loopback_a_private_key_is_made_once(tmp_path):
    assert with_key(Config(data=tmp_path)).api_key is None
    assert with_key(Config(data=tmp_path, fleet_key=FLEET_KEY)).api_key
    key = with_key(Config(data=tmp_path, host="0.0.0.0")).api_key.get_secret_value()
    assert len(key) > 40
    assert (tmp_path / "api-key").read_text().strip() == key
    assert stat.S_IMODE((tmp_path / "api-key").stat().st_mode) == 0o600
    assert with_key(Config(data=tmp_path, host="0.0.0.0")).api_key.get_secret_value() == key
