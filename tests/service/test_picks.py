"""Picks as a user meets them: over HTTP, from the client, on the command line and from an exported file."""

import csv
import json

import cv2
import numpy as np
import pytest

import robosight
from robosight.camera.decode import EncodedPicture, encode
from robosight.errors import BadInput, Conflict
from robosight.models.dataset import Dataset, Scene
from robosight.models.picking.grips import fit_grips
from robosight.schemas.base import LabelledBox
from robosight.schemas.trainings.parts import PartSettings
from tests.models.geometry.cell import textured
from tests.models.picking.blocks import LENS, Block, camera, traced
from tests.running import command

VIEW = camera()
BLOCKS = [Block("bar", -0.1, 0.05, 30), Block("tile", 0.09, -0.04, 10, (0.06, 0.06, 0.035))]
RGB, DEPTH, _ = traced(BLOCKS, VIEW, noise=0.001)
FILE, DEPTH_FILE = encode(RGB, "PNG"), cv2.imencode(".png", DEPTH)[1].tobytes()


def close_up(block, degrees):
    return encode(traced([block._replace(x=0, y=0, degrees=degrees)], VIEW)[0][100:260, 160:320], "PNG")


def assert_right(picks, frame_id="camera"):
    assert (picks.frame_id, [one.label for one in picks.picks]) == (frame_id, ["tile", "bar"])
    for pick, block in zip(picks.picks, BLOCKS[::-1], strict=True):
        position = (VIEW.pose @ [*pick.position, 1])[:3] if frame_id == "camera" else pick.position
        assert np.linalg.norm(position - block.top) < 0.002


@pytest.fixture(scope="module")
def client(service):
    client = service.client()
    for block in BLOCKS:
        client.teach(block.label, *(close_up(block, degrees) for degrees in (0, 50, 110)))
    client.train(features="embedding")
    service.http.put("/v1/cameras/picker/lens", json=LENS.model_dump()).raise_for_status()
    return client


