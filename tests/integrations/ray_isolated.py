"""A Ray cluster of two nodes under load. test_ray.py runs this in a network namespace, where all ports are free."""

import secrets
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from robosight import Client
from robosight.errors import Forbidden, RobosightError, Unauthorized
from tests.integrations.isolation import is_isolated
from tests.models.geometry.cell import LENS
from tests.running import Service, environment, eventually, photo

assert is_isolated()

BIN = Path(sys.executable).parent
HEAD, OTHER = "127.0.0.2", "127.0.0.3"  # Ray would swap 127.0.0.1 for an outside address.
ADDRESS, URL = f"{HEAD}:6379", "http://127.0.0.1:8000"
ROBOTS, PAUSE_SECONDS = 4, 0.1


@contextmanager
def node(log, variables, address, *flags):
    command = [BIN / "ray", "start", "--block", "--disable-usage-stats", f"--node-ip-address={address}", *flags]
    command += ["--num-cpus=1", "--num-gpus=0", "--object-store-memory=100000000"]
    with log.open("w") as file, subprocess.Popen(command, env=variables, stdout=file, stderr=file) as process:
        try:
            eventually(lambda: "Ray runtime started" in log.read_text() or process.poll() is not None, 200)
            assert process.poll() is None, log.read_text()
            yield psutil.Process(process.pid)
        finally:  # Not `ray stop`, which ends every Ray process of the machine.
            with suppress(psutil.NoSuchProcess):
                for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def replicas(node):
    """Give those that have opened a data folder."""
    found = []
    for process in node.children(recursive=True):
        with suppress(psutil.Error):
            if any(file.path.endswith("robosight.sqlite3") for file in process.open_files()):
                found.append(process)
    return found


class Load:
    """Robots that ask all the time. Every other one does not retry, to show what the retry hides."""

    def __init__(self):
        self.answers, self.failures = [], []
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._ask, args=(3 * (n % 2),)) for n in range(ROBOTS)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        for thread in self._threads:
            thread.join()

    def more(self, count=100):
        wanted = len(self.answers) + count
        eventually(lambda: len(self.answers) >= wanted, 120)

    def _ask(self, retries):
        with Client(URL, key="robot", retries=retries) as client:
            while not self._done.wait(PAUSE_SECONDS):
                try:
                    self.answers.append((retries, client.classify(photo("mug", 9))))
                except RobosightError as error:
                    self.failures.append((retries, error.code))


@pytest.mark.timeout(800)
def test_a_killed_replica_and_a_new_version_cost_no_request(tmp_path):
    with ExitStack() as stack:
        teacher = stack.enter_context(Service(tmp_path / "teacher"))
        source = teacher.taught("default")
        scores = {1: source.classify(photo("mug", 9)).score}
        variables = environment(api_key="full", robot_key="robot", data=tmp_path / "nodes")
        variables |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ADDRESS": ADDRESS, "RAY_AUTH_TOKEN": secrets.token_hex()}
        variables["RAY_TMPDIR"] = stack.enter_context(tempfile.TemporaryDirectory())  # Socket paths must be short.
        head = stack.enter_context(node(tmp_path / "head.log", variables, HEAD, "--head", "--include-dashboard=false"))
        ports = ["--min-worker-port=20000", "--max-worker-port=20999", "--dashboard-agent-listen-port=0"]
        other = stack.enter_context(node(tmp_path / "other.log", variables, OTHER, f"--address={ADDRESS}", *ports))
        for arguments in (
            ["start", "--proxy-location", "HeadOnly", "--http-host", "127.0.0.1"],  # The nodes share their ports.
            ["run", "--non-blocking", "robosight.service.cluster:app", f"follow={teacher.url}"],
        ):
            done = subprocess.run(
                [BIN / "serve", *arguments], env=variables, capture_output=True, text=True, timeout=300
            )
            assert done.returncode == 0, done.stdout + done.stderr
        assert (len(replicas(head)), len(replicas(other))) == (1, 1)

        with Client(URL, key="full") as admin, pytest.raises(Forbidden, match="read-only"):
            admin.train()
        with Client(URL) as stranger, pytest.raises(Unauthorized):
            stranger.classify(photo("mug", 9))
        assert httpx.get(f"{URL}/readyz?model=default", trust_env=False).is_success

        source.cameras.calibration("bin").save_lens(LENS)
        with Client(URL, key="full") as admin:
            calls = admin.cameras.calibration("bin")
            eventually(lambda: all(calls.get() == source.cameras.calibration("bin").get() for _ in range(20)))
            with pytest.raises(Forbidden, match="service that teaches"):
                calls.forget("lens")

        def replace_the_replica_of(node):
            (victim,) = replicas(node)
            victim.kill()
            eventually(lambda: time.sleep(1) or set(replicas(node)) - {victim}, 200)
            load.more(200)

        began = time.monotonic()
        with Load() as load:
            load.more()
            replace_the_replica_of(other)
            source.teach("cone", *(photo("cone", seed) for seed in range(3)))
            source.train()
            scores[2] = source.classify(photo("mug", 9)).score
            eventually(lambda: {answer.version for _, answer in load.answers[-40:]} == {2})
            teacher.stop()  # The next replacement has only the dead replica's folder to go by.
            replace_the_replica_of(head)

    asked = Counter(retries for retries, _ in load.answers + load.failures)
    for retries, count in sorted(asked.items()):
        failed = [code for each, code in load.failures if each == retries]
        print(
            f"retries={retries}: {len(failed)} of {count} requests failed {failed}, in {time.monotonic() - began:.0f} s"
        )
    assert not [code for retries, code in load.failures if retries]
    assert {(answer.version, answer.score) for _, answer in load.answers} == set(scores.items())
    assert load.answers[-1][1].version == 2
