"""What a release stored must open whole in every later one. The files in fixtures/ are never changed or removed."""

import json
import shutil
from pathlib import Path

import pytest

import robosight
from tests.running import Service

RELEASES = sorted(path for path in (Path(__file__).parent / "fixtures").iterdir() if path.is_dir())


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
