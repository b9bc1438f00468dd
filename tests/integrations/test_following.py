import re
import shutil
import signal

import pytest

from robosight.errors import Forbidden, NotFound
from robosight.service.limits import ServiceLimits
from robosight.service.store import owning
from robosight.service.store.models.lineage import REPLICA, SOURCE
from tests.integrations.files import answers
from tests.models.geometry.cell import LENS, textured
from tests.running import Service, command, eventually, photo


def in_step(copy, source):
    eventually(lambda: all(active in copy.transfer.offer().models for active in source.transfer.offer().models))
    assert answers(copy) == answers(source)


def fault_of(client):
    return eventually(lambda: client.transfer.offer().following.fault)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    with (
        Service(
            folder / "teacher", api_key="full-secret", robot_key="look-secret", fleet_key="fleet-secret"
        ) as teacher,
        Service(
            folder / "follower", "--follow", teacher.url, follow_key="fleet-secret", follow_seconds=0.1
        ) as follower,
    ):
        yield teacher, follower
    assert "Traceback" not in follower.log
    assert "secret" not in follower.log


def test_a_follower_takes_versions_thresholds_rollbacks_and_deletions(pair):
    teacher, follower = pair
    source = teacher.taught()
    copy = follower.client(source.model)
    in_step(copy, source)
    for change in (
        lambda: source.manage.set_thresholds(accept=0, reject=0),
        lambda: source.teach("cone", *(photo("cone", seed) for seed in range(3))),
        source.train,
        source.manage.roll_back,
        source.manage.set_thresholds,
    ):
        before = answers(copy)
        change()
        in_step(copy, source)
        assert answers(copy) != before
    assert copy.manage.images().total == 0
    assert copy.transfer.offer().following.rescued == []
    source.manage.delete_model()
    eventually(lambda: source.model not in [model.name for model in copy.manage.models()])
    with pytest.raises(NotFound):
        copy.classify(photo("mug", 0))


def test_a_replica_has_its_teachers_calibrations_and_none_of_its_own(pair, tmp_path):
    teacher, follower = pair
    with owning(tmp_path / "data", ServiceLimits()) as store:
        store.documents.put(SOURCE, REPLICA)
    source = teacher.client().cameras.calibration("bin")
    source.save_lens(LENS)
    with Service(tmp_path, "--follow", teacher.url, follow_key="fleet-secret", follow_seconds=0.1) as replica:
        copy = replica.client().cameras.calibration("bin")
        for change in (
            lambda: source.save_hand_eye({"mounting": "fixed", "pose": "0,0,0.5,1,0,0,0"}),
            lambda: source.take_landmarks(textured(0)),
            lambda: (source.forget("lens"), source.forget("hand-eye")),
        ):
            before = source.get()
            change()
            eventually(lambda before=before: copy.get() == source.get() != before)
        with pytest.raises(Forbidden, match="service that teaches"):
            copy.save_lens(LENS)
        assert replica.http.post("/v1/session").json()["code"] == "follower"
    source.save_lens(LENS)
    assert follower.client().cameras.calibration("bin").get().lens is None


def test_a_follower_changes_no_model_and_names_where_to(pair, tmp_path):
    teacher, follower = pair
    client = follower.client("default")
    (tmp_path / "file").write_bytes(b"x")
    for change in (
        lambda: client.teach("mug", photo("mug", 0)),
        client.train,
        client.manage.set_thresholds,
        client.manage.roll_back,
        lambda: client.connection.send("DELETE", "/v1/models/default"),
        lambda: client.transfer.import_from(tmp_path / "file", replace=True),
    ):
        with pytest.raises(Forbidden, match=teacher.url):
            change()


def test_a_version_that_cannot_be_had_holds_up_no_other(pair):
    teacher, follower = pair
    follower.stop()
    broken, sound = teacher.taught("a-broken", pictures=2), teacher.taught("b-sound", pictures=2)
    next((teacher.data / "versions").glob("a-broken-*")).write_bytes(b"")
    copy = follower.start().client("b-sound")
    assert "a-broken" in fault_of(copy).detail
    assert answers(copy) == answers(sound)
    broken.train()
    in_step(follower.client("a-broken"), broken)


