"""Each limit at its default, just under and just over. Have 10 GB of disk and 8 GB of memory free."""

import base64
import io
import re
import threading
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from PIL import Image

from robosight.camera.decode import encode
from robosight.files.sizes import MB
from robosight.service.limits import ServiceLimits
from tests.running import Service, photo

LIMITS = ServiceLimits()
_FORM = {"Content-Type": "multipart/form-data; boundary=0f3a9c1e7b"}


class Bench:
    """Sends a request, checks its status, and prints what it cost."""

    def __init__(self, service: Service) -> None:
        self.service = service
        print("| Case | Reply | Seconds | Longest wait for /healthz, s | Peak MB | Peak MB in the data folder |")

    def __call__(self, case: str, status: int, path: str, method: str = "POST", **body: Any) -> httpx.Response:
        Path(f"/proc/{self.service.process.pid}/clear_refs").write_text("5")  # The peak starts anew.
        done, waits, sizes = threading.Event(), [0.0], [0]
        watcher = threading.Thread(target=self._watch, args=(done, waits, sizes))
        watcher.start()
        started = time.perf_counter()
        try:
            reply = self.service.http.request(method, f"/v1/{path}", timeout=3600, **body)
            seconds = time.perf_counter() - started
        finally:
            done.set()
            watcher.join()
        told = f"{reply.status_code} {reply.json()['detail'][:110]}" if reply.is_error else reply.status_code
        peak = peak_mb(self.service.process.pid)
        print(f"| {case} | {told} | {seconds:.1f} | {max(waits):.2f} | {peak} | {max(sizes) // MB} |", flush=True)
        assert reply.status_code == status
        return reply

    def _watch(self, done: threading.Event, waits: list[float], sizes: list[int]) -> None:
        while not done.wait(0.1):
            started = time.perf_counter()
            self.service.http.get("/healthz").raise_for_status()
            waits.append(time.perf_counter() - started)
            with suppress(FileNotFoundError):
                sizes.append(sum(path.stat().st_size for path in self.service.data.rglob("*")))


