"""What a release stored must open whole in every later one. The files in fixtures/ are never changed or removed."""

import json
import shutil
from pathlib import Path

import pytest

import robosight
from tests.running import Service

FIXTURES = Path(__file__).parent / "fixtures"
RELEASES = sorted(path for path in FIXTURES.iterdir() if path.is_dir())


def assert_same(answer, expected):
    assert (answer.status, answer.label) == (expected["status"], expected["label"])
    scores = {item["label"]: item["score"] for item in expected["candidates"]}
    assert {item.label: item.score for item in answer.candidates} == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_data_folder_and_an_export_answer_as_they_did(release, tmp_path):
    expected, probe = json.loads((release / "expected.json").read_text()), release / "probe.png"
    shutil.copytree(release / "data", tmp_path / "data")
    with Service(tmp_path) as service:
        client = service.client("default")
        assert client.manage.images().model_dump(mode="json") == expected["images"]
        assert client.manage.thresholds().user.model_dump() == expected["thresholds"]
        for version, answer in expected["answers"].items():
            assert client.manage.roll_back(int(version)).labels == expected["labels"]
            assert_same(client.classify(probe), answer)
        assert client.train().labels == expected["labels"]

        copy = service.client("copy")
        service.http.post(
            "/v1/import?model=copy", content=(release / "model.robosight").read_bytes()
        ).raise_for_status()
        assert_same(copy.classify(probe), expected["exported"])
        assert copy.manage.images().total == expected["images"]["total"]
    assert_same(robosight.load(release / "model.robosight").classify(probe), expected["exported"])


def assert_holds(reply, expected, tolerance=1e-4):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(reply[key], value, tolerance)
    elif isinstance(expected, list):
        for pair in zip(reply, expected, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert reply == (
            pytest.approx(expected, abs=tolerance, rel=tolerance) if isinstance(expected, float) else expected
        )


@pytest.mark.parametrize("kinds", sorted(FIXTURES.glob("*/kinds")), ids=lambda path: path.parent.name)
def test_the_other_methods_vectors_scenes_regions_and_table_points_are_as_they_were(kinds, tmp_path):
    shutil.copytree(kinds / "data", tmp_path / "data")
    with Service(tmp_path, "--camera", f"top={kinds / 'scene.png'}") as service:
        for asked in json.loads((kinds / "requests.json").read_text()):
            body = {"content": (kinds / asked["file"]).read_bytes()} if "file" in asked else {"json": asked.get("json")}
            assert_holds(service.http.request(asked["method"], asked["path"], **body).json(), asked["reply"])

        best = service.client("table").detect(kinds / "scene.png", table="top").objects[0]
        # The gear was drawn around the pixel (193.5, 40). The stored points give two units a pixel, with y upwards.
        assert best.label == "gear"
        assert (best.table.x, best.table.y) == pytest.approx((387, -80), abs=4)
        for model in ("table", "vectors"):
            assert len(service.client(model).train().labels) == 2


NETWORKS = FIXTURES / "0.1.0" / "networks"
EXPORTS = json.loads((NETWORKS / "expected.json").read_text())


def assert_answers_as_before(model, name):
    for asked in EXPORTS[name]:
        reply = getattr(model, asked["task"])(NETWORKS / asked["file"], **asked["options"])
        assert_holds(reply.model_dump(mode="json"), asked["reply"], 1e-3 if asked["task"] == "detect" else 1e-4)


@pytest.mark.parametrize("name", EXPORTS)
def test_detectors_and_the_large_embedding_answer_as_they_did(name, service):
    file = NETWORKS / f"{name}.robosight"
    assert_answers_as_before(robosight.load(file), name)
    # An import writes the version anew, in today's format.
    service.http.post(f"/v1/import?model={name}", content=file.read_bytes()).raise_for_status()
    assert_answers_as_before(service.client(name), name)
