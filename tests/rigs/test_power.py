import pytest

from robosight.errors import NotFound
from tests import trials
from tests.power import Disk
from tests.programs import need
from tests.running import Service, command, photo

pytestmark = pytest.mark.rig


@pytest.fixture
def disk(tmp_path):
    with Disk(tmp_path) as mounted:
        yield mounted


def test_nothing_acknowledged_is_lost_to_a_power_cut_in_each_kind_of_change(disk):
    assert trials.kills(disk.path, 5, disk.cut).total() == 5


def test_the_same_trial_loses_the_model_if_nothing_is_synced(disk):
    with pytest.raises(NotFound, match="no model"):
        trials.kills(disk.path, 1, disk.cut, prefix=[need("eatmydata")])


def test_a_backup_is_on_disk_once_the_command_has_ended(disk, tmp_path):
    with Service(tmp_path / "original") as service:
        expected = service.taught("default").classify(photo("mug", 100)).candidates
        assert command("backup", disk.path / "monday/data", data=service.data).returncode == 0
    disk.cut()
    with Service(disk.path / "monday") as restored:
        assert restored.client("default").classify(photo("mug", 100)).candidates == expected
