"""A vision service for robots: teach it objects from a few pictures, then ask over HTTP."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from robosight.version import __version__

if TYPE_CHECKING:
    from robosight.client import Client
    from robosight.local import load

__all__ = ["Client", "__version__", "load"]

_HOMES = {"Client": "robosight.client", "load": "robosight.local"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'robosight' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
