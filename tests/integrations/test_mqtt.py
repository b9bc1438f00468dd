import asyncio
import base64
import gc
import json
import re
import signal
import subprocess
import unicodedata
from collections import Counter

import cv2
import numpy as np
import psutil
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from robosight.camera.decode import encode
from robosight.camera.rendered import OBJECTS, close_up, scene
from robosight.schemas.links import LinksConfig
from robosight.schemas.live.calibration import Lens
from robosight.service.bridges.mqtt.session import Session
from tests.integrations.broker import Broker
from tests.integrations.files import zipped
from tests.integrations.scenery import PATIENT, SURE, show
from tests.labels import KAESE, KAESE_DECOMPOSED, ODD_LABELS
from tests.models.inspection.assemblies import assembly
from tests.programs import need
from tests.running import TAUGHT, Service, command, eventually, photo

LABEL = "a+#/../Käse"
STATE, EVENTS = "robosight/watch/belt/state", "robosight/watch/belt/events"


def watching(folder, broker):
    show(folder / "camera.jpg", photo("can", 0))
    watches = json.dumps({"belt": {"camera": "top"}})
    return Service(folder, "--mqtt", broker.url, "--camera", f"top={folder}/camera.jpg", watches=watches, **PATIENT)


def teach(service):
    client = service.taught("default", **SURE)
    client.manage.rename_label("mug", LABEL)
    client.train()
    return client


def retained(broker):
    """Give the state that a newcomer is told, or None."""
    with broker.peer() as peer:
        peer.client.publish("marker", "")  # It comes back after all that was retained.
        eventually(lambda: peer.on("marker"))
        return next((json.loads(message.payload)["state"] for message in peer.on(STATE) if message.retain), None)


def retains(broker, **wanted):
    eventually(lambda: wanted.items() <= (retained(broker) or {}).items())


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mqtt")
    with Broker(folder) as broker, watching(folder, broker) as service:
        yield broker, service, teach(service), folder / "camera.jpg"
    assert "Traceback" not in service.log


@pytest.fixture
def peer(linked):
    with linked[0].peer() as peer:
        peer.wait_for_status(b"online")
        yield peer


def test_a_request_in_any_form_is_answered_as_over_http(linked, peer):
    picture, pixels = encode(close_up("mug", 0), "PNG"), close_up("mug", 0)
    expected = linked[2].classify(picture, top=2).model_dump(mode="json", exclude={"elapsed_ms"})
    raw = [("pixels", "rgb8"), ("width", "320"), ("height", "240")]
    replies = [
        peer.ask("classify", picture, UserProperty=[("top", "2"), ("id", "x")]),
        peer.ask("classify", {"image": base64.b64encode(picture).decode(), "top": 2, "id": 7}),
        peer.ask("classify", pixels.tobytes(), UserProperty=[("top", "2"), *raw]),
    ]
    assert expected["label"] == LABEL
    for reply, tag in zip(replies, ("x", 7, None), strict=True):
        assert (expected | {"id": tag}).items() <= json.loads(reply.payload).items()
    assert json.loads(peer.ask("classify", {"camera": "top"}).payload)["frame"]["camera"] == "top"


def test_odd_labels_come_whole_through_the_api_a_zip_an_export_an_import_and_mqtt(linked, peer, tmp_path):
    source, copy = linked[1].client(), linked[1].client()
    objects = dict(zip(ODD_LABELS, OBJECTS, strict=False))

    def upload(files, **query):
        query["model"] = source.model
        assert linked[1].http.post("/v1/images", params=query, content=zipped(files)).json()["added"] == len(files)

    for label, name in objects.items():
        source.teach(label, photo(name, 0))
    source.teach(KAESE_DECOMPOSED, photo(objects[KAESE], 2))
    folders = {unicodedata.normalize("NFD", label): name for label, name in objects.items() if "/" not in label}
    upload({f"{folder}/1.jpg": photo(name, 1) for folder, name in folders.items()})
    for label in ("1/4 nut", "../x"):  # No folder can have these names.
        upload({"1.jpg": photo(objects[label], 1)}, label=label)
    source.train(**SURE)
    source.manage.set_thresholds(labels={label: {"accept": 0.25} for label in ODD_LABELS})
    copy.transfer.import_from(source.transfer.export_to(tmp_path / "m", examples=True))

    assert Counter(image.label for image in copy.manage.images().images) == Counter([*ODD_LABELS * 2, KAESE])
    assert sorted(copy.manage.thresholds().user.labels) == sorted(ODD_LABELS)
    for label, name in objects.items():
        reply = json.loads(peer.ask("classify", photo(name, 1), UserProperty=[("model", copy.model)]).payload)
        assert (reply["status"], reply["label"]) == ("match", label)


