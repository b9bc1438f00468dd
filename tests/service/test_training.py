import shutil
import signal

import pytest

from robosight.errors import BadInput, Conflict, StorageFault
from robosight.schemas.models.versions import Job
from robosight.schemas.networks import NetworkConfig
from robosight.service.limits import ServiceLimits
from robosight.service.store import owning
from tests.programs import ROOT
from tests.running import TAUGHT, Service, all_ended, eventually, photo

LUMINANCE = {"features": "luminance"}


def start_training(service, client, **settings):
    reply = service.http.post("/v1/train", params={"model": client.model, "wait": False}, json=settings)
    assert reply.status_code == 202
    return lambda method="GET": Job(**service.http.request(method, reply.headers["location"]).json())


def frozen_trainer(service):
    """Stop the training process where it stands, so that a test does not race with it."""
    (child,) = service.children("training.main")
    child.suspend()
    return child


def test_a_model_must_be_taught_and_then_trained(service):
    client = service.client()
    service.http.put(f"/v1/models/{client.model}")
    with pytest.raises(Conflict, match="no pictures"):
        client.train(**LUMINANCE)
    client.teach("mug", photo("mug", 0))
    with pytest.raises(Conflict, match="not trained"):
        client.classify(photo("mug", 0))
    assert service.http.get("/readyz", params={"model": client.model}).status_code == 503
    client.train(**LUMINANCE)
    assert client.classify(photo("mug", 0)).label == "mug"
    assert service.http.get("/readyz", params={"model": client.model}).status_code == 200


def test_an_empty_body_keeps_the_method_and_naming_the_features_chooses_it_anew(service):
    client = service.taught(method="sdfn")
    assert client.train().settings.method == "sdfn"
    as_curl_sends_it = service.http.post(
        "/v1/train", params={"model": client.model}, content='{"features": "luminance"}'
    )
    assert as_curl_sends_it.json()["settings"]["method"] == "rbfn"
    with pytest.raises(BadInput, match="sdfn"):
        client.train(method="sdfn", features="embedding")
    with pytest.raises(BadInput, match="metod"):
        client.train(metod="sdfn")


def test_answers_and_listings_tell_when_the_examples_have_changed(service):
    client = service.taught()
    client.teach("mug", photo("mug", 0))
    assert not client.classify(photo("mug", 0)).stale
    client.teach("key", photo("key", 0))
    assert client.classify(photo("mug", 0)).stale
    assert client.manage.labels().stale
    client.train()
    assert not client.classify(photo("mug", 0)).stale


def test_rollback_restores_the_answers_and_keeps_the_users_thresholds(service):
    client = service.taught()
    before = client.classify(photo("mug", 100))
    client.manage.set_thresholds(accept=0.999)
    trained = client.train(method="sdfn")
    assert "thresholds still apply" in trained.report.advice[0]
    assert client.classify(photo("mug", 100)).score != before.score
    assert client.manage.roll_back().version == 1
    assert client.classify(photo("mug", 100)).candidates == before.candidates
    assert client.manage.thresholds().accept == 0.999
    assert [(item.version, item.active) for item in client.manage.versions()] == [(2, False), (1, True)]
    with pytest.raises(Conflict, match="active before"):
        client.manage.roll_back()
    assert client.train().version == 3


def test_a_training_reports_progress_and_its_version(service):
    client, stages = service.taught(), []
    assert client.train(progress=lambda job: stages.append(job.stage)).version == 2
    assert stages


@pytest.mark.parametrize("fate", ["cancelled", "failed"])
def test_a_cancelled_or_killed_training_leaves_the_active_version_serving(service, fate):
    client = service.taught()
    child = frozen_trainer(service)
    job = start_training(service, client, method="sdfn")
    eventually(lambda: job().state == "running")
    assert client.classify(photo("mug", 0)).version == 1
    job("DELETE") if fate == "cancelled" else child.kill()
    eventually(lambda: job().state == fate)
    assert client.classify(photo("mug", 0)).version == 1
    trained = client.train()
    assert (trained.version, trained.settings.method) == (2, "rbfn")


def test_a_signal_to_every_process_of_the_service_does_not_end_a_training(service):
    client = service.taught()
    child = frozen_trainer(service)
    job = start_training(service, client)
    eventually(lambda: job().state == "running")
    child.terminate()
    child.resume()
    eventually(lambda: job().ended)
    assert job().version == 2


def test_a_version_that_was_loaded_to_prove_it_is_handed_over_once(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/0.1.0/data", tmp_path / "data")
    with owning(tmp_path / "data", ServiceLimits()) as store:
        store.versions.activate("default", 1, NetworkConfig())
        row = store.models.row("default")
        (store.versions.folder / row["file"]).unlink()
        assert "mug" in store.versions.load(row["file"], row["digest"], NetworkConfig()).classifier.labels
        with pytest.raises(StorageFault):
            store.versions.load(row["file"], row["digest"], NetworkConfig())


def test_everything_acknowledged_survives_sigkill(tmp_path):
    def state(client):
        answers = [client.classify(photo(name, 100)).model_dump(exclude={"elapsed_ms"}) for name in TAUGHT]
        return answers, client.manage.images(), client.manage.versions(), client.manage.thresholds()

    with Service(tmp_path) as service:
        client = service.taught("kept")
        client.manage.set_thresholds(accept=0.7, labels={"mug": {"reject": 0.1}})
        client.teach("key", photo("key", 0))
        before, children = state(client), service.children()
        service.stop(signal.SIGKILL)
        eventually(lambda: all_ended(children))
        assert state(service.start().client("kept")) == before


def test_old_versions_are_pruned_but_never_the_one_to_go_back_to(tmp_path):
    with Service(tmp_path, keep_versions=2) as service:
        client = service.taught()
        client.train()
        client.manage.roll_back()
        client.train()
        assert [item.version for item in client.manage.versions()] == [3, 2, 1]
        client.train()
        assert [item.version for item in client.manage.versions()] == [4, 3]
        assert len(list((service.data / "versions").iterdir())) == 2
        client.manage.delete_model()
        assert not list((service.data / "versions").iterdir())
