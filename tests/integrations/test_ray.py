from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.integrations.isolation import run_isolated


@pytest.mark.rig
@pytest.mark.timeout(900)
def test_a_ray_cluster_loses_no_request(tmp_path, capsys):
    assert find_spec("ray"), 'run: pip install ".[ray]"'
    told = run_isolated(Path(__file__).with_name("ray_isolated.py"), tmp_path)
    with capsys.disabled():
        print(told)
    assert "1 passed" in told
