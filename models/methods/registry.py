"""The table of recognizers. A new one is one file and one row."""

from importlib import import_module

from robosight.models.methods.base import Method
from robosight.schemas.trainings.training import TrainSettings

# Each file has a METHOD, and is imported when a model first needs it, so that a worker loads only its own.
# Versions store the keys, so a released one never changes.
_FILES = {
    "rbfn": "rbfn",
    "rbf-modules": "radial.modules",
    "nearest": "radial.nearest",
    "hyperbf": "radial.hyperbf",
    "sdfn": "correlation.sdfn",
    "hybrid": "hybrid",
}


def kind_for(settings: TrainSettings, *, missing: bool = False) -> str:
    """Give the kind of recognizer that training fits. `missing` says that the examples lack some values."""
    # A kernel over shared features only is not positive definite, which the plain RBFN needs.
    return "rbf-modules" if settings.method == "rbfn" and (settings.method_options or missing) else settings.method


def method_of(kind: str) -> Method:
    """Give what fits and restores a kind of recognizer."""
    method: Method = import_module(f"{__package__}.{_FILES[kind]}").METHOD
    return method
