"""Each limit, just under and just over, on a service whose limits are small."""

import asyncio
import io
import socket
import threading
import time
import zipfile

import numpy as np
import pytest

from robosight.camera.decode import encode
from robosight.errors import TooLarge, Unavailable
from robosight.files.sizes import MB
from robosight.service.inference.decoder import Decoder
from robosight.service.inference.scheduler import Scheduler
from robosight.service.limits import ServiceLimits
from tests.integrations.files import zipped
from tests.running import Service, photo

LIMITS = {
    "max_image_bytes": 100_000,
    "max_image_pixels": 320 * 240,
    "max_upload_bytes": 500_000,
    "max_upload_files": 12,
    "max_labels": 3,
    "max_images": 16,
    "max_batch_images": 4,
    "max_batch_bytes": 300_000,
    "max_stall_seconds": 2,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("small"), **LIMITS) as service:
        service.taught("default")
        yield service
    assert "Traceback" not in service.log


def padded(size, seed=0):
    return photo("mug", seed).ljust(size, b"\0")


def dots(count):
    return [encode(np.full((2, 2), 100 + level, np.uint8), "PNG") for level in range(count)]


def upload(service, **body):
    return service.http.post("/v1/images", params={"model": service.client().model, "label": "a"}, **body)


def reply_to(service, request):
    with socket.create_connection(("127.0.0.1", service.settings["port"]), timeout=30) as connection:
        connection.sendall(request)
        return connection.recv(4096)


def test_the_bytes_of_an_image(small):
    for post in (lambda **body: small.http.post("/v1/classify", **body), lambda **body: upload(small, **body)):
        assert post(content=padded(100_000)).status_code == 200
        assert post(content=padded(100_001)).status_code == 413
        assert post(files={"image": padded(100_001)}).status_code == 413


def test_the_pixels_of_an_image(small):
    client = small.client("default")
    client.classify(photo("mug", 0, (320, 240)))
    for image in (photo("mug", 0, (321, 240)), np.zeros((241, 320), np.uint8)):
        with pytest.raises(TooLarge, match="megapixels"):
            client.classify(image)


@pytest.mark.parametrize("path", ["classify", "classify/batch", "detect", "images?label=a", "train", "import"])
def test_a_body_is_refused_by_its_declared_length_or_as_it_comes(small, path):
    head = f"POST /v1/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {10**12}\r\n\r\n"
    assert reply_to(small, head.encode()).startswith(b"HTTP/1.1 413")
    assert small.http.post(f"/v1/{path}", content=(bytes(MB) for _ in range(4))).status_code == 413


@pytest.mark.parametrize("path", ["classify", "images?label=a", "train"])
def test_a_stalled_body_is_given_up(small, path):
    head = f"POST /v1/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\nabc"
    assert reply_to(small, head.encode()).startswith(b"HTTP/1.1 408")


def test_the_files_of_an_upload(small):
    for count, status in ((12, 200), (13, 413)):
        assert upload(small, files=[("image", dot) for dot in dots(count)]).status_code == status
        assert (
            upload(small, content=zipped({f"{n}.png": dot for n, dot in enumerate(dots(count))})).status_code == status
        )


def test_a_zip_is_counted_as_it_unpacks(small):
    files = {f"{seed}.jpg": padded(100_000, seed) for seed in range(5)}
    assert upload(small, content=zipped(files)).json()["added"] == 5
    assert upload(small, content=zipped(files | {"more.jpg": b"x"})).status_code == 413


def test_a_zip_that_lies_about_a_size_is_not_unpacked_past_it(small):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("1.jpg", padded(100 * MB))
        archive.filelist[0].file_size = 50_000
    assert upload(small, content=file.getvalue()).json()["code"] == "bad_zip"


def test_the_labels_and_images_of_a_model(small):
    def add(label, *images):
        files = [("image", image) for image in images]
        return small.http.post("/v1/images", params={"model": "full", "label": label}, files=files)

    pictures = dots(17)
    assert [add(label, picture).status_code for label, picture in zip("abcd", pictures, strict=False)] == [
        200,
        200,
        200,
        413,
    ]
    assert add("a", *pictures[3:15]).json()["added"] == 12
    assert add("a", pictures[15]).json()["added"] == 1
    assert add("a", pictures[16]).json()["code"] == "too_many_images"
    assert add("a", pictures[0]).json()["duplicates"] == 1


def test_the_images_and_regions_of_a_batch(small):
    client, box = small.client("default"), [0, 0, 50, 50]
    assert len(client.classify_batch(dots(4)).results) == len(
        client.classify_regions(photo("mug", 0), [box] * 4).results
    )
    with pytest.raises(TooLarge, match="at most 4"):
        client.classify_batch(dots(5))
    with pytest.raises(TooLarge, match="at most 4"):
        client.classify_regions(photo("mug", 0), [box] * 5)


@pytest.mark.parametrize("lane", ["quick", "slow"])
def test_work_that_would_wait_too_long_is_shed(lane):
    async def rush():
        turns = Scheduler(ServiceLimits(max_wait_seconds=0.5))
        work = [getattr(turns, lane)(lambda: time.sleep(0.6)) for _ in range(6)]
        outcomes = await asyncio.gather(*work, return_exceptions=True)
        later = await getattr(turns, lane)(lambda: "served")
        turns.close()
        return outcomes, later

    outcomes, later = asyncio.run(rush())
    assert outcomes[0] is None
    assert all(isinstance(outcome, Unavailable) for outcome in outcomes[2:])
    assert later == "served"


def test_connections_are_accepted_before_work_goes_on_so_that_their_wait_is_measured():
    async def rush(listener):
        turns, accepted, loop = Scheduler(ServiceLimits()), [], asyncio.get_running_loop()
        turns.listener = listener
        loop.add_reader(listener, lambda: accepted.append(listener.accept()[0].close()))
        before_the_work = await turns.quick(lambda: len(accepted))
        loop.remove_reader(listener)
        listener.close()
        return before_the_work, await turns.quick(lambda: "served")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        for _ in range(10):
            socket.create_connection(listener.getsockname()).close()
        assert asyncio.run(rush(listener)) == (10, "served")


def test_pictures_wait_for_room_to_be_decoded():
    decoder, entered = Decoder(ServiceLimits(max_decoding_pixels=100, max_wait_seconds=0.01)), threading.Event()

    def teach():
        with decoder.decoding(50, patient=True):
            entered.set()

    with decoder.decoding(60), decoder.decoding(40):
        thread = threading.Thread(target=teach)
        thread.start()
        with pytest.raises(Unavailable), decoder.decoding(1):
            pass
        assert not entered.is_set()
    thread.join()
    assert entered.is_set()
