import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.browsing import ROBOT, WAIT_MS, Tab, Webcam
from tests.programs import need
from tests.running import Service, photo

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@pytest.fixture(scope="module")
def webcam(tmp_path_factory):
    return Webcam(tmp_path_factory.mktemp("webcam") / "webcam.y4m")


# Not for the whole session: while Playwright runs, its event loop keeps other tests from starting theirs.
@pytest.fixture(scope="module")
def browser(webcam):
    chromium = need("chromium")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium,
            args=[*QUIET, *webcam.flags, "--no-proxy-server", f"--host-resolver-rules=MAP {ROBOT} 127.0.0.1"],
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open the console. Every visit must end with no unexpected error, and no request to another host."""
    tabs = []

    def open_tab(service, address="", host="127.0.0.1", **options):
        tabs.append(Tab(browser, service.url.replace("127.0.0.1", host), address, **options))
        return tabs[-1]

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    for tab in tabs:
        assert tab.errors == []
        assert [url for url in tab.requests if not url.startswith(f"{tab.url}/")] == []


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    """A service that keeps uncertain frames, with a camera that shows the file at `.view`."""
    folder = tmp_path_factory.mktemp("workshop")
    view = folder / "view.jpg"
    view.write_bytes(photo("mug", 50))
    with Service(
        folder, "--camera", f"wrist={view}", review_frames=10, max_frame_age_ms=30_000, frame_wait_s=30
    ) as one:
        one.view = view
        yield one
    assert "Traceback" not in one.log


@pytest.fixture
def model():
    return f"m{uuid.uuid4().hex[:8]}"
