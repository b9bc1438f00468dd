"""Taking exported models apart, and comparing answers."""

import hashlib
import io
import json
import sqlite3
import zipfile
from contextlib import closing, contextmanager

from tests.running import photo

QUESTIONS = [("mug", 0), ("can", 1), ("gear", 52), ("cone", 53)]


def answers(seer):
    """Give all that a robot acts on, for taught objects and a stranger."""
    return [seer.classify(photo(*each)).model_dump(exclude={"elapsed_ms", "model"}) for each in QUESTIONS]


@contextmanager
def locked(service):
    """Hold up the service's writes, as a slow disk would."""
    with closing(sqlite3.connect(service.data / "robosight.sqlite3")) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            if data is not None:
                archive.writestr(name, data)
    return file.getvalue()


def forged(data, files=(), **fields):
    """Change files and the manifest, and make the checksums right again."""
    changed = members(data) | dict(files)
    manifest = json.loads(changed["manifest.json"])
    sums = {"sha256": "version.safetensors", "report_sha256": "report.json", "examples_sha256": "examples.json"}
    manifest |= {key: hashlib.sha256(changed[name]).hexdigest() for key, name in sums.items() if name in changed}
    return zipped(changed | {"manifest.json": json.dumps(manifest | fields)})
