import csv
import json
from contextlib import closing

import cv2
import numpy as np
import pytest

import robosight
from robosight.camera.decode import encode
from robosight.errors import BadInput, Conflict
from tests.cli.test_commands import write
from tests.models.inspection.assemblies import SIDE, assembly
from tests.running import command

QUICK = {"inspect": True, "features": "embedding", "any_rotation": False}


def png(seed, fault=None, **how):
    return encode(assembly(seed, fault, **how)[0], "PNG")


def teach(client, **settings):
    client.teach("plate", *map(png, range(6)))
    return client.train(**QUICK, **settings)


def holds(box, point):
    return box.x - 8 <= point[0] <= box.x + box.width + 8 and box.y - 8 <= point[1] <= box.y + box.height + 8


@pytest.fixture(scope="module")
def plates(live):
    client = live.client()
    teach(client)
    return client


def test_every_interface_gives_the_same_verdict(live, plates, tmp_path):
    pixels, (where,) = assembly(50, "missing")
    file = encode(pixels, "PNG")
    answer = plates.inspect(file)
    assert (answer.status, answer.label) == ("fail", "plate")
    assert 0.5 < answer.anomaly == answer.defects[0].anomaly < 1
    assert holds(answer.defects[0].box, where)
    plates.transfer.export_to(tmp_path / "plates.zip")
    with plates.stream(task="inspect") as stream:
        others = [stream.ask(file), robosight.load(tmp_path / "plates.zip").inspect(pixels, order="rgb")]
    for other in others:
        assert other.anomaly == pytest.approx(answer.anomaly, abs=1e-4)
        assert [one.box for one in other.defects] == [one.box for one in answer.defects]
    drawn = live.http.post("/v1/inspect", params={"model": plates.model, "annotate": True}, content=file)
    blue, _, red = cv2.imdecode(np.frombuffer(drawn.content, np.uint8), 1)[round(where[1]), round(where[0])].tolist()
    assert red > blue + 60


def test_the_cut_moves_with_no_training(plates):
    good = png(51)
    usual = plates.inspect(good)
    assert (usual.status, usual.defects) == ("pass", [])
    strict = plates.inspect(good, false_reject_rate=0.5)
    assert plates.inspect(good, false_reject_rate=0.001).anomaly < usual.anomaly < strict.anomaly
    assert plates.manage.change_thresholds(false_reject_rate=0.5).false_reject_rate == 0.5
    assert plates.inspect(good).anomaly == strict.anomaly
    plates.manage.set_thresholds()
    assert plates.inspect(good).anomaly == usual.anomaly


def test_what_cannot_be_inspected_says_why(parts, plates):
    with pytest.raises(Conflict, match='"inspect": true'):
        parts.inspect(png(0))
    with pytest.raises(BadInput, match="no label"):
        plates.inspect(png(0), label="lid")
    with pytest.raises(BadInput, match="camera=NAME"):
        plates.inspect(png(0), each="region")
    with pytest.raises(BadInput, match="needs a label"):
        plates.teach(None, png(0), background=True, bad=True)


def test_each_object_and_each_region_has_its_own_verdict(plates, show):
    frame = np.hstack([assembly(52, light=0)[0], assembly(53, "swapped", light=0)[0]])
    found = plates.inspect(frame, order="rgb", each="object")
    assert found.status == "fail"
    assert [one.status for one in sorted(found.parts, key=lambda one: one.box.x)] == ["pass", "fail"]
    show(frame)
    plates.cameras.save_regions("bench", {"left": (0, 0, SIDE, SIDE), "right": (SIDE, 0, SIDE, SIDE)})
    slots = plates.inspect(camera="bench", each="region").parts
    plates.cameras.save_regions("bench", {})
    assert [(one.name, one.status) for one in slots] == [("left", "pass"), ("right", "fail")]
    empty = plates.inspect(np.full((SIDE, SIDE, 3), 55, np.uint8), order="rgb", each="object")
    assert (empty.status, empty.parts, empty.reason) == ("fail", [], "No part was found.")


def test_a_watch_gives_a_part_its_verdict(plates, show):
    show(assembly(54, "added")[0])
    with closing(plates.cameras.watch("bench", task="inspect")) as events:
        event = next(event for event in events if event.type == "inspected")
    assert (event.label, event.part.status, event.part.id) == ("plate", "fail", 1)


def test_the_command_line_writes_a_sheet_and_measures_folders(live, plates, tmp_path):
    write(tmp_path / "in", {"good/a.png": png(51), "bad/b.png": png(55, "moved"), "bad/c.png": png(56)})
    where = ("--url", live.url, "--model", plates.model)
    done = command("inspect", "in", "--csv", "out.csv", "--save", "maps", "--strict", *where, cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    rows = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert [(row["name"][-5:], row["status"]) for row in rows] == [
        ("b.png", "fail"),
        ("c.png", "pass"),
        ("a.png", "pass"),
    ]
    assert (tmp_path / "maps" / "b.inspected.jpg").exists()
    done = command("evaluate", "in", "--json", "--max-bad-passed", "0.1", *where, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["good_refused"], result["bad_passed"], result["passed"]) == (
        4,
        0,
        0.5,
        ["bad/c.png"],
    )


def test_bad_check_parts_hold_back_a_version_that_passes_them(live):
    client = live.client()
    client.teach("plate", png(70, "scratched"), bad=True)
    assert teach(client, detect=False).report.inspection.labels[0].bad == 1
    with pytest.raises(BadInput, match="already taught"):
        client.teach("plate", png(0), bad=True, check=True)
    lacking = [png(seed, "missing") for seed in range(60, 63)]
    assert client.teach("plate", *lacking, bad=True, check=True).checks == 3
    assert not client.inspect(png(0)).stale
    client.teach("plate", *(encode(assembly(seed, "missing")[0], "JPEG") for seed in range(60, 63)))
    spoilt = client.train()
    assert not spoilt.active
    assert {(one.before, one.after) for one in spoilt.comparison.changed} == {("fail", "pass")}
