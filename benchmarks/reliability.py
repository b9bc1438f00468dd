"""The long trials of docs/reliability.md: `python -m benchmarks.reliability kills|crowd|cycles|soak [COUNT]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks import workload
from benchmarks.load import Wrk
from tests import trials
from tests.running import Service


def kills(folder: Path, count: int = 200) -> None:
    print("Nothing was lost. Killed in:", dict(trials.kills(folder, count)))


def crowd(folder: Path, trainings: int = 60) -> None:
    print("{} answers from {} versions each belonged wholly to its version.".format(*trials.crowd(folder, trainings)))


def cycles(folder: Path, count: int = 500) -> None:
    with Service(folder) as service:
        footprints = trials.cycles(service, count, features="embedding")
    for number in range(count // 10, count + 1, count // 10):
        print(f"after {number} cycles: {footprints[number - 1]}")


def soak(folder: Path, count: int = 200_000) -> None:
    work, done = workload.rendered(), 0
    wrk = Wrk(folder / "bodies", work.questions)
    with Service(folder) as service:
        work.teach(client := service.client("default"))
        client.train()
        service.stop()
        service.start()  # Without the training process, which would end halfway through.
        while done < count:
            wrk(f"{service.url}/v1/classify", 8, 30)
            lines = service.http.get("/metrics").text.splitlines()
            done = sum(int(float(line.split()[-1])) for line in lines if line.startswith("robosight_answers_total"))
            print(f"after {done} answers: {trials.footprint(service)}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        trial = {trial.__name__: trial for trial in (kills, crowd, cycles, soak)}[sys.argv[1]]
        trial(Path(temporary), *map(int, sys.argv[2:]))
