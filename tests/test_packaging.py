import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.programs import ROOT
from tests.running import environment

LINKED = ("camera", "models", "service")


def sources():
    for top in ("robosight", *LINKED):
        for path in (ROOT / top).rglob("*"):
            inside = path.relative_to(ROOT)
            through_a_link = top == "robosight" and inside.parts[1] in LINKED
            if path.is_file() and "__pycache__" not in inside.parts and not through_a_link and path.name[0] != ".":
                yield inside


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for name in ("robosight", *LINKED):
        shutil.copytree(ROOT / name, copy / name, symlinks=True)
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=copy, check=True, capture_output=True)
    return next(copy.glob("dist/*.whl"))


def test_the_links_that_static_tools_follow_exist():
    assert [(ROOT / "robosight" / name).resolve() for name in LINKED] == [(ROOT / name).resolve() for name in LINKED]


def test_the_wheel_holds_every_source_file_and_only_the_one_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == {f"robosight/{path.as_posix().removeprefix('robosight/')}" for path in sources()}


def test_the_wheel_runs_the_main_job_outside_the_checkout(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    code = f"import robosight.cli as cli; assert cli.__file__.startswith({str(tmp_path)!r}); cli.main()"
    result = subprocess.run(
        [sys.executable, "-c", code, "demo", "--port", "0", "--exit", "--features", "luminance"],
        cwd=tmp_path,
        env=environment(training_nice=0) | {"PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "mug/9.jpg: " in result.stdout
