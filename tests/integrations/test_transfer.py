import hashlib
import io
import json
import subprocess
import sys
import threading

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import robosight
from robosight.bundle import Bundle
from robosight.camera.decode import encode
from robosight.camera.rendered import close_up, scene
from robosight.errors import BadInput, Conflict, RobosightError
from robosight.files.part import Part
from robosight.schemas.networks import NetworkConfig
from robosight.service.limits import ServiceLimits
from tests.integrations.files import answers, forged, locked, members, zipped
from tests.labels import ODD_LABELS
from tests.running import TAUGHT, Service, command, environment, eventually, photo


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("other"), api_key="full", fleet_key="look", max_upload_bytes=30 << 20) as it:
        it.client("first").teach("die", photo("die", 0))  # So that the two services give out different image ids.
        yield it
    assert "Traceback" not in it.log


@pytest.fixture(scope="module")
def source(service):
    client = service.taught()
    client.manage.set_thresholds(accept=0.31, reject=0.11, labels={"can": {"accept": 1.0, "reject": 0.2}})
    return client


@pytest.fixture(scope="module")
def whole(service, source):
    return service.http.get("/v1/export", params={"model": source.model, "examples": True}).content


def test_an_import_and_a_loaded_file_answer_as_the_source_does(source, other, tmp_path):
    file, copy = source.transfer.export_to(tmp_path / "m.robosight"), other.client()
    copy.transfer.import_from(file)
    assert answers(copy) == answers(source) == answers(robosight.load(file))
    assert copy.manage.thresholds() == source.manage.thresholds()
    assert not any(name.startswith("examples") for name in members(file.read_bytes()))


def test_a_loaded_model_takes_what_the_client_takes(source, tmp_path):
    local, pixels = robosight.load(source.transfer.export_to(tmp_path / "m")), close_up("can", 9)
    (tmp_path / "can.png").write_bytes(encode(pixels, "PNG"))
    for image, options in [
        (tmp_path / "can.png", {"top": 1, "explain": True}),
        (pixels[..., ::-1], {"order": "bgr", "box": (20.2, 10, 280, 220), "accept": 0.0}),
        (pixels[..., 1], {}),
    ]:
        here, there = (seer.classify(image, **options).model_dump(exclude={"elapsed_ms"}) for seer in (local, source))
        assert here == there
    with pytest.raises(BadInput, match="reject"):
        local.classify(pixels, order="rgb", accept=0.1, reject=0.9)
    with pytest.raises(BadInput, match="nowhere"):
        robosight.load(tmp_path / "nowhere")


def test_detection_travels_too(service, other, tmp_path):
    source, copy = service.taught(method="sdfn"), other.client()
    picture, boxes = scene(TAUGHT, 3)
    source.teach_scene(picture, boxes, order="rgb")
    copy.transfer.import_from(file := source.transfer.export_to(tmp_path / "m", examples=True))
    found = [seer.detect(picture, order="rgb", accept=0.05) for seer in (source, copy, robosight.load(file))]
    assert found[0].objects
    assert found[0].objects == found[1].objects == found[2].objects
    assert [each.stale for each in found] == [True] * 3
    assert copy.manage.images(kind="scene").images[0].boxes == boxes


