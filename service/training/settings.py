"""What a training's body does to the settings that the model has."""

from collections.abc import Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from robosight.errors import BadInput
from robosight.schemas.base import describe
from robosight.schemas.methods import MethodOptions
from robosight.schemas.training import TrainSettings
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
    try:
        return TrainSettings.model_validate(kept | dict(body))
    except ValidationError as error:
        validated(TypeAdapter(TrainSettings), body)
        raise BadInput(
            f"With the settings that are kept from the active version: {describe(error)}. "
            "Set those to null, or start from the defaults with reset=true (--reset)."
        ) from None
