"""Check pictures, the comparison of versions, and the gate."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robosight.camera.rendered import scene
from robosight.errors import BadInput, Conflict, NotFound
from robosight.service.training.gate import clearly_worse
from tests.running import TAUGHT, Service, command, eventually, photo

QUICK = {"features": "embedding", "any_rotation": False, "detect": False}


def with_checks(service, **settings):
    client = service.taught(**settings or QUICK)
    for name in (*TAUGHT, "cone"):
        client.teach(name, *(photo(name, seed) for seed in range(100, 106)), check=True)
    return client


def mugs_as_cans(client):
    return client.teach("can", *(photo("mug", seed) for seed in range(50, 58))).ids


def test_a_mislabelled_batch_is_held_back_from_a_follower_until_it_is_mended(service, tmp_path):
    client = with_checks(service)
    only = json.dumps([client.model])
    with Service(tmp_path, "--follow", service.url, follow_seconds=0.05, follow_models=only) as follower:
        copy = follower.client(client.model)
        eventually(copy.manage.models)
        batch, held = mugs_as_cans(client), command("train", "-m", client.model, url=service.url)
        assert (held.returncode, "held back" in held.stderr, 'Damaged: "mug"' in held.stdout) == (4, True, True)
        trained = client.manage.version(2)
        assert (trained.active, trained.comparison.before, trained.comparison.worse) == (False, 1, True)
        assert [one.label for one in trained.comparison.labels if one.damaged] == ["mug"]
        lost = trained.comparison.changed[0]
        assert (lost.label, lost.before, lost.better) == ("mug", "mug", False)
        assert client.classify(client.manage.image_file(lost.id), version=2).label == lost.after != "mug"
        moment = copy.transfer.offer().following.current_at
        eventually(lambda: copy.transfer.offer().following.current_at > moment)
        assert (copy.classify(photo("mug", 100)).label, copy.manage.labels().version) == ("mug", 1)

        for image in batch:
            client.manage.relabel(image, "mug")
        assert client.train().active
        eventually(lambda: copy.classify(photo("mug", 100)).version == 3)
        assert [one.version for one in copy.manage.versions() if one.version == 2] == []
    assert client.manage.roll_back().version == 1
    compared = [command("compare", 1, after, "-m", client.model, url=service.url).returncode for after in (2, 3)]
    assert compared == [4, 0]


def test_activate_overrides_the_gate_either_way(service):
    client = with_checks(service)
    assert not client.train(activate=False).active
    mugs_as_cans(client)
    trained = client.train(activate=True)
    assert (trained.active, trained.comparison.worse, trained.comparison.before) == (True, True, 1)


def test_check_pictures_are_never_fitted_and_leave_the_model_fresh(service):
    plain, checked = service.taught(**QUICK), with_checks(service)
    assert not checked.manage.labels().stale
    assert [one.label for one in checked.manage.labels().labels] == sorted(TAUGHT)
    assert checked.train().report.examples == 15
    assert checked.classify(photo("cone", 100)).candidates == plain.classify(photo("cone", 100)).candidates
    assert checked.teach("mug", photo("mug", 0), check=True).duplicates == 1
    with pytest.raises(BadInput, match="check picture"):
        checked.teach("mug", photo("mug", 100))


def test_a_new_name_or_a_new_object_is_no_loss(service):
    client = with_checks(service)
    client.manage.rename_label("mug", "cup")
    assert client.train().comparison.changed == []
    client.teach("cone", *(photo("cone", seed) for seed in range(5)))
    comparison = client.train().comparison
    assert [(one.label, one.before, one.gains) for one in comparison.labels if one.gains] == [("cone", 0, 6)]
    assert client.manage.compare(3, 1).labels[0].losses == 0  # Version 1 is right not to name what it was not taught.


def test_check_scenes_count_each_object(service):
    client = service.taught(features="embedding")
    for seed in range(3):
        client.teach_scene(*scene(["mug", "gear", "cone"], seed), order="rgb", check=True)
    comparison = client.train(detect=False).comparison
    assert comparison.worse
    assert {one.label: (one.pictures, one.after) for one in comparison.labels} == {
        "mug": (3, 0),
        "gear": (3, 0),
        None: (6, 1),
    }
    assert all(one.box and one.after is None for one in comparison.changed)


def test_with_no_check_pictures_a_version_goes_out_and_held_out_figures_are_compared(service):
    client = service.taught(**QUICK)
    mugs_as_cans(client)
    trained = client.train()
    assert (trained.active, trained.comparison.source) == (True, "held-out examples")
    assert trained.comparison.labels[0].after < trained.comparison.labels[0].before


def test_any_request_can_name_a_version_even_before_one_is_active(service):
    client = service.client()
    for name in TAUGHT:
        client.teach(name, *(photo(name, seed) for seed in range(3)))
    client.train(method="sdfn", activate=False)
    picture = photo("mug", 0)
    with pytest.raises(Conflict, match="not trained"):
        client.classify(picture)
    assert client.train().settings.method == "sdfn"
    with client.stream(version=1) as stream:
        replies = [stream.ask(picture), client.classify(picture, version=1), client.detect(picture, version=1)]
    replies += [
        client.classify_batch([picture], version=1),
        client.classify_regions(picture, [[0, 0, 99, 99]], version=1),
    ]
    assert [reply.version for reply in replies] == [1] * 5
    assert (client.classify(picture).version, [one.frames for one in client.manage.drift()]) == (2, [1])
    with pytest.raises(NotFound, match="no version 9"):
        client.classify(picture, version=9)


@pytest.mark.parametrize(
    ("limits", "code"),
    [("--min-named-right 0.4 --max-error 0.5", 0), ("--min-named-right 0.9", 4), ("--max-untaught-named 1", 4)],
)
def test_evaluate_fails_a_job_past_a_limit_or_when_it_cannot_tell(service, trained, tmp_path, limits, code):
    (tmp_path / "mug").mkdir()
    for name in ("mug", "can"):
        (tmp_path / "mug" / f"{name}.jpg").write_bytes(photo(name, 0))
    assert command("evaluate", tmp_path, *limits.split(), "-m", trained.model, url=service.url).returncode == code


@given(st.lists(st.integers(-2, 2), max_size=300))
def test_no_two_versions_are_each_worse_than_the_other_and_a_gain_never_hurts(changes):
    assert not (clearly_worse(changes) and clearly_worse([-change for change in changes]))
    assert clearly_worse([*changes, -1]) <= clearly_worse(changes)
    assert clearly_worse([1] * len(changes)) == (len(changes) >= 3)