def test_loading_needs_no_web_framework(source, tmp_path):
    file = source.transfer.export_to(tmp_path / "m")
    script = (
        f"import robosight, sys; robosight.load({str(file)!r}); print({{'fastapi', 'starlette'}} & {{*sys.modules}})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=environment(), text=True).strip() == "set()"


def test_examples_travel_with_their_meaning_and_can_be_trained_again(service, other, tmp_path):
    source, copy = service.client(), other.client()
    for label, name in zip(ODD_LABELS, ["mug", "can", "gear", "ball", "nut", "key", "die", "bolt"], strict=True):
        source.teach(label, photo(name, 0), photo(name, 1))
    source.teach("007", photo("mug", 0), box=(10, 10, 90, 80))
    source.teach(None, photo("brick", 0), background=True)
    source.teach("곽", photo("gear", 7), calibration=True)
    source.teach("007", photo("mug", 8), check=True)
    source.teach("never taught", photo("cone", 8), box=(5, 5, 100, 100), check=True)
    source.teach(None, photo("brick", 8), background=True, check=True)
    source.teach_scene(photo("key", 8), [{"label": "007", "box": (10, 10, 90, 80)}], check=True)
    source.teach_scene(photo("key", 9), [], check=True)
    source.train(features="luminance")
    assert not copy.transfer.import_from(source.transfer.export_to(tmp_path / "m", examples=True)).stale

    def taught(client):
        images = client.manage.images().images
        return [(i.model_dump(exclude={"id", "created_at"}), client.manage.image_file(i.id)) for i in images]

    assert taught(copy) == taught(source)
    assert copy.manage.images(kind="check").total == 5
    nearest = copy.classify(photo("can", 1), explain=True).explanation.nearest[0]
    assert copy.manage.image_file(nearest.id) == photo("can", 1)
    assert sorted(copy.train().labels) == sorted(ODD_LABELS)


def test_vectors_travel(service, other, tmp_path):
    source, copy, random = service.client(), other.client(), np.random.default_rng(0)
    for label in range(2):
        source.teach_vectors(str(label), random.normal(label * 5, 1, (6, 4)))
    source.train(features="vector")
    copy.transfer.import_from(file := source.transfer.export_to(tmp_path / "m", examples=True))
    told = [seer.classify_vector([5, None, 5, 4]).candidates for seer in (source, copy, robosight.load(file))]
    assert told[0] == told[1] == told[2]
    assert copy.train().report.examples == 12


def test_nothing_is_replaced_or_forgotten_unless_asked(source, other, tmp_path):
    file, copy = source.transfer.export_to(tmp_path / "m"), other.taught(objects=("nut", "key"), pictures=2)
    with pytest.raises(Conflict, match="replace=true"):
        copy.transfer.import_from(file)
    assert copy.manage.images().total == 4
    assert copy.transfer.import_from(file, replace=True).version == 2  # Its 1 stood for another version.
    assert (copy.manage.images().total, copy.classify(photo("mug", 0)).label) == (0, "mug")

    copy.teach("nut", photo("nut", 0), photo("nut", 1))
    again = other.client()
    again.transfer.import_from(copy.transfer.export_to(tmp_path / "partial", examples=True))
    for client in (copy, again):
        with pytest.raises(Conflict, match="without its examples"):
            client.train()
    assert copy.train(replace=True).labels == ["nut"]


def test_a_model_that_an_import_replaced_can_be_rolled_back_to_with_its_thresholds(source, other, whole):
    copy = other.taught(objects=("nut", "key", "mug"), pictures=2)
    copy.train()
    copy.manage.roll_back()
    copy.manage.set_thresholds(accept=0.99, reject=0.98, labels={"nut": {"accept": 0.995}})

    def behaviour(client):
        return [each | {"stale": None, "version": None} for each in answers(client)], client.manage.thresholds().user

    before = behaviour(copy)
    other.http.post("/v1/import", params={"model": copy.model, "replace": True}, content=whole).raise_for_status()
    assert [(each.version, each.stale) for each in copy.manage.versions()] == [(3, False), (2, True), (1, True)]
    assert behaviour(copy) == behaviour(source)
    assert copy.manage.roll_back().version == 1
    assert behaviour(copy) == before
    copy.manage.set_thresholds(accept=0.5)
    copy.manage.roll_back(2)
    assert copy.manage.thresholds().user.accept == 0.5
    copy.manage.roll_back(3)
    assert behaviour(copy) == behaviour(source)


@pytest.mark.parametrize("workers", [1, 2])
def test_an_import_whose_caller_has_left_changes_nothing(whole, tmp_path, workers):
    with Service(tmp_path, workers=workers) as service:
        client = service.taught("default", objects=("nut", "key"), pictures=2)
        before = answers(client), client.manage.images(), client.manage.versions()
        with locked(service):
            with pytest.raises(httpx.ReadTimeout):
                service.http.post("/v1/import?replace=true", content=whole, timeout=httpx.Timeout(60, read=0.5))
            client.manage.models()
        eventually(lambda: "An import was stopped" in service.log)
        assert (answers(client), client.manage.images(), client.manage.versions()) == before
    assert "Traceback" not in service.log


def test_the_fleet_key_exports_but_never_gets_a_picture(other, whole):
    other.http.post("/v1/import?model=keyed", content=whole).raise_for_status()
    robot = {"Authorization": "Bearer look"}
    assert other.http.get("/v1/export?model=keyed", headers=robot).status_code == 200
    assert other.http.get("/v1/export?model=keyed&examples=true", headers=robot).status_code == 403
    assert other.http.post("/v1/import?model=new", content=whole, headers=robot).status_code == 403
    assert other.http.get("/v1/export?model=first").json()["code"] == "not_trained"


def with_last_example(data, content=None, **fields):
    listing, files = json.loads(members(data)["examples.json"]), {}
    if content is not None:
        fields["sha256"] = hashlib.sha256(content).hexdigest()
        files[f"examples/{fields['sha256']}"] = content
    listing[-1] |= fields
    return forged(data, files | {"examples.json": json.dumps(listing).encode()})


def test_a_blank_frame_that_an_earlier_release_stored_is_imported(other, whole):
    blank = encode(np.full((240, 320, 3), (0, 0, 255), np.uint8), "PNG")
    other.http.post("/v1/import?model=blank", content=with_last_example(whole, blank)).raise_for_status()
    copy = other.client("blank")
    assert copy.manage.image_file(copy.manage.images().images[-1].id) == blank


def first_sha256(data):
    return json.loads(members(data)["examples.json"])[0]["sha256"]


CUT_PNG = encode(close_up("mug", 0), "PNG")[:900]
SPOILT = {
    "empty": (lambda data: b"", "not_a_model", "empty"),
    "a picture": (lambda data: photo("mug", 0), "not_a_model", "not a ZIP"),
    "a ZIP of pictures": (lambda data: zipped({"mug/1.jpg": photo("mug", 0)}), "not_a_model", "manifest"),
    "cut short": (lambda data: data[:-100], "damaged_model", "truncated"),
    "newer": (lambda data: forged(data, format=99, thresholds="new"), "newer_format", "Upgrade"),
    "other bytes": (lambda data: zipped(members(data) | {"version.safetensors": b"x"}), "damaged_model", "checksum"),
    "no report": (lambda data: zipped(members(data) | {"report.json": None}), "damaged_model", "lacks report"),
    "no version": (lambda data: forged(data, {"version.safetensors": b"\0" * 64}), "damaged_model", "damaged"),
    "thresholds": (lambda data: forged(data, thresholds={"accept": 7}), "damaged_model", "accept"),
    "huge number": (lambda data: forged(data, version=2**70), "damaged_model", "version"),
    "a bomb": (lambda data: zipped(members(data) | {"report.json": bytes(31 << 20)}), "too_large", "max_upload"),
    "bad picture": (lambda data: with_last_example(data, CUT_PNG), "damaged_image", "The example"),
    "bad vector": (lambda data: with_last_example(data, b"abc", vector=True), "damaged_model", "vector"),
    "no label": (lambda data: with_last_example(data, label=None), "damaged_model", "label"),
    "a path": (lambda data: with_last_example(data, sha256="../../lock"), "damaged_model", "lacks"),
    # This one is found only inside the transaction, when the old pictures have been deleted already.
    "two labels": (lambda data: with_last_example(data, sha256=first_sha256(data)), "conflicting_labels", "taught"),
}


@pytest.fixture(scope="module")
def victim(other):
    return other.taught(objects=("nut", "key"), pictures=2)


@pytest.mark.parametrize("fault", SPOILT)
def test_a_bad_file_is_refused_with_the_reason_and_changes_nothing(other, victim, whole, fault):
    def everything():
        return other.http.get("/v1/models").json(), answers(victim), sorted((other.data / "versions").iterdir())

    spoil, code, reason = SPOILT[fault]
    before = everything()
    for model in (victim.model, "fresh"):
        reply = other.http.post("/v1/import", params={"model": model, "replace": True}, content=spoil(whole))
        assert (reply.status_code // 100, reply.json()["code"]) == (4, code)
        assert reason in reply.json()["detail"]
    assert everything() == before


def opened(data):
    bundle = Bundle(Part("model", io.BytesIO(data), 0, len(data)), ServiceLimits().upload)
    pictures = [(image, bundle.image_file(image)) for image in bundle.images()]
    return bundle.manifest, bundle.version(NetworkConfig())[0], bundle.report(), pictures


@given(
    st.lists(st.tuples(st.integers(-2500, 900) | st.integers(0, 2**30), st.integers(1, 255)), min_size=1, max_size=3)
)
def test_changed_bytes_are_noticed_or_change_nothing(whole, flips):
    data = bytearray(whole)
    for place, bits in flips:
        data[place % len(data)] ^= bits
    try:
        outcome = opened(bytes(data))
    except RobosightError as error:
        outcome = error.status
    assert outcome in (413, 415, 422) or outcome == opened(whole)


def test_the_commands_move_a_model(service, source, other, tmp_path):
    assert command("export", "-m", source.model, "--examples", cwd=tmp_path, url=service.url).returncode == 0
    (file,) = tmp_path.iterdir()
    arguments, settings = ("import", file, "-m", "moved"), {"url": other.url, "api_key": "full"}
    assert "3 labels" in command(*arguments, **settings).stdout
    assert answers(other.client("moved")) == answers(source)
    assert "already" in command(*arguments, **settings).stderr
    kept = file.read_bytes()
    assert "no model" in command("export", file, "-m", "absent", url=service.url).stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [kept]


def test_a_backup_of_a_busy_service_is_a_whole_data_folder(whole, source, tmp_path):
    done = threading.Event()
    with Service(tmp_path / "busy", keep_versions=1) as busy:

        def churn():
            while not done.is_set():  # Each import prunes a version file that a backup may be about to copy.
                busy.http.post("/v1/import?replace=true", content=whole).raise_for_status()

        busy.http.post("/v1/import", content=whole).raise_for_status()
        thread = threading.Thread(target=churn)
        thread.start()
        try:
            result = command("backup", tmp_path / "restored/data", data=busy.data)
        finally:
            done.set()
            thread.join()
        assert result.returncode == 0, result.stderr
        assert "exists already" in command("backup", busy.data, data=busy.data).stderr
    with Service(tmp_path / "restored") as restored:
        client = restored.client("default")
        assert [a["candidates"] for a in answers(client)] == [a["candidates"] for a in answers(source)]
        assert client.train().report.examples == 15
