"""What a training's body does to the settings that the model has."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from robosight.errors import BadInput
from robosight.schemas.base import clean_label, describe
from robosight.schemas.trainings.methods import MethodOptions
from robosight.schemas.trainings.training import TrainSettings
from robosight.service.problems import validated

_CHOICE = {"method", "features", "preset"}
_THEIR_OPTIONS = {*MethodOptions.model_fields, "input_size", "width", "ridge"}
_SET_BY_A_PRESET = {"crop", "false_accept_rate"}


def changed_settings(current: Mapping[str, Any], body: Mapping[str, Any]) -> TrainSettings:
    """Lay a body over the current settings. Naming the method, the features or a preset chooses all three anew."""
    dropped = _CHOICE | _THEIR_OPTIONS if _CHOICE & body.keys() else set()
    if body.get("preset"):
        dropped |= _SET_BY_A_PRESET
    kept = {name: value for name, value in current.items() if name not in dropped}
    parts = {"parts": _changed_parts(current.get("parts", {}), body["parts"])} if "parts" in body else {}
    try:
        return TrainSettings.model_validate(kept | dict(body) | parts)
    except ValidationError as error:
        validated(TypeAdapter(TrainSettings), dict(body) | parts)
        raise BadInput(
            f"With the settings that are kept from the active version: {describe(error)}. "
            "Set those to null, or start from the defaults with reset=true (--reset)."
        ) from None


def _changed_parts(current: Mapping[str, Any], given: Any) -> Any:
    """Change what is named of each label, and keep the rest. Null removes a label's entry, or all of them."""
    if not isinstance(given, dict):
        return {} if given is None else given
    parts = dict(current)
    for name, part in given.items():
        label = _spelt(name)
        parts[label] = parts.get(label, {}) | part if isinstance(part, dict) else part
    return {label: part for label, part in parts.items() if part is not None}


def _spelt(label: str) -> str:
    try:
        return clean_label(label)
    except ValueError as error:
        raise BadInput(f"parts: {error}.") from None
