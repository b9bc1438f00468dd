import os
import tempfile

import cv2
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.forks.stock import SHARED, share_stock_features
from tests.running import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


def pytest_configure(config):
    # Each core has tests of its own, so a library's threads would only spin while they wait for each other.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OPENBLAS_THREAD_TIMEOUT="4")
    threadpool_limits(1)
    cv2.setNumThreads(1)
    if SHARED not in os.environ:  # xdist's workers inherit it.
        folder = tempfile.TemporaryDirectory(prefix="stock-")
        os.environ[SHARED] = folder.name
        config.add_cleanup(folder.cleanup)
    share_stock_features()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with no key, shared by the tests that can keep to a model of their own."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running
    assert "Traceback" not in running.log
    assert "Warning: " not in running.log  # Python's own. The service is not under pytest's filter.


@pytest.fixture(scope="session")
def trained(service):
    """A client for a luminance model of a mug, a can and a gear, which no test may change."""
    return service.taught()
