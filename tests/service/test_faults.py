import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from robosight.errors import StorageFault
from robosight.service.limits import ServiceLimits
from robosight.service.store import owning
from robosight.service.store.cache import DiskCache
from tests import trials
from tests.programs import need
from tests.running import Service, command, photo


def after_mounting(script):
    """Give a command prefix that runs `script` in a mount namespace of its own."""
    prefix = [need("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode and not os.environ.get("CI"):
        pytest.skip("needs user namespaces")
    return [*prefix, "sh", "-ec", f'{script}; exec "$@"', "sh"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A data folder with two versions, left as by a power cut."""
    with Service(tmp_path_factory.mktemp("original")) as service:
        service.taught("default").train()
        service.stop(signal.SIGKILL)
    return service.data


@pytest.fixture
def data(original, tmp_path):
    subprocess.run(["cp", "-r", original, tmp_path / "data"], check=True)
    return tmp_path / "data"


def checkpoint(data):
    with closing(sqlite3.connect(data / "robosight.sqlite3")) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def test_nothing_acknowledged_is_lost_to_kills_in_each_kind_of_change(tmp_path):
    assert trials.kills(tmp_path, 6).total() == 6


def test_in_a_crowd_every_answer_belongs_wholly_to_one_version(tmp_path):
    answers, versions = trials.crowd(tmp_path, 6)
    assert answers > versions > 1


def test_cycles_of_teaching_and_deleting_leave_nothing_behind(tmp_path):
    with Service(tmp_path, keep_versions=2, loaded_versions=2) as service:
        footprints = trials.cycles(service, 16)
        assert len(list(service.data.glob("*/*"))) == 2
    assert footprints[-1]["files"] <= footprints[5]["files"] + 2
    assert footprints[-1]["threads"] <= footprints[5]["threads"] + 2


def on_a_small_disk(original, folder, then="true"):
    """Give a service whose data folder is a copy on a disk of 32 MB."""
    data = shlex.quote(str(folder / "data"))
    mount = f"mkdir {data}; mount -t tmpfs -o size=32m tmpfs {data}; cp -r {shlex.quote(str(original))}/. {data}"
    return Service(folder, prefix=after_mounting(f"{mount}; (cd {data}; {then})"))


@pytest.mark.parametrize("closed_well", [True, False])
def test_on_a_disk_that_is_full_already_it_starts_and_answers(data, closed_well):
    if closed_well:
        checkpoint(data)
    fill = "rm -f robosight.sqlite3-shm; cat /dev/zero > ballast || true"
    with on_a_small_disk(data, data.parent / "full", fill) as service:
        client = service.client("default")
        assert client.classify(photo("mug", 0)).version == 2
        with pytest.raises(StorageFault, match="disk was full"):
            client.teach("key", photo("key", 0))


def test_deleting_needs_little_room_and_gives_it_back_as_does_a_change_that_filled_the_disk(original, tmp_path):
    with on_a_small_disk(original, tmp_path) as service:
        client = service.client()
        disk = f"/proc/{service.process.pid}/root{tmp_path}/data"
        for seed in range(7):  # There is no room for a second copy of these in the log.
            client.teach("key", photo("key", seed).ljust(3 << 20))
        before = shutil.disk_usage(disk).free
        client.manage.delete_model()
        assert shutil.disk_usage(disk).free > before + (18 << 20)
        with pytest.raises(StorageFault, match="disk is full"):
            client.teach("key", photo("key", 0).ljust(17 << 20))  # It fits as it arrives, but not twice.
        assert shutil.disk_usage(disk).free > before + (18 << 20)


def test_on_a_full_disk_classify_goes_on_and_writes_say_why_not(original, tmp_path):
    with on_a_small_disk(original, tmp_path) as service:
        client, ballast = service.client("default"), Path(f"/proc/{service.process.pid}/root{tmp_path}/data/ballast")
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(33 << 20))
        for write in (
            lambda: client.teach("key", photo("key", 0).ljust(3 << 20)),
            lambda: client.teach("key", photo("key", 0).ljust(9 << 20)),
            client.train,
        ):
            with pytest.raises(StorageFault, match=r"full|No space"):
                write()
            assert client.classify(photo("mug", 0)).label == "mug"
        ballast.unlink()
        assert client.teach("key", photo("key", 0)).added == 1
        assert client.train().version == 3


@pytest.mark.parametrize("closed_well", [True, False])
def test_on_a_read_only_folder_classify_goes_on_and_writes_say_why_not(data, closed_well):
    if closed_well:
        checkpoint(data)
    folder = shlex.quote(str(data))
    with Service(data.parent, prefix=after_mounting(f"mount --bind -o ro {folder} {folder}")) as service:
        client = service.client("default")
        assert client.classify(photo("mug", 0)).version == 2
        for write in (
            lambda: client.teach("key", photo("key", 0)),
            client.train,
            client.manage.roll_back,
            client.manage.delete_model,
        ):
            with pytest.raises(StorageFault, match="read-only"):
                write()
        assert client.classify(photo("mug", 0)).label == "mug"


def test_a_read_only_folder_of_the_first_release_answers_though_it_cannot_be_migrated(tmp_path):
    release = Path(__file__).parents[1] / "fixtures" / "0.1.0"
    folder = shlex.quote(str(shutil.copytree(release / "data", tmp_path / "data")))
    with Service(tmp_path, prefix=after_mounting(f"mount --bind -o ro {folder} {folder}")) as service:
        client = service.client("default")
        versions = client.manage.versions()
        answers = json.loads((release / "expected.json").read_text())["answers"]
        assert {str(one.version) for one in versions} == set(answers)
        for version, expected in answers.items():
            assert client.classify(release / "probe.png", version=int(version)).label == expected["label"]
        for path in ("models", "labels", "images", "thresholds", "versions/1", "settings", "drift", "follow", "export"):
            assert service.http.get(f"/v1/{path}").status_code == 200, path


@pytest.mark.parametrize(
    "damage",
    [lambda old: b"garbage" * 999, lambda old: b"", lambda old: old[:4096] + bytes(len(old) - 4096)],
    ids=["overwritten", "emptied", "zeroed"],
)
def test_a_damaged_database_is_named_and_left_as_it_is(data, damage):
    checkpoint(data)
    path = data / "robosight.sqlite3"
    path.write_bytes(damaged := damage(path.read_bytes()))
    result = command("serve", "--data", data, port=0)
    assert result.returncode == 1
    assert str(path) in result.stderr
    assert "Traceback" not in result.stderr
    assert path.read_bytes() == damaged
    assert len(list((data / "versions").iterdir())) == 2


@pytest.mark.parametrize("keep", [0, 4096])
def test_the_log_beside_a_damaged_database_is_left_as_it_is_too(data, tmp_path, keep):
    checkpoint(data)
    (damaged := tmp_path / "damaged").mkdir()
    path, log = damaged / "robosight.sqlite3", damaged / "robosight.sqlite3-wal"
    with closing(sqlite3.connect(data / path.name, isolation_level=None)) as database:
        database.execute("INSERT INTO documents VALUES ('only in', '\"the log\"')")
        log.write_bytes((data / log.name).read_bytes())
    whole = (data / path.name).read_bytes()
    path.write_bytes(whole[:keep].ljust(keep and len(whole), b"\0"))
    before = path.read_bytes(), log.read_bytes()
    with pytest.raises(StorageFault, match=path.name), owning(damaged, ServiceLimits()):
        pass
    assert (path.read_bytes(), log.read_bytes()) == before


def test_a_later_format_is_refused(data):
    with closing(sqlite3.connect(data / "robosight.sqlite3")) as database:
        database.execute("PRAGMA user_version = 999")
    assert "Upgrade robosight" in command("serve", "--data", data, port=0).stderr


def test_a_damaged_version_is_named_and_never_answers(data):
    (path,) = (data / "versions").glob("default-2-*")
    path.write_bytes(damaged := path.read_bytes()[:-4] + b"oops")
    with Service(data.parent) as service:
        client = service.client("default")
        with pytest.raises(StorageFault, match=path.name):
            client.classify(photo("mug", 0))
        client.manage.roll_back()
        with pytest.raises(StorageFault, match=path.name):
            client.manage.roll_back(2)
        assert client.classify(photo("mug", 0)).version == 1
        client.train()
    assert path.read_bytes() == damaged


def test_a_damaged_feature_cache_only_forgets(tmp_path):
    path = tmp_path / "cache.sqlite3"
    with closing(DiskCache(path)) as cache:
        cache.put("a", "recipe", b"features")
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE features SET value = x'00'")
    with closing(DiskCache(path)) as cache:
        assert cache.get("a", "recipe") is None
    path.write_bytes(b"garbage" * 999)
    with closing(DiskCache(path)) as cache:
        cache.put("a", "recipe", b"features")
        assert cache.get("a", "recipe") == b"features"


def test_a_stored_picture_that_is_damaged_is_named_and_mended_by_teaching_it_again(data):
    with closing(sqlite3.connect(data / "robosight.sqlite3")) as database, database:
        database.execute("UPDATE files SET data = x'00' WHERE data = ?", (photo("mug", 0),))
    with Service(data.parent) as service:
        client = service.client("default")
        with pytest.raises(StorageFault, match="image 1 "):
            client.manage.image_file(1)
        assert client.teach("mug", photo("mug", 0)).duplicates == 1
        assert client.manage.image_file(1) == photo("mug", 0)


def test_damaged_frames_for_review_are_named_and_fail_no_other_change(service):
    client, path = service.client(), service.data / "review.sqlite3"
    client.teach("mug", photo("mug", 0))
    path.write_bytes(b"garbage" * 999)
    try:
        with pytest.raises(StorageFault, match=r"review\.sqlite3 is damaged\. Delete it"):
            client.review.frames()
        client.manage.delete_model()
    finally:
        path.unlink()