def test_every_interface_gives_the_same_picks(service, client, tmp_path):
    query, files = {"model": client.model, "as_camera": "picker"}, {"image": FILE, "depth": DEPTH_FILE}
    by_http = service.http.post("/v1/pick", params=query, files=files).raise_for_status().json()["picks"]
    by_client = client.pick(RGB, order="rgb", depth=DEPTH / 1000, lens=LENS)
    assert_right(by_client)
    assert by_client.model_dump(mode="json")["picks"] == by_http
    client.transfer.export_to(tmp_path / "model.robosight")
    calibration = service.http.get("/v1/cameras/picker/calibration").json()
    (tmp_path / "picker.json").write_text(json.dumps(calibration))
    local = robosight.load(tmp_path / "model.robosight")
    for given in (calibration, tmp_path / "picker.json"):
        assert local.pick(FILE, depth=DEPTH, calibration=given).picks == by_client.picks
    for given, words in (
        (None, "`lens`"),
        ("absent.json", "cannot be read"),
        (tmp_path / "model.robosight", "is not a"),
    ):
        with pytest.raises(BadInput, match=words):
            local.pick(FILE, depth=DEPTH, calibration=given)

    (tmp_path / "table.png").write_bytes(FILE)
    (tmp_path / "depth.png").write_bytes(DEPTH_FILE)
    options = ["--depth", "depth.png", "--as-camera", "picker", "--save", "picks.jpg", "--csv", "picks.csv", "--json"]
    done = command("pick", "table.png", *options, "--model", client.model, cwd=tmp_path, url=service.url)
    assert json.loads(done.stdout)["picks"] == by_http
    rows = list(csv.DictReader((tmp_path / "picks.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [[float(row[axis]) for axis in "xyz"] for row in rows] == [one["position"] for one in by_http]
    x, y = map(round, by_client.picks[0].pixel)
    assert np.abs(EncodedPicture((tmp_path / "picks.jpg").read_bytes()).rgb()[y, x] - RGB[y, x].astype(int)).max() > 80


def test_heights_and_grips_are_kept_through_training_and_renaming(service, client, tmp_path):
    corners = np.array([(x, y, 0, 1) for x in (-0.15, 0.15) for y in (-0.1, 0.1)])
    pixels = VIEW.project((corners @ np.linalg.inv(VIEW.pose).T)[:, :3])
    points = [{"pixel": list(pixel), "table": list(corner[:2])} for pixel, corner in zip(pixels, corners, strict=True)]
    service.http.put("/v1/cameras/flat/lens", json=LENS.model_dump()).raise_for_status()
    service.http.put(
        "/v1/cameras/flat/table", json={"points": points, "units": "m", "size": LENS.size}
    ).raise_for_status()
    assert client.pick(FILE, as_camera="flat").left_out == {"no_height": 2}
    client.train(parts={"tile": {"height": 0.035}, "bar": {"height": 0.02}})
    assert_right(client.pick(FILE, as_camera="flat"), "table")

    (tmp_path / "bar.png").write_bytes(close_up(BLOCKS[0], 0))
    options = ["--picture", "bar.png", "--at", "110,80", "--model", client.model]
    assert command("part", "bar", *options, cwd=tmp_path, url=service.url).returncode == 0
    client.manage.rename_label("bar", "rod")
    client.train()
    try:
        (pick,) = client.pick(FILE, as_camera="flat", label="rod").picks
        assert np.linalg.norm(pick.position - BLOCKS[0].top) == pytest.approx(30 * 0.48 / 520, abs=0.002)
        with pytest.raises(BadInput, match="none of its examples"):
            client.train(parts={"rod": {"grip": {"picture": "other.png", "at": [1, 1]}}})
    finally:
        client.manage.roll_back(1)


def test_a_grip_marked_on_a_whole_frame_teaches_only_its_part(service, client, tmp_path):
    def mark(label, pixel):
        options = ["--picture", "frame.png", "--at", "{},{}".format(*pixel), "--model", client.model]
        return command("part", label, *options, cwd=tmp_path, url=service.url)

    (tmp_path / "frame.png").write_bytes(FILE)
    bar = next(one for one in client.detect(FILE).objects if one.label == "bar")
    try:
        missed = mark("tile", bar.center)
        assert (missed.returncode, "--box" in missed.stderr, client.manage.taught_from(FILE)) == (1, True, [])
        assert mark("bar", bar.center).returncode == 0
        assert [(one.label, tuple(one.box)) for one in client.manage.taught_from(FILE)] == [("bar", bar.box)]
    finally:
        for one in client.manage.taught_from(FILE):
            client.manage.delete_image(one.id)
        client.manage.roll_back(1)


def test_a_grip_can_be_marked_on_a_scene(client):
    picture, objects = EncodedPicture(FILE), client.detect(FILE).objects
    scene = Scene(1, "frame.png", "digest", lambda: picture, [LabelledBox(label=o.label, box=o.box) for o in objects])
    bar = next(one for one in objects if one.label == "bar")
    marked = {"bar": PartSettings(grip={"picture": "frame.png", "at": bar.center})}
    assert fit_grips(marked, Dataset([], [scene]), lambda _: objects)["bar"].offset == (0, 0)


def test_without_depth_what_is_not_of_the_searched_size_is_still_in_the_way(client):
    calibration = client.cameras.calibration("sizes")
    corners = np.array([(x, y, 0, 1) for x in (-0.15, 0.15) for y in (-0.1, 0.1)])
    calibration.save_lens(LENS)
    pixels = VIEW.project((corners @ np.linalg.inv(VIEW.pose).T)[:, :3])
    calibration.save_table(zip(pixels, corners[:, :2], strict=True), "m", LENS.size)
    options = {"as_camera": "sizes", "part_height": 0.035, "max_size": 0.16, "gripper": "suction"}
    assert [one.label for one in client.pick(FILE, **options).picks] == ["tile"]
    assert client.pick(FILE, body=0.5, **options).left_out == {"crowded": 1}


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"depth": DEPTH}, BadInput, "as_camera"),
        ({"as_camera": "nobody", "depth": DEPTH}, Conflict, "no lens"),
        ({"as_camera": "picker"}, Conflict, "how far away"),
        ({"as_camera": "picker", "depth": FILE}, BadInput, "colour PNG"),
        ({"as_camera": "picker", "depth": DEPTH_FILE[:2000]}, BadInput, "depth"),
        ({"as_camera": "picker", "depth": DEPTH.T}, BadInput, "360x480"),
        ({"as_camera": "picker", "depth": DEPTH * 1.0}, BadInput, "metres"),
        ({"as_camera": "picker", "depth": DEPTH, "stroke": 85}, BadInput, "write 0.085"),
        ({"as_camera": "picker", "depth": DEPTH, "area": (0, 0, 400, 300)}, BadInput, "in metres"),
        ({"as_camera": "picker", "depth": DEPTH, "label": "nut"}, BadInput, "not taught"),
    ],
)
def test_what_cannot_give_a_right_pose_is_refused(client, options, error, words):
    with pytest.raises(error, match=words):
        client.pick(FILE, **options)


