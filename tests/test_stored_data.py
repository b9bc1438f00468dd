"""What a release stored must open whole in every later one. The files in fixtures/ are never changed or removed."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import robosight
from robosight.camera.decode import EncodedPicture
from robosight.models.features.specs import DETECTOR_SPECS, SPECS
from robosight.models.serialization import from_bytes, to_bytes
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.base import Rectangle
from tests.models.datasets import NETWORKS as MACHINE
from tests.running import Service, environment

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
        assert client.manage.images().total == expected["images"]["total"]
        assert_holds(client.manage.images().model_dump(mode="json"), expected["images"])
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


@pytest.mark.parametrize(
    "folder",
    sorted([*FIXTURES.glob("*/abilities"), *FIXTURES.glob("*/guards")]),
    ids=lambda path: f"{path.parent.name}-{path.name}",
)
def test_models_with_their_calibration_classify_inspect_detect_and_pick_as_they_did(folder, tmp_path):
    """Their networks multiply in integers, whose rounding differs between processors.

    The guards are an inspector's gauge and its search for specks, the taught scenes, and a camera's landmarks.
    """
    shutil.copytree(folder / "data", tmp_path / "data")
    with Service(tmp_path) as service:
        for asked in json.loads((folder / "requests.json").read_text()):
            files = {field: (folder / name).read_bytes() for field, name in asked["files"].items()}
            reply = service.http.request(asked["method"], asked["path"], files=files or None).json()
            assert_holds(reply, asked["reply"], 0.03 if files else 1e-9)
            for pick, expected in zip(reply.get("picks", ()), asked["reply"].get("picks", ()), strict=True):
                assert pick["position"] == pytest.approx(expected["position"], abs=0.002)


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


CHANGED_DEFAULTS = """
from robosight.models.detection import base
from robosight.models.features import specs
from robosight.models.scale import Scale
from robosight.schemas.trainings.training import TrainSettings

for row in ("embedding", "embedding-large", "luminance", "spectrum", "vector"):
    specs.ALIASES[row] = "next"
specs.SPECS["next"] = specs.SPECS["embedding/1"].resized(96)
specs.ALIASES["detector"] = "next"
specs.DETECTOR_SPECS["next"] = specs.DetectorSpec(
    backbone="mobilenet", layers=("blocks.2", "blocks.4", "blocks.5"), box_features=specs.SPECS["next"]
)
base.ANY_SIZE = (0.5, 0.6)
Scale.__init__.__defaults__ = (0.5,) * len(Scale.__init__.__defaults__)
other = dict(features="spectrum", method="nearest", crop=50, input_size=96, any_rotation=True, filter="mace")
other |= dict(max_shift=3, basis="multiquadric", scheme="pcpi", missing="mixed", point_size=2, both_orders=True)
for name, value in other.items():
    TrainSettings.model_fields[name].default = value
TrainSettings.model_rebuild(force=True)
from robosight.schemas.trainings.methods import MethodOptions
for name in other.keys() & MethodOptions.model_fields.keys():
    MethodOptions.model_fields[name].default = other[name]

from tests.test_stored_data import every_stored_answer
print(every_stored_answer())
"""


def every_stored_answer():
    """Give each stored version's answers as it was written, and after it is written anew in today's format."""
    files = [path.read_bytes() for path in sorted(FIXTURES.rglob("*.safetensors"))]
    for path in sorted(NETWORKS.glob("*.robosight")):
        with zipfile.ZipFile(path) as export:
            files.append(export.read("version.safetensors"))
    scene, answers = EncodedPicture((NETWORKS / "scene.jpg").read_bytes()), []
    for data in files:
        model = from_bytes(data, MACHINE)
        for one in (model, from_bytes(to_bytes(model), MACHINE)):
            vectors = one.classifier.settings.features == "vector"
            asked = (np.array([5, np.nan, 5, 4], np.float32),) if vectors else (scene, Rectangle(130, 160, 128, 128))
            found = one.detect(scene, DetectOptions()) if one.detector else []
            answers.append([one.classifier.predict(*asked).scores.tolist(), [each.model_dump() for each in found]])
    return json.dumps(answers)


def test_stored_versions_answer_as_before_when_every_default_has_changed():
    changed = subprocess.run(
        [sys.executable, "-c", CHANGED_DEFAULTS], env=environment(), capture_output=True, text=True
    )
    assert changed.returncode == 0, changed.stderr
    answers = json.loads(every_stored_answer())
    assert len(answers) >= 2 * 16
    assert answers[::2] == answers[1::2]
    assert_holds(json.loads(changed.stdout), answers)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_released_rows_never_change(release):
    """Versions of format 1 do not hold their spec, and are read by these rows."""
    rows = {name: spec.model_dump(mode="json") for name, spec in (SPECS | DETECTOR_SPECS).items()}
    assert_holds(rows, json.loads((release / "specs.json").read_text()))