def peak_mb(process: int) -> int:
    """Give the most memory that a process has held."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1]) // 1024


def _bitmap(size: int, level: int = 0) -> bytes:
    """Give a BMP of so many bytes, nearly all of which are pixels."""
    file, side = io.BytesIO(), int(((size - 54) / 3) ** 0.5) // 4 * 4
    Image.new("RGB", (side, side), (level, 90, 90)).save(file, "BMP")
    return file.getvalue().ljust(size, b"\0")


def _pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + MB] for start in range(0, len(data), MB))


def _form(files: Iterable[bytes]) -> dict[str, Any]:
    """Give a multipart body that is sent in chunks, with no length."""

    def pieces() -> Iterator[bytes]:
        for file in files:
            yield from _pieces(b'--0f3a9c1e7b\r\nContent-Disposition: form-data; name="image"\r\n\r\n%b\r\n' % file)
        yield b"--0f3a9c1e7b--\r\n"

    return {"content": pieces(), "headers": _FORM}


def _zipped(files: Iterable[tuple[str, bytes]], onto: bytes = b"") -> bytes:
    file = io.BytesIO(onto)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files:
            archive.writestr(name, data)
    return file.getvalue()


def _swatches(numbers: range) -> Iterator[tuple[str, bytes]]:
    """Give small pictures in the folders of as many labels as are allowed. Each label is a pattern, under noise."""
    for number in numbers:
        label = number % LIMITS.max_labels
        pattern = np.random.default_rng(label).integers(0, 200, (8, 8)).repeat(4, 0).repeat(4, 1)
        noise = np.random.default_rng([1, number]).integers(0, 56, pattern.shape)
        yield f"part {label}/{number}.png", encode((pattern + noise).astype(np.uint8), "PNG")


def image_bytes(bench: Bench) -> None:
    for extra, status in ((0, 200), (1, 413)):
        file = _bitmap(LIMITS.max_image_bytes + extra)
        for path in ("classify", "images?model=big&label=a"):
            case = f"64 MB + {extra} to {path.partition('?')[0]}"
            bench(f"{case}, raw", status, path, content=file)
            bench(f"{case}, chunked", status, path, content=_pieces(file))
            bench(f"{case}, multipart", status, path, **_form([file]))
            bench(f"{case}, base64", status, path, json={"image": base64.b64encode(file).decode()})


def image_pixels(bench: Bench) -> None:
    for extra, status in ((0, 200), (1, 413)):
        for kind in ("JPEG", "PNG"):
            file = encode(np.full((LIMITS.max_image_pixels // 16_000 + extra, 16_000, 3), 90, np.uint8), kind)
            for path in ("classify", "images?model=big&label=a"):
                bench(f"128 megapixels + {extra} rows, {kind}, to {path.partition('?')[0]}", status, path, content=file)


def batch(bench: Bench) -> None:
    count, path = LIMITS.max_batch_images, "classify/batch"
    file = _bitmap(LIMITS.max_batch_bytes // count)
    assert len(bench("256 images of 1 MB, chunked", 200, path, **_form([file] * count)).json()["results"]) == count
    bench("256 images of 1 MB + 8 KB, chunked", 413, path, **_form([file + bytes(8192)] * count))
    bench("256 MB of base64", 200, path, json={"image": [base64.b64encode(_bitmap(3 * MB // 4)).decode()] * count})
    bench("257 images", 413, path, **_form([photo("mug", 0)] * (count + 1)))
    for regions, status in ((count, 200), (count + 1, 413)):
        bench(f"{regions} regions", status, f"{path}?{'&'.join(['box=0,0,99,99'] * regions)}", content=photo("mug", 0))


def upload_bytes(bench: Bench) -> None:
    size, path = LIMITS.max_image_bytes, "images?model=full&label=a"
    levels = range(LIMITS.max_upload_bytes // size)
    packed = _zipped((f"{level}.bmp", _bitmap(size, level)) for level in levels)
    bench("a ZIP that unpacks to 2 GB + 1", 413, path, content=_zipped([("more", b"x")], packed))
    assert bench("a ZIP that unpacks to 2 GB", 200, path, content=packed).json()["added"] == len(levels)
    bench("deleting that model", 204, "models/full", "DELETE")
    bench("2 GB + 2 KB, chunked", 413, path, **_form(_bitmap(size, level) for level in levels))
    reply = bench("2 GB - 4 MB, chunked", 200, path, **_form(_bitmap(size - MB // 8, level) for level in levels))
    assert reply.json()["added"] == len(levels)
    bench("training on that", 200, "train?model=full", json={"features": "luminance"})
    exported = bench("exporting it with its examples", 200, "export?model=full&examples=true", "GET").content
    bench("deleting it", 204, "models/full", "DELETE")
    bench("importing it, chunked", 200, "import?model=full", content=_pieces(exported))
    bench("deleting it", 204, "models/full", "DELETE")


def counts(bench: Bench) -> None:
    most, path = LIMITS.max_upload_files, "images?model=many"
    files = list(_swatches(range(LIMITS.max_images + 1)))
    bench("20,001 files, multipart", 413, "images?model=form&label=a", **_form(data for _, data in files[: most + 1]))
    bench("20,000 files, multipart", 200, "images?model=form&label=a", **_form(data for _, data in files[:most]))
    bench("deleting that model", 204, "models/form", "DELETE")
    bench("20,001 files in a ZIP", 413, path, content=_zipped(files[: most + 1]))
    for start in range(0, LIMITS.max_images, most):
        share = files[:-1][start : start + most]
        reply = bench(f"{len(share):,} files in a ZIP, of 1,000 labels", 200, path, content=_zipped(share))
        assert reply.json()["added"] == len(share)
        if not start:
            bench("label 1,001", 413, f"{path}&label=new", content=files[-1][1])
    bench("image 50,001", 413, f"{path}&label=part 0", content=files[-1][1])
    bench("listing the labels", 200, "labels?model=many", "GET")
    bench("listing all the images", 200, "images?model=many&limit=50000", "GET")
    bench("training on them, with luminance", 200, "train?model=many", json={"features": "luminance"})
    print(f"The training process peaked at {peak_mb(bench.service.children('training.main')[0].pid)} MB.")
    answer = bench("classifying with that", 200, "classify?model=many", content=files[-1][1]).json()
    assert answer["candidates"][0]["label"] == "part 0"
    exported = bench("exporting it", 200, "export?model=many", "GET").content
    bench("importing it", 200, "import?model=copy", content=exported)


def limits(folder: Path) -> None:
    """Try each kind of limit on a service of its own."""
    for trial in (image_bytes, image_pixels, batch, upload_bytes, counts):
        with Service(folder / trial.__name__) as service:
            service.taught("default")
            trial(Bench(service))
        assert "Traceback" not in service.log