def test_detect_and_pick_are_answered_on_the_requests_own_topic(linked, peer):
    client, picture = linked[1].taught(method="sdfn"), encode(scene(TAUGHT, 3)[0])
    options = [("model", client.model), ("accept", "0.05")]
    reply = peer.ask("detect", picture, "arm/in", ResponseTopic="arm/in", CorrelationData=b"\0\1", UserProperty=options)
    expected = client.detect(picture, accept=0.05).model_dump(mode="json")["objects"]
    assert expected
    assert (json.loads(reply.payload)["objects"], reply.properties.CorrelationData) == (expected, b"\0\1")

    depth, lens = np.full((480, 640), 600, np.uint16), Lens(size=(640, 480), fx=600, fy=600, cx=320, cy=240)
    for x, y, width, height in (one["box"] for one in expected):
        depth[y : y + height, x : x + width] = 570
    files = {"image": picture, "depth": cv2.imencode(".png", depth)[1].tobytes()}
    request = {name: base64.b64encode(file).decode() for name, file in files.items()}
    options = {"model": client.model, "accept": 0.05, "gripper": "suction"}
    picks = client.pick(picture, depth=files["depth"], lens=lens, accept=0.05, gripper="suction").model_dump(
        mode="json"
    )
    assert picks["picks"]
    reply = peer.ask("pick", request | options | {"lens": lens.model_dump()})
    assert json.loads(reply.payload)["picks"] == picks["picks"]


def test_a_part_is_inspected(linked, peer):
    client = linked[1].client()
    client.teach("plate", *(encode(assembly(seed)[0]) for seed in range(6)))
    client.train(inspect=True, detect=False, features="embedding", any_rotation=False)
    for fault, status in ((None, "pass"), ("missing", "fail")):
        reply = peer.ask("inspect", encode(assembly(51, fault)[0]), UserProperty=[("model", client.model)])
        assert json.loads(reply.payload)["status"] == status


@pytest.mark.parametrize(
    "topic", [STATE, "$SYS/x", "robosight/status", "robosight/request/classify", "other/request/pick", "a/" * 300]
)
def test_a_request_cannot_have_its_reply_pass_for_something_else(peer, topic):
    assert json.loads(peer.ask("classify", {"id": 5}, ResponseTopic=topic).payload)["id"] == 5


@pytest.mark.parametrize(
    ("task", "payload", "code", "tag"),
    [
        ("classify", b"", "empty_image", None),
        ("classify", b"hello", "not_an_image", None),
        ("classify", b'{"id": ', "bad_input", None),
        ("classify", {"id": [1]}, "bad_input", None),
        ("classify", {"id": 1, "image": "*"}, "bad_input", 1),
        ("classify", {"id": 2, "camera": "top", "modle": "x"}, "bad_input", 2),
        ("classify", {"id": '"\n', "camera": "side"}, "no_such_camera", '"\n'),
        ("detect", {"id": 4, "camera": "top", "model": "none"}, "no_such_model", 4),
        ("detect", {"id": 6, "camera": "top", "depth": "AAAA"}, "bad_input", 6),
        ("pick", {"id": 7, "camera": "top", "depth": "AAAA"}, "bad_input", 7),
        ("train", {"id": 5}, "no_such_task", 5),
    ],
)
def test_a_bad_request_gets_a_problem_with_its_id(peer, task, payload, code, tag):
    reply = json.loads(peer.ask(task, payload).payload)
    assert (reply["code"], reply["id"]) == (code, tag)


def test_each_change_is_one_event_and_a_fault_replaces_the_retained_state(linked):
    broker, _, _, camera = linked
    retains(broker, label="can")
    with broker.peer() as peer:
        show(camera, photo("mug", 0))
        retains(broker, label=LABEL)
        show(camera, None)
        eventually(lambda: "fault" in [event["type"] for event in peer.json(EVENTS)])
        assert (retained(broker) or {"label": None})["label"] is None
        retains(broker, status="fault")
        assert [(event["type"], event["label"]) for event in peer.json(EVENTS)] == [("changed", LABEL), ("fault", None)]
        assert {message.topic for message in peer.heard} <= {STATE, EVENTS, "robosight/status", "marker"}
    show(camera, photo("can", 0))


def test_no_old_state_outlives_a_broker_restart_a_stop_or_a_kill(tmp_path):
    broker, camera = Broker(tmp_path), tmp_path / "camera.jpg"
    with watching(tmp_path, broker) as service:  # Before the broker is there.
        client = teach(service)
        with broker:
            retains(broker, label="can")
        show(camera, photo("gear", 0))
        eventually(lambda: client.cameras.watches()[0].state.label == "gear")
        show(camera, None)
        eventually(lambda: client.cameras.watches()[0].state.status == "fault")
        with broker, broker.peer() as peer:
            retains(broker, status="fault", label=None)
            assert json.loads(peer.ask("classify", photo("can", 0)).payload)["label"] == "can"
            assert not peer.on(EVENTS)  # That gear has long gone.

            show(camera, photo("can", 0))
            retains(broker, label="can")
            assert service.stop() == 0
            peer.wait_for_status(b"offline")
            assert peer.json(STATE)[-1]["state"]["fault"]["code"] == "stopping"
            assert "Traceback" not in service.log

            peer.client.publish("robosight/request/classify", '{"id": "old"}', qos=1, retain=True).wait_for_publish()
            service.start()
            retains(broker, label="can")
            assert "old" not in [reply["id"] for reply in peer.json("robosight/reply")]
            service.stop(signal.SIGKILL)
            peer.wait_for_status(b"offline")
            eventually(lambda: retained(broker) is None)