def test_a_knocked_camera_gives_no_places_until_it_is_back_or_calibrated_again(service, client, tmp_path):
    table = cv2.cvtColor(cv2.resize(textured(0), LENS.size), cv2.COLOR_GRAY2RGB)
    table[60:300, 60:420] = RGB[60:300, 60:420]
    (tmp_path / "table.png").write_bytes(still := encode(table, "PNG"))
    knocked, calls = encode(np.roll(table, 5, axis=1), "PNG"), client.cameras.calibration("knocked")
    calls.save_lens(LENS)
    marks = [((x, y), (x, -y)) for x in (0, 480) for y in (0, 360)]
    calls.save_table(marks, size=LENS.size)
    calls.save_hand_eye({"mounting": "fixed", "pose": "0,0,0.5,1,0,0,0"})
    taken = command("calibration", "table.png", "--landmarks", "--camera", "knocked", cwd=tmp_path, url=service.url)
    assert f"Landmarks: {calls.get().landmarks['table'].count}" in taken.stdout
    client.transfer.export_to(tmp_path / "model.robosight")
    local = robosight.load(tmp_path / "model.robosight")
    for ask in (
        lambda: client.detect(knocked, table="knocked"),
        lambda: client.pick(knocked, as_camera="knocked"),
        lambda: local.detect(knocked, calibration=calls.get()),
        lambda: local.pick(knocked, calibration=calls.get()),
    ):
        with pytest.raises(Conflict, match=r"has moved.* 5 pixels"):
            ask()
    assert client.pick(still, as_camera="knocked", unknown=False).frame_id == "base"

    calls.save_table(marks, size=LENS.size)
    assert client.detect(knocked, table="knocked").version
    with pytest.raises(Conflict, match="hand-eye calibration again"):
        client.pick(knocked, as_camera="knocked")
    calls.forget("landmarks")
    assert client.pick(knocked, as_camera="knocked", unknown=False).frame_id == "base"


def test_other_routes_do_not_pass_over_a_depth_map(service, client):
    reply = service.http.post("/v1/detect", params={"model": client.model}, files={"image": FILE, "depth": DEPTH_FILE})
    assert reply.json()["code"] == "unknown_field"


def test_a_model_that_is_blind_to_untaught_obstacles_says_so_and_a_deleted_label_loses_its_height(service):
    client = service.taught(objects=("mug", "can"), pictures=2, method="sdfn", parts={"can": {"height": 0.1}})
    service.http.put("/v1/cameras/blind/lens", json=LENS.model_dump()).raise_for_status()
    hand_eye = {"mounting": "fixed", "pose": "0,0,0.5,1,0,0,0", "table": {"normal": [0, 0, 1], "offset": 0}}
    service.http.put("/v1/cameras/blind/hand-eye", json=hand_eye).raise_for_status()
    with pytest.raises(Conflict, match="unknown=false"):
        client.pick(FILE, as_camera="blind")
    assert client.pick(FILE, as_camera="blind", unknown=False).frame_id == "base"
    client.manage.delete_label("can")
    assert client.train().settings.parts == {}
