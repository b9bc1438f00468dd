"""Entity tags (RFC 9110), by which an edit says which state it was made from."""

import hashlib
import json

from robosight.errors import ChangedMeanwhile


def etag_of(value: object) -> str:
    """Give the tag of a JSON value, with its quotes."""
    return f'"{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]}"'


def check_etag(if_match: str | None, etag: str, what: str) -> None:
    """Refuse an edit whose `If-Match` names another state. A proxy that compresses may have marked the tag weak."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in (if_match or "*").split(",")}
    if not tags & {"*", etag.strip('"')}:
        raise ChangedMeanwhile(f"{what} changed since you read them. Read them again, and repeat your change.")