def test_a_session_that_was_refused_leaves_no_socket_open(tmp_path):
    async def sockets_after_each_try(url):
        counts = []
        for _ in range(4):
            session = Session(LinksConfig(mqtt=url), None, print, print)
            with pytest.raises(ConnectionError, match="Not authorized"):
                await session.open()
            await session.close()
            counts.append(len(psutil.Process().net_connections()))
        return counts

    gc.collect()
    gc.disable()  # In an idle service the collector may not run for minutes.
    try:
        with Broker(tmp_path, "allow_anonymous false") as broker:
            counts = asyncio.run(sockets_after_each_try(broker.url))
    finally:
        gc.enable()
    assert counts[-1] <= counts[0] + 2


def test_a_broker_that_refuses_our_messages_is_noticed_and_so_is_its_mending(tmp_path):
    def allow(*topics):
        (tmp_path / "acl").write_text("".join(f"topic {line}\n" for line in ("read #", *topics)))

    def metric(name):
        return float(re.search(rf"^robosight_mqtt_{name} (.+)", service.http.get("/metrics").text, re.M)[1])

    allow()
    with Broker(tmp_path, "allow_anonymous true", f"acl_file {tmp_path}/acl") as broker, broker.peer() as peer:
        with watching(tmp_path, broker) as service:
            eventually(lambda: metric("refused_total") > 4)
            assert service.log.count(f"refused a message on {STATE}: Not authorized") == 1
            assert ("Connected" in service.log, metric("up"), peer.heard) == (False, 0, [])

            allow("write robosight/#")
            broker.process.send_signal(signal.SIGHUP)
            peer.wait_for_status(b"online")
            eventually(lambda: metric("up"))
            assert "Connected" in service.log

            elsewhere = Properties(PacketTypes.PUBLISH)
            elsewhere.ResponseTopic = "arm/in"
            peer.client.publish("robosight/request/classify", "{}", qos=0, properties=elsewhere)
            eventually(lambda: "refused a message on arm/in" in service.log)
            assert metric("up") == 1
        assert "Traceback" not in service.log


def certificate(folder, name):
    files = folder / f"{name}.crt", folder / f"{name}.key"
    request = f"req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} -days 2".split()
    where = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([need("openssl"), *request, *where], check=True, capture_output=True)
    return files


def test_credentials_and_tls(tmp_path):
    (trusted, broker_key), (own, own_key) = certificate(tmp_path, "broker"), certificate(tmp_path, "robot")
    subprocess.run([need("mosquitto_passwd"), "-c", "-b", tmp_path / "users", "arm", "hunter2"], check=True)
    lines = [f"certfile {trusted}", f"keyfile {broker_key}", f"cafile {own}", "require_certificate true"]

    def prepare(client):
        client.tls_set(trusted, own, own_key)
        client.username_pw_set("arm", "hunter2")

    with Broker(tmp_path, *lines, f"password_file {tmp_path}/users") as broker, broker.peer(prepare) as peer:
        right = {"mqtt": broker.url.replace("mqtt:", "mqtts:"), "mqtt_prefix": "cell/7", "mqtt_ca": trusted}
        right |= {"mqtt_username": "arm", "mqtt_password": "hunter2", "mqtt_certificate": own, "mqtt_key": own_key}
        for change, told in [
            ({"mqtt_password": "hunter3"}, "Not authorized"),
            ({"mqtt_ca": own}, "certificate verify failed"),
            ({}, "Connected"),
        ]:
            assert not peer.heard
            with Service(tmp_path, log_level="debug", **right | change) as service:
                eventually(lambda: told in service.log)  # noqa: B023
                if not change:
                    reply = peer.ask("classify", photo("mug", 0), on="cell/7/reply", prefix="cell/7")
                    assert json.loads(reply.payload)["code"] == "no_such_model"
            assert "hunter" not in service.log
    assert "mqtts://" in command("serve", "--data", tmp_path, **right | {"mqtt": broker.url}).stderr


def test_two_services_with_one_prefix_fall_silent_until_one_has_gone(tmp_path):
    with Broker(tmp_path) as broker, Service(tmp_path / "first", "--mqtt", broker.url) as first, broker.peer() as peer:
        with Service(tmp_path / "second", "--mqtt", broker.url) as second:
            eventually(lambda: all("same mqtt_prefix" in service.log for service in (first, second)))
            peer.wait_for_status(b"offline")
            peer.client.publish("robosight/request/classify", photo("mug", 0), qos=1)
        peer.wait_for_status(b"online")
        assert peer.ask("classify", {"id": 7})
        assert [reply["id"] for reply in peer.json("robosight/reply")] == [7]
