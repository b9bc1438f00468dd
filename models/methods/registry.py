"""The table of recognition methods. A new method is one file and one row."""

from importlib import import_module

from robosight.models.methods.base import Method
from robosight.schemas.training import TrainSettings

# Each file has a METHOD, and is imported when a model first needs it, so that a worker loads only its own.
_FILES = {
    "rbfn": "rbfn",
    "rbfn with options": "radial.modules",
    "nearest": "radial.nearest",
    "hyperbf": "radial.hyperbf",
    "sdfn": "correlation.sdfn",
    "hybrid": "hybrid",
}


def method_for(settings: TrainSettings) -> Method:
    """Give the method that the settings select."""
    name = "rbfn with options" if settings.method == "rbfn" and settings.method_options else settings.method
    method: Method = import_module(f"robosight.models.methods.{_FILES[name]}").METHOD
    return method
