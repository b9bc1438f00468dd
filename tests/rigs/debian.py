"""A small Debian tree with Python: the guest of the V4L2 rig, and the base of the image build."""

import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from tests.programs import need

TOOLS = Path(__file__).parents[2] / ".tools"


def made_once(name, make) -> Path:
    """Give the folder `name` under .tools, which `make(folder)` fills the first time."""
    folder, partial = TOOLS / name, TOOLS / f"{name}.partial"
    TOOLS.mkdir(exist_ok=True)
    with FileLock(TOOLS / f"{name}.lock"):
        if not folder.exists():
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder


def debian_base() -> Path:
    """Give a bookworm minbase tree with python3, python3-venv and ca-certificates. Making it needs root."""
    return made_once("debian-base", _bootstrap)


def _bootstrap(folder):
    packages = "--include=python3,python3-venv,ca-certificates"
    # debootstrap mounts /proc in the tree. In a namespace of its own, no mount outlives a failure.
    command = [need("unshare"), "--mount", need("debootstrap"), "--variant=minbase", packages]
    subprocess.run([*command, "bookworm", folder], check=True)
    for package in (folder / "var/cache/apt/archives").glob("*.deb"):
        package.unlink()