def test_a_follower_answers_alone_across_restarts_and_outlives_a_teacher_that_lost_its_disk(pair):
    teacher, follower = pair
    source = teacher.taught("kept")
    in_step(follower.client("kept"), source)
    expected = answers(source)

    follower.stop()
    next((follower.data / "versions").glob("kept-*")).write_bytes(b"rot")
    copy = follower.start().client("kept")
    eventually(lambda: copy.transfer.offer().following.current_at)
    assert answers(copy) == expected

    teacher.stop()
    follower.stop(signal.SIGKILL)
    copy = follower.start().client("kept")
    assert fault_of(copy).code == "no_connection"
    assert answers(copy) == expected

    shutil.rmtree(teacher.data)
    teacher.start()
    eventually(lambda: copy.transfer.offer().following.fault is None)
    assert answers(copy) == expected

    anew = teacher.taught("kept", objects=("nut", "key"), pictures=2)
    assert anew.manage.labels().version == 2  # Robots know another as 1.
    eventually(lambda: answers(copy) == answers(anew))


def test_a_version_that_is_too_large_is_not_fetched_again_each_round(pair, tmp_path):
    def requests(route):
        found = re.search(rf'requests_total{{code="200",route="/v1/{route}"}} (\S+)', teacher.http.get("/metrics").text)
        return float(found[1]) if found else 0

    teacher, other = pair
    other.stop()
    teacher.taught("large", pictures=2)
    settings = {"follow_key": "fleet-secret", "follow_models": '["large"]', "follow_seconds": 0.02}
    exports, rounds = requests("export"), requests("follow")
    with Service(tmp_path, "--follow", teacher.url, max_upload_bytes=1000, **settings) as follower:
        assert fault_of(follower.client()).code == "too_large"
        eventually(lambda: requests("follow") > rounds + 10)
    other.start()
    assert 5 * (requests("export") - exports) < requests("follow") - rounds


def test_a_follower_never_offers_its_own_key(pair, tmp_path):
    with Service(tmp_path, "--follow", pair[0].url, api_key="full-secret") as follower:
        assert "ROBOSIGHT_FOLLOW_KEY" in fault_of(follower.client()).detail


def test_a_follower_with_the_robot_key_goes_on_answering_and_says_what_to_do(pair, tmp_path):
    source = pair[0].taught(pictures=2)
    settings = {"follow_key": "fleet-secret", "follow_models": f'["{source.model}"]'}
    with Service(tmp_path, "--follow", pair[0].url, **settings) as follower:
        eventually(lambda: follower.client().transfer.offer().following.current_at)
        follower.stop()
        follower.settings["follow_key"] = "look-secret"
        copy = follower.start().client(source.model)
        for told in (fault_of(copy).detail, follower.log):
            assert re.search("ROBOSIGHT_FLEET_KEY.*ROBOSIGHT_FOLLOW_KEY", told)
        assert answers(copy) == answers(source)


def test_a_slip_in_follow_models_deletes_nothing_and_leaves_nothing_stale(pair):
    teacher, follower = pair
    source = teacher.taught("parts", pictures=2)
    in_step(follower.client("parts"), source)
    follower.stop()
    follower.settings["follow_models"] = '["prats"]'
    copy = follower.start().client("parts")
    assert '"prats"' in fault_of(copy).detail
    assert answers(copy) == answers(source)
    source.manage.set_thresholds(accept=0, reject=0)
    source.train()
    eventually(lambda: answers(copy) == answers(source))
    copy.transfer.drop_copy()
    assert "parts" not in [model.name for model in copy.manage.models()]
    follower.stop()
    del follower.settings["follow_models"]
    follower.start()


def test_a_folder_with_taught_pictures_cannot_follow(tmp_path):
    with Service(tmp_path) as teacher:
        teacher.client().teach("mug", photo("mug", 0))
    refused = command("serve", "--data", teacher.data, "--port", 0, "--follow", teacher.url)
    assert (refused.returncode, "of its own" in refused.stderr) == (1, True)


def test_a_password_in_a_url_is_refused_and_not_repeated(tmp_path):
    refused = command("serve", "--data", tmp_path, "--follow", "http://me:hunter2@localhost")
    assert "follow_key" in refused.stderr
    assert "hunter2" not in refused.stderr
