"""Signing in to two services, and stopping an import, in Chromium."""

from playwright.sync_api import expect

from tests.integrations.files import answers, locked
from tests.running import Service, eventually

KEY = "the-key"


def test_two_services_on_one_host_keep_their_own_sessions(visit, tmp_path):
    with Service(tmp_path / "one", api_key=KEY) as one, Service(tmp_path / "two", api_key="another") as two:
        tab = visit(one, refusals=[401])
        for service in (one, two):
            tab.page.goto(service.url)
            tab.page.get_by_label("API key").fill(service.key)
            tab.click("Sign in")
            expect(tab.button("Sign out")).to_be_visible()
        tab.click("Sign out")
        tab.sees("This service needs its key")
        tab.page.goto(one.url)
        expect(tab.button("Sign out")).to_be_visible()

        cookies = tab.page.context.cookies()
        tab.click("Sign out")
        tab.sees("This service needs its key")
        tab.page.context.add_cookies(cookies)
        tab.page.reload()
        tab.sees("This service needs its key")
        tab.page.close()
        tab.requests = [url for url in tab.requests if not url.startswith(two.url)]


def test_stopping_an_import_leaves_the_model_as_it_was(visit, tmp_path):
    with Service(tmp_path) as service:
        client = service.taught("default", objects=("nut", "key"), pictures=2)
        service.taught().transfer.export_to(tmp_path / "default.robosight", examples=True)
        before = answers(client), client.manage.images()
        tab = visit(service, "#/default/tune")
        tab.choose_files("Import a model", tmp_path / "default.robosight")
        tab.click("Import")
        with locked(service):
            tab.click("Replace")
            tab.page.wait_for_timeout(500)  # For the file to arrive whole.
            with tab.page.expect_event("requestfailed"):
                tab.click("Stop")
            client.manage.models()
        tab.sees("The import was stopped. Nothing was changed.")
        eventually(lambda: "An import was stopped" in service.log)
        assert (answers(client), client.manage.images()) == before
        tab.page.close()
