"""Moving a model to and from a file."""

import os
import uuid
from pathlib import Path
from urllib.parse import quote

from robosight.client.connection import Connection
from robosight.errors import BadInput
from robosight.schemas.links import Offer
from robosight.schemas.models.versions import Trained


class Transfer:
    """Reached as `client.transfer`."""

    def __init__(self, connection: Connection, model: str) -> None:
        self._connection, self._model = connection, {"model": model}

    def export_to(self, path: str | os.PathLike[str], *, examples: bool = False, version: int | None = None) -> Path:
        """Write the active or the given version, and your thresholds. An earlier file stays until the new is whole."""
        path = Path(path)
        unfinished = path.parent / f".{uuid.uuid4().hex}.part"
        query = {**self._model, "examples": examples, "version": version}
        try:
            with self._connection.stream("GET", "/v1/export", query, timeout=None) as response:
                file = unfinished.open("wb")
                try:
                    with file:
                        file.writelines(response.iter_bytes())
                        file.flush()
                        os.fsync(file.fileno())
                    return unfinished.replace(path)
                finally:
                    unfinished.unlink(missing_ok=True)
        except OSError as error:
            raise BadInput(f"{path} cannot be written: {error.strerror}.", code="unwritable_file") from None

    def import_from(self, path: str | os.PathLike[str], *, replace: bool = False) -> Trained:
        """Make this model from a file. `replace` deletes the pictures of one of its name, and keeps its versions."""
        query = {**self._model, "replace": replace}
        try:
            with Path(path).open("rb") as file:
                return self._connection.call(Trained, "POST", "/v1/import", query, content=file, timeout=None)
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}.", code="unreadable_file") from None

    def offer(self) -> Offer:
        """List the active versions of all models and, for a follower, tell how current it is."""
        return self._connection.call(Offer, "GET", "/v1/follow")

    def drop_copy(self) -> None:
        """On a follower, delete its copy of this model. One that it still follows is fetched again."""
        self._connection.send("DELETE", f"/v1/follow/{quote(self._model['model'], safe='')}")
