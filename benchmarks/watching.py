"""Watch a video, and measure the delay from capture to event, the frames a second and the memory.

    python -m benchmarks.watching bottle-detection.mp4 three=1,3,5,15 two=8,9,10,26 one=19,20,21 --minutes 10

Each LABEL=SECONDS teaches the frames at those times. The model has default settings.
"""

import argparse
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import cv2
import numpy as np
import psutil

from robosight import Client
from robosight.errors import Unavailable
from tests.running import Service


def teach(client: Client, video: Path, lessons: list[str]) -> None:
    capture = cv2.VideoCapture(str(video))
    for label, _, times in (lesson.partition("=") for lesson in lessons):
        for seconds in times.split(","):
            capture.set(cv2.CAP_PROP_POS_MSEC, float(seconds) * 1000)
            client.teach(label, capture.read()[1], order="bgr")
    client.train(features="embedding")


def measure(client: Client, process: psutil.Process, minutes: float) -> None:
    delays_ms: list[float] = []
    kinds: Counter[str] = Counter()

    def listen() -> None:
        with suppress(Unavailable), Client(client.connection.url) as listener:
            for event in listener.cameras.watch("video"):
                kinds[event.type] += 1
                if event.frame:
                    delays_ms.append((datetime.now(UTC) - event.frame.captured_at).total_seconds() * 1000)

    threading.Thread(target=listen, daemon=True).start()
    began, cpu = time.monotonic(), sum(process.cpu_times()[:2])
    for step in range(1, 11):
        time.sleep(max(0, began + 6 * minutes * step - time.monotonic()))
        megabytes, threads, files = process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()
        print(f"{minutes * step / 10:5.1f} min: {megabytes:.1f} MB, {threads} threads, {files} files")
    seconds, (watch,) = time.monotonic() - began, client.cameras.watches()
    print(f"events: {dict(kinds)}")
    print(
        "capture to listener: median {:.1f} ms, p95 {:.1f} ms, most {:.1f} ms".format(
            *np.percentile(delays_ms, (50, 95, 100))
        )
    )
    print(f"frames: {watch.frames / seconds:.1f} a second of the camera's {client.cameras.state('video').fps}")
    print(f"unchanged: {watch.skipped / watch.frames:.0%}")
    print(f"CPU, decoding included: {(sum(process.cpu_times()[:2]) - cpu) / seconds:.0%} of a core")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("lessons", nargs="+", metavar="LABEL=SECONDS")
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder), "--camera", f"video={options.video}") as service,
    ):
        client = service.client("default")
        teach(client, options.video, options.lessons)
        measure(client, psutil.Process(service.process.pid), options.minutes)


if __name__ == "__main__":
    main()
