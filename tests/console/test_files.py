"""How the console's files are served."""

import pytest


def test_the_page_may_load_and_run_only_its_own_files(service):
    header = service.http.get("/").headers["content-security-policy"]
    policy = {name: sources for name, *sources in map(str.split, header.split(";"))}
    assert policy["default-src"] == policy["frame-ancestors"] == ["'none'"]
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == ["'self'"]


def test_an_unchanged_file_is_not_sent_again(service):
    first = service.http.get("/console/main.js")
    assert first.headers["content-type"].startswith("text/javascript")
    known = {"If-None-Match": first.headers["etag"]}
    assert service.http.get("/console/main.js", headers=known).status_code == 304
    assert service.http.get("/console/api.js", headers=known).status_code == 200


@pytest.mark.parametrize("name", ["", "missing.js", "ui", "%2e%2e/app.py", "main.js%00"])
def test_nothing_else_is_served(service, name):
    assert service.http.get(f"/console/{name}").json()["code"] == "not_found"
