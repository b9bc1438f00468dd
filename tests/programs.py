"""Outside programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def need(program):
    """Give the program's path. Without it the test is skipped, but in CI it fails."""
    places = [os.environ["PATH"], str(ROOT / ".tools/bin"), "/usr/sbin", "/sbin"]
    if path := shutil.which(program, path=os.pathsep.join(places)):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed")
    pytest.skip(f"needs {program}")
