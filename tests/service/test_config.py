import os

import pytest

from robosight.errors import BadInput
from robosight.service.config import Config, load_config
from tests.programs import ROOT

TOML = 'port = 1\nworkers = 2\nmax_labels = 3\n[cameras.wrist]\nsource = "0"\nrotation = 90\n'


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ROBOSIGHT_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "robosight.toml").write_text(TOML)
    return tmp_path / "robosight.toml"


def test_flags_win_over_variables_and_those_over_the_file(file, monkeypatch):
    monkeypatch.setenv("ROBOSIGHT_PORT", "4")
    monkeypatch.setenv("ROBOSIGHT_WORKERS", "5")
    monkeypatch.setenv("ROBOSIGHT_API_KEY", "")
    config = load_config(file, port=6, host=None, cameras={"wrist": {"source": "1"}})
    assert (config.port, config.workers, config.max_labels, config.host, config.api_key) == (6, 5, 3, "127.0.0.1", None)
    assert (config.cameras["wrist"].source, config.cameras["wrist"].rotation) == ("1", 90)


def test_a_file_as_windows_saves_it_reads_the_same(file):
    clean = load_config(file)
    file.write_text(TOML, encoding="utf-8-sig", newline="\r\n")
    assert load_config(file) == clean
    file.write_text(TOML, encoding="utf-16")
    with pytest.raises(BadInput, match="UTF-8"):
        load_config(file)


def test_an_unknown_key_or_variable_is_named_and_its_value_is_not(file, monkeypatch):
    file.write_text('apikey = "secret"')
    with pytest.raises(BadInput, match="apikey") as caught:
        load_config(file)
    assert "secret" not in caught.value.detail
    monkeypatch.setenv("ROBOSIGHT_APIKEY", "secret")
    with pytest.raises(BadInput, match="ROBOSIGHT_APIKEY"):
        load_config()


@pytest.mark.parametrize("name", ["api_key", "robot_key", "fleet_key", "follow_key"])
def test_a_key_that_no_header_can_hold_is_refused_and_not_repeated(name):
    with pytest.raises(BadInput, match=name) as caught:
        load_config(**{name: "hunter2\nmore"})
    assert "hunter2" not in caught.value.detail


@pytest.mark.parametrize("table", ["cameras", "cameras.wrist", "watches", "watches.belt"])
def test_a_setting_that_has_slipped_into_a_table_is_refused_and_not_repeated(file, table):
    for name in [*Config.model_fields, "API-Key", "apiKey", "ROBOSIGHT_API_KEY"]:
        file.write_text(f'[{table}]\n{name} = "hunter2"\n')
        with pytest.raises(BadInput, match=f"{table}.{name} .* above the first") as caught:
            load_config(file)
        assert "hunter2" not in caught.value.detail


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("CAMERAS__API_KEY", "hunter2"),
        ("CAMERAS__API_KEY__SOURCE", "hunter2"),
        ("CAMERAS__ADMIN_PASSWORD", "hunter2"),
        ("CAMERAS", '{"top": "0", "mqtt_password": "hunter2"}'),
        ("WATCHES", '{"robot_key": "hunter2"}'),
    ],
)
def test_so_is_one_in_a_variable(monkeypatch, variable, value):
    monkeypatch.setenv(f"ROBOSIGHT_{variable}", value)
    with pytest.raises(BadInput, match="named like a setting") as caught:
        load_config()
    assert "hunter2" not in caught.value.detail


def test_a_cameras_option_is_not_taken_for_another_camera(file):
    file.write_text('[cameras]\ntop = "0"\nrotation = 90\n')
    with pytest.raises(BadInput, match=r"cameras\.NAME\.rotation"):
        load_config(file)
    file.write_text('[cameras]\nmonkey = "0"\nrobot = "1"\n[cameras.input]\nsource = "2"\n')
    assert list(load_config(file).cameras) == ["monkey", "robot", "input"]


@pytest.mark.parametrize("pair", [("robot_key", "api_key"), ("fleet_key", "api_key"), ("robot_key", "fleet_key")])
def test_no_two_keys_are_the_same(pair):
    with pytest.raises(BadInput, match=" is the same as ".join(pair)):
        load_config(**dict.fromkeys(pair, "hunter2"))


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in Config.model_fields if f"`{name}`" not in page] == []
