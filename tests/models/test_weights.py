"""The hub's real client, against a hub on loopback."""

import hashlib
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.running import environment

CONTENT = bytes(range(256)) * 40
DIGEST = hashlib.sha256(CONTENT).hexdigest()
REVISION = "a" * 40
FETCH = f"""
from robosight.errors import Unavailable
from robosight.models.features.weights import Published, fetch
try:
    print(*fetch([Published("maker/net", "{REVISION}", "{DIGEST}")]))
except Unavailable as error:
    print(error.code, error.detail)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(200)
        for header in (("X-Repo-Commit", REVISION), ("ETag", DIGEST), ("Content-Length", len(CONTENT))):
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.content = [], CONTENT
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def run(script, **variables):
    plain = {name: value for name, value in environment().items() if not name.startswith(("HF_", "ORT_", "XDG_"))}
    variables = plain | {name: str(value) for name, value in variables.items()}
    return subprocess.run([sys.executable, "-c", script], env=variables, capture_output=True, text=True, check=True)


def fetched(port, home):
    return run(FETCH, HF_ENDPOINT=f"http://127.0.0.1:{port}", HF_HOME=home, no_proxy="*")


def test_the_hub_is_asked_for_the_file_alone_and_only_when_it_is_missing_or_damaged(hub, tmp_path):
    file = tmp_path / fetched(hub.server_port, tmp_path).stdout.strip()
    assert set(hub.asked) == {f"/maker/net/resolve/{REVISION}/model.safetensors"}
    hub.asked.clear()
    assert fetched(hub.server_port, tmp_path).stdout.strip() == str(file)
    assert hub.asked == []
    file.write_bytes(CONTENT[:100])
    fetched(hub.server_port, tmp_path)
    assert file.read_bytes() == CONTENT


def test_a_download_of_other_bytes_is_refused(hub, tmp_path):
    hub.content = CONTENT[::-1]
    assert fetched(hub.server_port, tmp_path).stdout.startswith("wrong_weights")


def test_with_no_network_the_way_out_is_named_at_the_first_try(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = fetched(deaf.getsockname()[1], tmp_path)
    assert result.stdout.startswith("weights_missing")
    assert "robosight fetch" in result.stdout
    assert "Retrying" not in result.stderr


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_network(hub, tmp_path):
    (tmp_path / "file").touch()
    assert "HF_HOME" in fetched(hub.server_port, tmp_path / "file").stdout


def test_onnx_runtime_keeps_no_identifier_and_no_events_to_send(tmp_path):
    # The first line stops the run before anything could be sent.
    script = """
import os, sys, robosight.models; assert os.environ["ORT_DISABLE_TELEMETRY"] and "onnxruntime" not in sys.modules
import onnxruntime.datasets
onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"))
"""
    run(script, HOME=tmp_path)
    assert list(tmp_path.iterdir()) == []
