import pytest
from hypothesis import settings

from tests.running import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with no key, shared by the tests that can keep to a model of their own."""
    with Service(tmp_path_factory.mktemp("service")) as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="session")
def trained(service):
    """A client for a luminance model of a mug, a can and a gear, which no test may change."""
    return service.taught()
