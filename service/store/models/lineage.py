"""What outlasts a model's rows: that it was deleted, which version numbers robots have seen, and labels' old names.

A model is known by its name and `created_at`, so one that is taught anew under an old name is another.
"""

from sqlite3 import Connection, Row

from robosight.schemas.models.overview import Renaming
from robosight.schemas.models.thresholds import Thresholds
from robosight.service.store.documents import read_document, write_document

SOURCE = "source"
"""The document that tells this data folder from any other."""
REPLICA = "replica"
"""Its value in each of a cluster's replicas. They are one service, so none may have anything of its own."""
_RENAMINGS_KEPT = 200


def record_deletion(connection: Connection, model: Row) -> None:
    """Note that a model is being deleted. Its absence alone could be the work of a restored backup."""
    if model["active"] is not None:
        write_document(connection, f"deleted/{model['name']}/{model['created_at']}", True)
    write_document(connection, f"thresholds/{model['name']}", None)
    write_document(connection, f"renamings/{model['name']}", None)


def was_deleted(connection: Connection, name: str, created_at: str) -> bool:
    """Tell whether this very model was deleted here."""
    return bool(read_document(connection, f"deleted/{name}/{created_at}"))


def reserve_numbers(connection: Connection, name: str, number: int) -> None:
    """Give no new version of this name a number up to `number`: a follower has served it."""
    write_document(connection, f"served/{name}", max(number, reserved_number(connection, name)))


def release_numbers(connection: Connection, name: str) -> None:
    """Reserve none: a follower takes its teacher's numbers, whatever its folder was before."""
    write_document(connection, f"served/{name}", None)


def reserved_number(connection: Connection, name: str) -> int:
    """Give the highest number that followers have reported of versions that this folder has lost."""
    return int(read_document(connection, f"served/{name}") or 0)


def next_number(connection: Connection, model: Row) -> int:
    """Give the number of a model's next version."""
    return max(int(model["last_version"]), reserved_number(connection, model["name"])) + 1


def set_thresholds_aside(connection: Connection, model: Row) -> dict[str, str]:
    """Keep the user's thresholds for the versions that answer with them now, before others take their place."""
    kept = read_document(connection, f"thresholds/{model['name']}") or {}
    files = connection.execute("SELECT file FROM versions WHERE model = ?", (model["id"],))
    aside = {file: kept.get(file, model["thresholds"]) for (file,) in files}
    write_document(connection, f"thresholds/{model['name']}", aside or None)
    return aside


def thresholds_for(connection: Connection, model: Row, version: Row) -> Thresholds:
    """Give the user's thresholds as they would be if this version were activated."""
    active = version["number"] == model["active"]
    aside = {} if active else read_document(connection, f"thresholds/{model['name']}") or {}
    return Thresholds.model_validate_json(aside.get(version["file"], model["thresholds"]))


def restore_thresholds(connection: Connection, model: Row, version: Row) -> None:
    """As a version is activated, bring back the user's thresholds for it if an import has replaced them."""
    key = f"thresholds/{model['name']}"
    if (restored := (read_document(connection, key) or {}).get(version["file"])) is not None:
        aside = set_thresholds_aside(connection, model)
        write_document(connection, key, {file: text for file, text in aside.items() if text != restored} or None)
        connection.execute("UPDATE models SET thresholds = ? WHERE id = ?", (restored, model["id"]))


def record_renaming(connection: Connection, name: str, renaming: Renaming) -> None:
    """Note a label's new name, for those who still hold the old one."""
    key = f"renamings/{name}"
    write_document(connection, key, [*(read_document(connection, key) or []), dict(renaming)][-_RENAMINGS_KEPT:])


def renamings(connection: Connection, name: str) -> list[Renaming]:
    """Give a model's latest renamings, oldest first."""
    return [Renaming(**fields) for fields in read_document(connection, f"renamings/{name}") or []]
