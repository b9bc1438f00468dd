"""What a service tells its followers."""

import logging
import uuid

from robosight.errors import StorageFault
from robosight.schemas.links import Following, Offer
from robosight.service.store import Store

_SOURCE = "source"
"""The document that tells this data folder from any other."""

_log = logging.getLogger(__name__)


def name_source(store: Store) -> None:
    """Give the data folder its identity, if it has none."""
    if store.documents.get(_SOURCE) is None and not store.read_only:
        try:
            store.documents.put(_SOURCE, uuid.uuid4().hex)
        except StorageFault as error:  # A full disk must not keep the service from answering.
            _log.warning("%s", error.detail)


def offer(store: Store, following: Following | None) -> Offer:
    """List the active versions. `following` is this service's own state, if it is a follower too."""
    return Offer(source=store.documents.get(_SOURCE), models=store.models.active_versions(), following=following)
