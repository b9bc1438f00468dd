"""Detection as a user meets it: over HTTP, from a camera, and on the command line."""

import base64
import json
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from robosight.camera import rendered
from robosight.camera.decode import EncodedPicture, encode
from tests.running import Service, command

PIXELS, OBJECTS = rendered.scene(["mug", "key"], 100)
FILE = encode(PIXELS, "PNG")
STRAY = encode(rendered.scene(["mug", "die"], 100)[0], "PNG")
# Half a millimetre to a pixel, with y up the picture.
POINTS = [{"pixel": [x, y], "table": [x / 2, (480 - y) / 2]} for x in (0, 640) for y in (0, 480)]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detect")
    (folder / "table.png").write_bytes(FILE)
    (folder / "stray.png").write_bytes(STRAY)
    cameras = ["--camera", f"top={folder / 'table.png'}", "--camera", f"stray={folder / 'stray.png'}"]
    with Service(folder, *cameras, review_frames=10, max_frame_age_ms=60_000) as service:
        service.taught("default", ("mug", "key"), 3, features="embedding")
        yield service
    assert "Traceback" not in service.log


def detect(service, content=FILE, **query):
    return service.http.post("/v1/detect", params=query, content=content)


def labels(reply):
    return sorted(one["label"] for one in reply.raise_for_status().json()["objects"])


def test_the_request_wins_over_a_label_and_a_label_over_calibration(served):
    assert labels(detect(served)) == ["key", "mug"]
    served.http.put("/v1/thresholds", json={"labels": {"mug": {"accept": 1}}}).raise_for_status()
    try:
        assert labels(detect(served)) == ["key"]
        assert labels(detect(served, accept=0.5)) == ["key", "mug"]
    finally:
        served.http.put("/v1/thresholds", json={})


def test_a_camera_with_table_points_answers_in_the_users_units(served):
    saved = served.http.put("/v1/cameras/top/table", json={"points": POINTS}).raise_for_status().json()
    assert saved["size"] == [640, 480]
    assert served.http.get("/v1/cameras/top/table").json() == saved
    objects = detect(served, b"", camera="top").json()["objects"]
    key = next(one for one in objects if one["label"] == "key")
    x, y = key["center"]
    pose = dict(key["table"])
    assert [pose.pop("length"), pose.pop("width")] == pytest.approx([key["length"] / 2, key["width"] / 2], abs=0.3)
    assert pose == pytest.approx({"x": x / 2, "y": (480 - y) / 2, "angle": key["angle"], "units": "mm"}, abs=0.02)
    assert detect(served, table="top").json()["objects"] == objects
    assert detect(served, encode(PIXELS[::2, ::2].copy()), table="top").json()["code"] == "frame_size_changed"
    assert served.http.delete("/v1/cameras/top/table").status_code == 204
    assert [one["table"] for one in detect(served, b"", camera="top").json()["objects"]] == [None, None]
    assert detect(served, table="top").json()["code"] == "no_table"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({}, 422),
        ({"size": [640, 480]}, 200),
        ({"size": [640, 480], "points": POINTS[:3]}, 422),
        ({"size": [9, 9]}, 422),
    ],
)
def test_points_for_uploaded_pictures_need_their_size(served, body, status):
    assert served.http.put("/v1/cameras/own/table", json={"points": POINTS} | body).status_code == status


@pytest.mark.parametrize(
    "query", [{"min_size": 0}, {"min_size": 0.5, "max_size": 0.1}, {"box": "900,0,9,9"}, {"annotate": "png"}]
)
def test_bad_options_are_refused(served, query):
    assert detect(served, **query).status_code == 422


def test_the_annotated_picture_marks_the_objects_and_nothing_else(served):
    reply = detect(served, annotate="true")
    assert reply.headers["content-type"] == "image/jpeg"
    assert base64.b64decode(detect(served, annotate="base64").json()["picture"]) == reply.content
    changed = np.abs(EncodedPicture(reply.content).rgb().astype(int) - PIXELS).max(axis=2) > 50
    for x, y, width, height in (one.box for one in OBJECTS):
        around = changed[max(y - 30, 0) : y + height + 10, max(x - 10, 0) : x + width + 30]
        assert around.sum() > 2 * (width + height)
        around[:] = False
    assert not changed.any()


def test_an_untaught_thing_makes_an_event_and_can_be_taught_from_the_review_queue(served):
    served.taught("gate", ("mug", "key"), 3, features="embedding")
    client = served.client("gate")
    with closing(client.cameras.watch("stray", task="detect", unknown=True)) as events:
        appeared = islice((event for event in events if event.type == "appeared"), 2)
        assert {event.object.label for event in appeared} == {"mug", None}
    (kept,) = client.review.frames().frames
    served.http.post(f"/v1/review/{kept.id}/teach", params={"model": "gate", "label": "die"}).raise_for_status()
    client.train()
    assert labels(detect(served, STRAY, model="gate", unknown=True)) == ["die", "mug"]


def test_what_falls_short_of_its_threshold_is_listed_apart_on_request(served):
    assert "uncertain" not in detect(served, accept=1).json()
    reply = detect(served, accept=1, uncertain=True).json()
    assert (reply["objects"], sorted(one["label"] for one in reply["uncertain"])) == ([], ["key", "mug"])


def test_the_command_prints_and_saves_and_goes_on_after_a_bad_file(served, tmp_path):
    for name, content in {"a/1.png": FILE, "a/2.png": b"text", "b/1.png": FILE}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    done = command("detect", "a", "b", "--save", "out", "--json", cwd=tmp_path, url=served.url)
    assert (done.returncode, "2.png" in done.stderr) == (1, True)
    assert [len(json.loads(line)["objects"]) for line in done.stdout.splitlines()] == [2, 2]
    assert len(list((tmp_path / "out").iterdir())) == 2
    done = command("detect", "--camera", "top", "--save", "now.jpg", cwd=tmp_path, url=served.url)
    assert done.stdout.startswith("top: 2 objects\n")
    assert EncodedPicture((tmp_path / "now.jpg").read_bytes()).size == (640, 480)
    assert command("detect", "now.jpg", "--save", "now.jpg", cwd=tmp_path, url=served.url).returncode == 2
