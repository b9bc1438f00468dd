import pytest

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up
from tests.rigs.mjpeg import MjpegCamera
from tests.running import Service, eventually

SETTINGS = """
review_frames = 3
max_watches = 2
# A busy test machine must not pass for a camera fault.
max_frame_age_ms = 5000
frame_wait_s = 20

[cameras]
bench = "{url}"
absent = "{folder}/absent.mp4"
turned = {{ source = "{url}", rotation = 90 }}

[watches.sorter]
camera = "absent"
model = "parts"
"""


@pytest.fixture(scope="session")
def bench():
    with MjpegCamera(close_up("mug", 0)) as camera:
        yield camera


@pytest.fixture(scope="session")
def live(tmp_path_factory, bench):
    """A service whose camera "bench" shows what a test chooses."""
    folder = tmp_path_factory.mktemp("live")
    (folder / "robosight.toml").write_text(SETTINGS.format(url=bench.url, folder=folder))
    with Service(folder, "--config", folder / "robosight.toml") as running:
        yield running
    assert "Traceback" not in running.log


@pytest.fixture(scope="session")
def parts(live):
    """A client for a model of a mug, a can and a gear, which no test may change."""
    return live.taught("parts")


@pytest.fixture
def show(bench, live):
    """Put RGB pixels in front of the camera, and wait until the service has them."""

    def put(rgb):
        bench.picture, file = rgb, encode(rgb)
        eventually(lambda: live.http.get("/v1/cameras/bench/snapshot").content == file)

    return put
