"""The long trials of docs/reliability.md: `python -m benchmarks.reliability NAME [COUNT]`."""

import itertools
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import workload
from benchmarks.limits import limits, peak_mb
from robosight.camera.decode import encode
from tests import trials
from tests.power import Disk
from tests.running import Service

_SOAKED = ("embedding", "luminance")


def kills(folder: Path, count: int = 200) -> None:
    print("Nothing was lost. Killed in:", dict(trials.kills(folder, count)))


def power(folder: Path, count: int = 50) -> None:
    with Disk(folder) as disk:
        print("Nothing was lost. The power was cut in:", dict(trials.kills(disk.path, count, disk.cut)))


def crowd(folder: Path, trainings: int = 60) -> None:
    print("{} answers from {} versions each belonged wholly to its version.".format(*trials.crowd(folder, trainings)))


def cycles(folder: Path, count: int = 500) -> None:
    with Service(folder) as service:
        footprints = trials.cycles(service, count, features="embedding")
    for number in range(count // 10, count + 1, count // 10):
        print(f"after {number} cycles: {footprints[number - 1]}")


def soak(folder: Path, count: int = 200_000) -> None:
    from benchmarks.load import Wrk  # It needs two cores, and the other trials do not.

    work, done = workload.rendered(), 0
    wrk = Wrk(folder / "bodies", work.questions)
    with Service(folder) as service:
        for features in _SOAKED:
            work.teach(client := service.client(features))
            client.train(features=features)
        service.stop()
        service.start()  # Without the training process, which would end halfway through.
        while done < count:
            for features in _SOAKED:
                wrk(f"{service.url}/v1/classify?model={features}", 8, 20)
            lines = service.http.get("/metrics").text.splitlines()
            done = sum(int(float(line.split()[-1])) for line in lines if line.startswith("robosight_answers_total"))
            print(f"after {done} answers: {trials.footprint(service)}", flush=True)


def giants(folder: Path, count: int = 12) -> None:
    """Pictures just under the limit of pixels, all at once, half taught and half asked about."""
    giant = encode(np.full((11_300, 11_300, 3), 90, np.uint8), "PNG")
    with Service(folder, max_wait_seconds=1) as service, ThreadPoolExecutor(count) as pool:
        service.taught("default")
        paths = itertools.islice(itertools.cycle(["/v1/images?model=big&label=a", "/v1/classify"]), count)
        started = time.perf_counter()
        codes = Counter(pool.map(lambda path: service.http.post(path, content=giant).status_code, paths))
        seconds = time.perf_counter() - started
        print(f"{dict(codes)} in {seconds:.0f} s, with a peak of {peak_mb(service.process.pid)} MB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        trial = {trial.__name__: trial for trial in (kills, power, crowd, cycles, soak, giants, limits)}[sys.argv[1]]
        trial(Path(temporary), *map(int, sys.argv[2:]))
