import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin

from tests.running import Service


def test_the_docs_page_loads_only_from_the_service(service):
    page = service.http.get("/docs").text
    files = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(files) >= 2
    assert all(":" not in file and file[0] != "/" and service.http.get(file).is_success for file in files)
    (server,) = service.http.get("/openapi.json").json()["servers"]
    assert urljoin("https://robot/vision/openapi.json", server["url"]) == "https://robot/vision/"


def test_every_reference_in_the_openapi_document_resolves(service):
    reply = service.http.get("/openapi.json")
    known = {f"#/components/schemas/{name}" for name in reply.json()["components"]["schemas"]}
    assert set(re.findall(r'"\$ref":"([^"]+)"', reply.text)) <= known
    assert reply.json()["components"]["schemas"]["Answer"]["examples"]


def test_generated_requests_get_no_server_error(tmp_path):
    with Service(tmp_path) as service:
        service.taught("default")
        options = ["--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=8", "--generation-deterministic"]
        # Streams never end. Deleting the model would leave the other routes nothing to work on.
        left_out = ["--exclude-path=/v1/events", "--exclude-name=DELETE /v1/models/{model}"]
        program = Path(sys.executable).with_name("schemathesis")
        result = subprocess.run(
            [program, "run", f"{service.url}/openapi.json", *options, *left_out, "--request-timeout=120"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
    assert result.returncode == 0, result.stdout[-5000:]
    assert "Traceback" not in service.log
