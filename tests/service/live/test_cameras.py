import threading
import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from robosight.camera.decode import EncodedPicture, encode
from robosight.camera.rendered import close_up
from robosight.camera.sources.mjpeg import Splitter
from robosight.errors import BadInput, Conflict
from tests.rigs.mjpeg import MjpegCamera
from tests.running import Service, command, eventually


def pixels(file):
    return EncodedPicture(file).rgb().astype(int)


def test_a_camera_is_answered_as_its_frame_would_be_if_uploaded(parts, show):
    show(close_up("can", 0))
    asked = datetime.now(UTC)
    answer = parts.classify(camera="bench")
    assert answer.label == "can"
    assert answer.candidates == parts.classify(encode(close_up("can", 0))).candidates
    assert asked - timedelta(milliseconds=1) <= answer.frame.captured_at <= datetime.now(UTC)
    assert answer.frame.age_ms >= answer.elapsed_ms - 0.1


@pytest.mark.parametrize(
    "route",
    [
        "POST /v1/classify?model=parts&camera={}",
        "POST /v1/classify?model=parts&camera={}&fresh=false",
        "POST /v1/classify/batch?model=parts&camera={}",
        "POST /v1/classify/stable?model=parts&camera={}",
        "POST /v1/images?model=never&label=mug&camera={}",
        "GET /v1/cameras/{}/snapshot",
        "GET /v1/cameras/{}/preview",
    ],
)
def test_a_missing_camera_is_a_503_and_an_unknown_one_a_404(live, parts, route):
    missing = live.http.request(*route.format("absent").split())
    assert (missing.status_code, missing.json()["code"]) == (503, "camera_missing")
    assert "Retry-After" in missing.headers
    assert live.http.request(*route.format("other").split()).json()["code"] == "no_such_camera"


def test_the_listing_the_metrics_and_the_command_line_tell_how_cameras_are(live, parts, show):
    show(close_up("mug", 0))
    eventually(lambda: parts.cameras.state("turned").width == 240)
    assert {each.name: (each.status, each.height) for each in parts.cameras.all()} == {
        "bench": ("live", 240),
        "absent": ("fault", None),
        "turned": ("live", 320),
    }
    assert 'robosight_camera_up{camera="absent"} 0.0' in live.http.get("/metrics").text
    assert "no such file" in command("cameras", "--service", "--url", live.url).stdout


def test_a_snapshot_is_turned_scaled_and_drawn_on_as_asked(live, parts, show, tmp_path):
    show(close_up("mug", 0))
    sent = pixels(encode(close_up("mug", 0)))
    turned = np.rot90(sent, -1)
    eventually(lambda: np.array_equal(pixels(parts.cameras.snapshot("turned", format="png")), turned))
    assert pixels(parts.cameras.snapshot("bench", width=160)).shape == (120, 160, 3)
    file = tmp_path / "seen.png"
    command("snapshot", file, "--camera", "bench", "--draw", "classify", "--url", live.url, "-m", "parts")
    rows, _ = np.nonzero((pixels(file.read_bytes()) != sent).any(axis=2))
    assert 0 < rows.max() < 30


def test_a_preview_shows_a_fault_and_not_the_last_frame(live, bench, show):
    show(close_up("mug", 0))
    with live.http.stream("GET", "/v1/cameras/bench/preview") as response:
        splitter = Splitter()
        levels = (pixels(file).mean() for file in map(splitter.newest, response.iter_bytes()) if file)
        assert next(levels) > 100
        bench.picture = None
        assert any(level < 60 for _, level in zip(range(200), levels, strict=False))
        bench.picture = close_up("mug", 0)
        assert any(level > 100 for _, level in zip(range(200), levels, strict=False))


def test_the_24_slots_of_a_rack_are_classified_in_one_call(live, parts, show):
    names = np.random.default_rng(0).choice(["mug", "can", "gear"], (4, 6))
    show(np.vstack([np.hstack([close_up(name, 0)[::2, ::2] for name in row]) for row in names]))
    slots = {f"{'ÄBCD'[y]}/{x}": [160 * x, 120 * y, 160, 120] for y in range(4) for x in range(6)}
    assert parts.cameras.save_regions("bench", slots) == parts.cameras.regions("bench")
    batch = parts.classify_regions(camera="bench")
    assert {slot.name: slot.candidates[0].label for slot in batch.results} == dict(zip(slots, names.flat, strict=True))
    answered, untaught = (client.cameras.snapshot("bench", draw="regions") for client in (parts, live.client()))
    assert len({answered, untaught, parts.cameras.snapshot("bench", width=960)}) == 3

    with pytest.raises(BadInput, match='Region "far"'):
        parts.cameras.save_regions("bench", {"far": [950, 0, 100, 100]})
    show(close_up("mug", 0))
    with pytest.raises(Conflict, match="960x480"):
        parts.classify_regions(camera="bench")


def test_teaching_from_a_camera_keeps_each_view_once(live, bench, show):
    show(close_up("key", 0))
    client = live.client()
    still = command(
        "teach",
        "--camera",
        "bench",
        "-l",
        "key",
        "--frames",
        3,
        "--seconds",
        0.3,
        "--url",
        live.url,
        "-m",
        client.model,
    )
    assert still.stdout == "Added 1, 2 left out as similar.\n"

    done = threading.Event()

    def turn():
        for seed in range(1, 2000):
            bench.picture = close_up("die", seed)
            if done.wait(0.03):
                return

    turning = threading.Thread(target=turn)
    turning.start()
    eventually(lambda: client.cameras.snapshot("bench") != encode(close_up("key", 0)))
    began = time.monotonic()
    added = client.cameras.teach("bench", "die", frames=4, seconds=1.2)
    done.set()
    turning.join()
    assert time.monotonic() - began > 0.9
    assert added.added >= 3
    client.train(features="luminance")
    assert client.classify(camera="bench").candidates[0].label == "die"


def test_workers_share_one_opening_of_a_camera_and_its_events(tmp_path):
    (tmp_path / "still.png").write_bytes(encode(close_up("gear", 0), "PNG"))
    with MjpegCamera(close_up("can", 0)) as camera:
        flags = ["--workers", "2", "--camera", f"a={camera.url}", "--camera", f"b={tmp_path / 'still.png'}"]
        flags += ["--camera", f"c={tmp_path / 'absent'}"]
        with Service(tmp_path, *flags, api_key="k" * 20, max_frame_age_ms=20000, frame_wait_s=20) as service:
            client = service.taught("default")
            for name, file in {"a": encode(camera.picture), "b": tmp_path / "still.png"}.items():
                answers = [service.client("default").classify(camera=name) for _ in range(4)]
                assert {answer.score for answer in answers} == {client.classify(file).score}
                assert answers[0].frame.camera == name
            assert service.http.post("/v1/classify?camera=c").json()["code"] == "camera_missing"
            with client.stream() as stream:
                assert stream.ask(tmp_path / "still.png").label == "gear"
            assert next(event for event in client.cameras.watch("a") if event.label).label == "can"
            eventually(lambda: not client.cameras.watches())
            assert camera.connections == 1
    assert "Traceback" not in service.log
