import pytest


@pytest.fixture
def client(service):
    return service.client()


@pytest.fixture
def post(service, client):
    return lambda path="images", query=None, **body: service.http.post(
        f"/v1/{path}", params={"model": client.model, **(query or {})}, **body
    )
