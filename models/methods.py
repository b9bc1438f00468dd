"""The table of recognition methods. A new method is one file and one row."""

from importlib import import_module

from robosight.models.recognizer import Method
from robosight.schemas.training import TrainSettings

# Each file has a METHOD, and is imported when a model first needs it, so that a worker loads only its own.
_FILES = {
    "rbfn": "rbfn",
}


def method_for(settings: TrainSettings) -> Method:
    """Give the method that the settings select."""
    method: Method = import_module(f"robosight.models.{_FILES[settings.method]}").METHOD
    return method
