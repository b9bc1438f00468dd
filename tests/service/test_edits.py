"""No setting and no edit is lost: through a training, a rollback, a rename, or another client."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from robosight.camera.rendered import scene
from robosight.errors import BadInput, ChangedMeanwhile
from tests.running import TAUGHT, command, photo

GROUPS = {"round": ["can", "mug"]}


def own_labels(client):
    return client.manage.thresholds().user.model_dump(exclude_none=True)["labels"]


def test_a_body_changes_only_the_settings_that_it_names(service):
    client = service.taught(method="sdfn", filter="mace", any_rotation=True, groups=GROUPS, crop=200, detect=False)
    before = client.manage.version(1).settings.model_dump()
    assert client.train(false_accept_rate=0.02).settings.model_dump() == before | {"false_accept_rate": 0.02}
    anew = client.train(features="spectrum").settings
    assert (anew.method, anew.filter, anew.any_rotation, anew.groups, anew.crop) == ("rbfn", "otsdf", True, GROUPS, 200)
    fresh = client.train(features="luminance", reset=True).settings
    assert (fresh.groups, fresh.crop, fresh.false_accept_rate) == ({}, None, 0.05)


def test_a_kept_setting_that_stands_in_the_way_is_named(service):
    client = service.taught(features="luminance", width=5)
    with pytest.raises(BadInput, match=r"kept from the active version.*width"):
        client.train(width_rule="per-centre")


def test_a_version_that_was_rolled_back_from_does_not_come_back(service):
    client = service.taught()
    client.train(false_accept_rate=0.02)
    client.train(false_accept_rate=0.3)
    assert client.manage.roll_back().version == 2
    assert client.train().settings.false_accept_rate == 0.02
    assert [client.manage.roll_back().version for _ in range(2)] == [2, 1]


def test_a_renamed_label_keeps_its_group_through_a_rollback_and_a_merged_one_takes_the_others(service):
    client = service.taught(features="luminance", groups=GROUPS | {"flat": ["gear"]})
    client.manage.rename_label("mug", "cup")
    assert client.train().settings.groups["round"] in (["can", "cup"], ["cup", "can"])
    client.manage.roll_back()
    client.manage.rename_label("can", "gear")
    assert client.train().settings.groups == {"round": ["cup"], "flat": ["gear"]}


@pytest.mark.parametrize("way", ["renaming", "teaching"])
def test_a_deleted_labels_threshold_does_not_pass_to_the_next_of_its_name(service, way):
    client = service.taught()
    client.manage.change_thresholds("mug", accept=0.99)
    client.manage.delete_label("mug")
    assert own_labels(client) == {"mug": {"accept": 0.99}}  # The active version still answers with it.
    client.train()
    client.manage.rename_label("can", "mug") if way == "renaming" else client.teach("mug", photo("key", 0))
    assert own_labels(client) == {}


def test_reading_editing_and_sending_back_pins_only_what_was_edited(service):
    client = service.taught(features="luminance", per_label_thresholds=True)
    address = f"/v1/thresholds?model={client.model}"
    read = service.http.get(address).json()
    read["reject"], read["labels"]["mug"] = 0.01, read["labels"]["mug"] | {"accept": 0.9}
    for _ in range(2):
        service.http.put(address, json=read).raise_for_status()
        user = client.manage.thresholds().user.model_dump(exclude_none=True)
        assert user == {"reject": 0.01, "labels": {"mug": {"accept": 0.9}}}
    read = service.http.get(address).json()
    read["user"]["accept"] = 0.7
    assert service.http.put(address, json=read).json()["accept"] == 0.7
    assert service.http.put(address, json=read | {"user": {"accept": "high"}}).status_code == 422


def test_two_clients_that_change_thresholds_both_count_or_one_is_told(service):
    client = service.taught()
    read = client.manage.thresholds()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda label: client.manage.change_thresholds(label, accept=0.6), TAUGHT))
    with pytest.raises(ChangedMeanwhile):
        client.manage.set_thresholds(0.7, if_match=read.etag)
    assert command("thresholds", "-m", client.model, "-l", " can ", "--reset", url=service.url).returncode == 0
    assert own_labels(client) == {"mug": {"accept": 0.6}, "gear": {"accept": 0.6}}
    tag = service.http.get(f"/v1/thresholds?model={client.model}").headers["etag"]
    assert client.manage.set_thresholds(0.7, if_match=f'"other", W/{tag}').accept == 0.7


def test_a_scenes_boxes_are_not_replaced_from_an_old_reading(service):
    client, (pixels, boxes) = service.client(), scene(["mug", "can"], 0)
    client.teach_scene(pixels, boxes, order="rgb")
    (read,) = client.manage.images().images
    changed = client.manage.set_boxes(read, boxes[:1])
    with pytest.raises(ChangedMeanwhile):
        client.manage.set_boxes(read, boxes[1:])
    assert client.manage.set_boxes(changed, []).boxes == []


def test_the_revision_follows_every_change_and_nothing_else(service):
    client = service.taught()
    seen = [client.manage.labels().revision]
    for change in (
        lambda: client.teach("mug", photo("mug", 77), check=True),
        lambda: client.manage.rename_label("mug", "cup"),
        lambda: client.manage.change_thresholds(accept=0.6),
        lambda: client.train(activate=False),
        lambda: client.manage.roll_back(2),
        lambda: client.manage.delete_label("cup"),
    ):
        change()
        seen.append(client.manage.labels().revision)
    client.classify(photo("can", 0))
    assert [*seen, client.manage.labels().revision] == [*sorted(set(seen)), seen[-1]]


def test_a_calibration_picture_that_is_also_an_example_is_passed_over_whichever_came_first(service, tmp_path):
    client = service.taught()
    (tmp_path / "mug").mkdir()
    for seed in (0, 60):
        (tmp_path / "mug" / f"{seed}.jpg").write_bytes(photo("mug", seed))
    assert command("calibrate", tmp_path, "-m", client.model, url=service.url).returncode == 0
    client.teach("mug", photo("mug", 60))
    assert client.manage.labels().images["calibration"] == 0
