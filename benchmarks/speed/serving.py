"""The service under load from wrk, against its peers and its limits."""

import asyncio
import io
import itertools
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image

from benchmarks import peers, workload
from benchmarks.load import (
    CLIENT_CORE,
    ON_BOTH_CORES,
    ON_SERVER_CORE,
    SERVER_CORE,
    Run,
    Wrk,
    alternate,
    pinned,
    say_ratio,
    say_row,
)
from benchmarks.speed.models import DEFAULTS, Models
from benchmarks.speed.overload import flood
from robosight.bundle import Bundle
from robosight.camera.decode import EncodedPicture
from robosight.camera.rendered import OBJECTS, scene
from robosight.files.archives import ArchiveLimits
from robosight.files.part import Part
from robosight.models.features.embedding import NetworkEmbedding
from robosight.models.features.specs import ALIASES, SPECS
from robosight.service.config import load_config
from tests.running import Service, environment, eventually

CONNECTIONS = 8
SIDE = SPECS[ALIASES["embedding"]].side


class Serving:
    """One service on one core, and the comparisons that are made with it."""

    def __init__(
        self, service: Service, models: Models, folder: Path, work: workload.Workload, rounds: int, seconds: int
    ) -> None:
        self.service, self.models, self.folder = service, models, folder
        self.work, self.rounds, self.seconds = work, rounds, seconds
        self.lesson = work.write(folder / "lesson")
        self.raw = Wrk(folder / "raw", work.questions)
        self.form = Wrk(folder / "form", work.questions, multipart=True)

    def model(self, name: str, service: Service | None = None) -> str:
        """Give the URL that classifies with a model."""
        service = service or self.service
        return f"{service.url}/v1/classify?model={self.models.client(name, service).model}"

    @cached_property
    def url(self) -> str:
        return self.model("embedding")

    def rate(self, url: str, wrk: Wrk | None = None) -> Callable[[], float]:
        return lambda: (wrk or self.raw)(url, CONNECTIONS, self.seconds).rate

    def loop(self, core: int, *askers: Callable[[bytes], object]) -> float:
        """Give how many questions a second some functions deal with, each in a thread of its own."""

        def count(ask: Callable[[bytes], object]) -> int:
            for done, data in enumerate(itertools.cycle(self.work.questions), 1):
                ask(data)
                if time.perf_counter() - started > self.seconds:
                    return done
            raise AssertionError

        with pinned(core), ThreadPoolExecutor(len(askers)) as pool:
            started = time.perf_counter()
            return sum(pool.map(count, askers)) / (time.perf_counter() - started)

    @contextmanager
    def peer_server(self, kind: str) -> Iterator[Callable[..., Run]]:
        """Give a function that loads the peer from so many connections. In between it is stopped, for it polls."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        url = f"http://127.0.0.1:{port}/predict"

        def answers() -> bool:
            with suppress(httpx.HTTPError):
                return httpx.post(url, files={"image": self.work.questions[0]}, trust_env=False).is_success
            return False

        command = [*ON_SERVER_CORE, sys.executable, "-m", "benchmarks.speed.peer_servers", kind, self.lesson, str(port)]
        server = subprocess.Popen(command, env=environment(), stdout=subprocess.DEVNULL, start_new_session=True)

        def load(connections: int) -> Run:
            os.killpg(server.pid, signal.SIGCONT)
            run = self.form(url, connections, self.seconds)
            answers()  # Once it has answered, nothing is left in its queue.
            os.killpg(server.pid, signal.SIGSTOP)
            return run

        try:
            eventually(answers, 180)
            load(1)
            yield load
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def peer(self) -> None:
        network, embedding = peers.network(SIDE), NetworkEmbedding(SPECS[ALIASES["embedding"]], load_config().networks)

        def limit(data: bytes) -> None:
            image = Image.open(io.BytesIO(data))
            image.draft("RGB", (SIDE, SIDE))
            network(np.asarray(image)[None, :SIDE, :SIDE].transpose(0, 3, 1, 2).astype(np.float32, order="C"))

        def features(data: bytes) -> None:
            embedding(EncodedPicture(data).rgb(embedding.size))

        with self.peer_server("peer") as load_peer:
            runs = alternate(
                self.rounds,
                {
                    "ours": self.rate(self.url),
                    "peer": lambda: load_peer(CONNECTIONS).rate,
                    "limit": partial(self.loop, SERVER_CORE, limit),
                    "features": partial(self.loop, SERVER_CORE, features),
                    "ours alone": partial(self.raw, self.url, 1, self.seconds),
                    "peer alone": partial(load_peer, 1),
                },
            )
        say_ratio("`embedding`, to the peer", runs["ours"], runs["peer"], "/s")
        say_ratio("`embedding`, to its limit", runs["ours"], runs["limit"], "/s")
        say_ratio("`embedding`, to its features alone", runs["ours"], runs["features"], "/s")
        for figure in ("median", "p99"):
            ours, theirs = ([getattr(run, f"{figure}_ms") for run in runs[f"{who} alone"]] for who in ("ours", "peer"))
            say_ratio(f"{figure} latency of one client, to the peer's", ours, theirs, "ms")
        self._say_memory("embedding")

    def auto(self) -> None:
        """Frames that the first look settles, those that take both, and the first kind beside the second."""
        url, client = self.model("auto"), self.service.client("auto")
        frames = self.work.questions
        doubted = [data for data in frames if client.classify(data).second_look]
        if not 0 < len(doubted) < len(frames):
            raise SystemExit("The first look settles all of these frames, or none. Name another --suite.")
        settled = Wrk(self.folder / "settled", [data for data in frames if data not in doubted])
        both = Wrk(self.folder / "both", doubted)
        taught = Wrk(self.folder / "taught", [files[0] for files in self.work.lesson.values()])

        with self.peer_server("peer") as peer, self.peer_server("large") as large:
            rates = {"settled": self.rate(url, settled), "both": self.rate(url, both), "taught": self.rate(url, taught)}
            rates |= {"peer": lambda: peer(CONNECTIONS).rate, "large": lambda: large(2).rate}
            runs = alternate(self.rounds, rates)
        say_ratio("`auto` with one look, to the peer", runs["settled"], runs["peer"], "/s")
        say_ratio("`auto` on the taught pictures themselves, to the peer", runs["taught"], runs["peer"], "/s")
        say_ratio("`auto` with both looks, to the large peer", runs["both"], runs["large"], "/s")
        self._beside("second looks", partial(settled, url), partial(both, url, 2))
        self._say_memory("auto")

    def beside(self) -> None:
        scenes = Wrk(self.folder / "scenes", [workload.jpeg(scene(OBJECTS, seed)[0]) for seed in (900, 901)])
        detect = self.model("objects-x1").replace("classify", "detect")
        self._beside("detections", partial(self.raw, self.url), partial(scenes, detect, 1))

    def _beside(self, what: str, quick: Callable[[int, int], Run], slow: Callable[[int], Run]) -> None:
        """Time one client's quick answers alone, and while another asks for slow ones without a pause."""

        def busy() -> tuple[Run, Run]:
            with ThreadPoolExecutor(1) as pool:
                other = pool.submit(slow, seconds)
                both = quick(1, seconds), other.result()
            time.sleep(1)  # The last of them is still being answered.
            return both

        seconds = 3 * self.seconds  # Long enough for several slow answers.
        slow(1)
        time.sleep(1)
        runs = alternate(self.rounds, {"idle": partial(quick, 1, self.seconds), "busy": busy})
        quick_runs, slow_runs = zip(*runs["busy"], strict=True)
        for figure in ("median", "p99"):
            ours, idle = ([getattr(run, f"{figure}_ms") for run in some] for some in (quick_runs, runs["idle"]))
            say_ratio(f"{figure} of a quick answer beside {what}, to idle", ours, idle, "ms")
        say_row(f"those {what} meanwhile", f"{np.mean([run.rate for run in slow_runs]):.2g} /s", "")

    def _say_memory(self, features: str) -> None:
        resident = psutil.Process(self.service.process.pid).memory_info().rss / 1e6
        print(f"| resident memory with `{features}` | {resident:.0f} MB | |")

    def luminance(self) -> None:
        def limit(data: bytes) -> None:
            image = Image.open(io.BytesIO(data))
            image.draft("L", (image.width // 2, image.height // 2))
            image.load()

        def alone(method: str) -> Callable[[], float]:
            file = self.models.file(method).read_bytes()
            bundle = Bundle(Part.of("model", file), ArchiveLimits(files=10_000, size=1 << 32))
            classifier = bundle.version(load_config().networks)[1].classifier

            def outputs(data: bytes) -> None:
                classifier.recognizer.outputs(classifier.features.extract(EncodedPicture(data))[None])

            return partial(self.loop, SERVER_CORE, outputs)

        ours = {method: self.rate(self.model(method)) for method in ("rbfn", "sdfn")}
        with self.peer_server("plain") as load_peer:
            others = {"plain": lambda: load_peer(CONNECTIONS).rate, "limit": partial(self.loop, SERVER_CORE, limit)}
            runs = alternate(self.rounds, ours | others | {f"{method} alone": alone(method) for method in ours})
        for method in ours:
            say_ratio(f"luminance {method.upper()}, to the plain peer", runs[method], runs["plain"], "/s")
            say_ratio(f"luminance {method.upper()}, to its limit", runs[method], runs["limit"], "/s")
            say_ratio(f"luminance {method.upper()}, to its network alone", runs[method], runs[f"{method} alone"], "/s")

    def interfaces(self) -> None:
        clients = [self.models.client("embedding", self.service) for _ in range(CONNECTIONS)]
        with ExitStack() as stack:
            streams = [stack.enter_context(client.stream()) for client in clients]
            ways = {
                "multipart": self.rate(self.url, self.form),
                "WebSocket": partial(self.loop, CLIENT_CORE, *(stream.ask for stream in streams)),
                "Python client": partial(self.loop, CLIENT_CORE, *(client.classify for client in clients)),
            }
            alone = {
                "WebSocket, one client": partial(self.loop, CLIENT_CORE, streams[0].ask),
                "Python client, one client": partial(self.loop, CLIENT_CORE, clients[0].classify),
            }
            raw = {"raw": self.rate(self.url), "raw alone": lambda: self.raw(self.url, 1, self.seconds).rate}
            runs = alternate(self.rounds, raw | ways | alone)
        for way in ways | alone:
            say_ratio(f"{way}, to the raw body", runs[way], runs["raw" if way in ways else "raw alone"], "/s")

    def workers(self) -> None:
        with Service(self.folder / "two", "--workers", "2", prefix=ON_BOTH_CORES, **DEFAULTS) as two:
            runs = alternate(
                self.rounds,
                {"two": self.rate(self.model("embedding", two)), "one": self.rate(self.url)},
            )
        say_ratio("two workers on two cores, to one", runs["two"], runs["one"], "/s")

    def training(self) -> None:
        self.work.teach(trainee := self.service.client("trainee"))
        sizes = itertools.count(192, 8)

        def during_training() -> float:
            # Another input size each time, so that every feature is computed anew.
            job = self.service.http.post("/v1/train?model=trainee&wait=false", json={"input_size": next(sizes)})
            follow = partial(self.service.http.request, url=job.headers["location"])
            eventually(lambda: follow("GET").json()["done"])
            p99 = self.raw(self.url, 1, self.seconds).p99_ms
            assert follow("DELETE").json()["state"] == "cancelled", "the training ended before the load did"
            return p99

        runs = alternate(
            self.rounds, {"busy": during_training, "idle": lambda: self.raw(self.url, 1, self.seconds).p99_ms}
        )
        trainee.manage.delete_model()
        say_ratio("p99 while training on the same core, to idle", runs["busy"], runs["idle"], "ms")

    def overload(self) -> None:
        capacity, seconds = self.rate(self.url)(), 10
        with pinned(CLIENT_CORE):
            delays = asyncio.run(flood(self.url, self.work.questions, 2 * capacity, seconds))
        for status, found in sorted(delays.items()):
            median, p99 = np.percentile(found, [50, 99])
            figures = f"{len(found) / seconds:.0f} /s, in a median {median:.3g} ms and a p99 of {p99:.0f} ms"
            print(f"| replies of {status} under {2 * capacity:.0f} requests a second | {figures} | |")

    def large(self) -> None:
        urls = {"large": self.model("large"), "small": self.url}
        runs = alternate(self.rounds, {name: partial(self.raw, url, 1, self.seconds) for name, url in urls.items()})
        large, small = ([run.median_ms for run in runs[name]] for name in urls)
        say_ratio("latency with 500 objects x 20 pictures, to 15 x 10", large, small, "ms")

    def teaching(self) -> None:
        folders = (self.folder / f"fresh{n}" for n in itertools.count())

        def ours() -> float:
            with Service(next(folders), prefix=ON_BOTH_CORES, **DEFAULTS) as fresh:
                started = time.perf_counter()
                self.work.teach(client := fresh.client())
                client.train()
                return time.perf_counter() - started

        def peer() -> float:
            with pinned(SERVER_CORE):
                started = time.perf_counter()
                peers.Peer().fit(self.work.lesson)
                return time.perf_counter() - started

        runs = alternate(self.rounds, {"ours": ours, "peer": peer})
        say_ratio("teach and train on two cores, to the peer on one", runs["ours"], runs["peer"], "s")
