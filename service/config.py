"""The service's settings. Flags win over ROBOSIGHT_* variables, and those over a TOML file."""

import os
import re
import tomllib
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, Self, get_args, get_origin

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsError

from robosight.errors import BadInput
from robosight.schemas.base import describe
from robosight.schemas.controllers import ControllersConfig
from robosight.schemas.links import LinksConfig
from robosight.schemas.live.cameras import LiveConfig
from robosight.schemas.networks import NetworkConfig
from robosight.service.limits import ServiceLimits

PREFIX = "ROBOSIGHT_"
# The command line reads the first two. Kubernetes sets the others for a Service that is named robosight.
_NOT_SETTINGS = re.compile(r"url|config|service_.*|port_.*")
_SECRET = re.compile(r"(.*[_-])?(key|password|secret|token)", re.IGNORECASE)


class Config(NetworkConfig, LiveConfig, LinksConfig, ControllersConfig, ServiceLimits):
    """Every setting. docs/settings.md describes them."""

    host: str = Field("127.0.0.1", description="The address to listen on. Beyond loopback a key is required.")
    port: int = Field(8000, ge=0, le=65535, description="0 takes any free port.")
    data: Path = Field(default_factory=lambda: user_data_path("robosight"), description="The data folder.")
    workers: int = Field(1, ge=1, le=256, description="Processes that answer classify and detect.")
    api_key: SecretStr | None = Field(None, description="The key that may do everything.")
    robot_key: SecretStr | None = Field(None, description="A key that may look, and change nothing.")
    fleet_key: SecretStr | None = Field(None, description="A key that may also export versions, as followers do.")
    training_nice: int = Field(15, ge=0, le=19, description="How far training yields the CPU, as for `nice`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` also logs every request."
    )

    @property
    def networks(self) -> NetworkConfig:
        """The settings that loading and training a version need, and no others."""
        return NetworkConfig(**{name: getattr(self, name) for name in NetworkConfig.model_fields})

    @field_validator("api_key", "robot_key", "fleet_key", "follow_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not re.fullmatch(r"[ -~]*", text):
            raise ValueError("a key is made of ASCII letters, digits and punctuation")
        return SecretStr(text) if text else None

    @field_validator("data")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().absolute()

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        for lesser, greater in combinations(("robot_key", "fleet_key", "api_key"), 2):
            if getattr(self, lesser) and getattr(self, lesser) == getattr(self, greater):
                raise ValueError(f"{lesser} is the same as {greater}, so it could do all that that one can")
        return self


def load_config(file: Path | None = None, **flags: Any) -> Config:
    """Gather the settings. A flag that is None was not given."""
    from_file = _read_toml(file) if file else {}

    class Gathered(BaseSettings, Config):  # type: ignore[misc]
        @classmethod
        def settings_customise_sources(  # type: ignore[override]
            cls, settings_cls: type[BaseSettings], **sources: PydanticBaseSettingsSource
        ) -> tuple[PydanticBaseSettingsSource, ...]:
            _refuse_strays(from_file, "In the file, a setting goes above the first [table].")
            _refuse_strays(sources["env_settings"](), f"A setting has a variable of its own, such as {PREFIX}PORT.")
            return (sources["init_settings"], sources["env_settings"], InitSettingsSource(settings_cls, from_file))

    for variable in os.environ:
        name = variable.removeprefix(PREFIX).lower().partition("__")[0]
        if variable.startswith(PREFIX) and name not in Config.model_fields and not _NOT_SETTINGS.fullmatch(name):
            raise BadInput(f"{variable} is not a setting. See docs/settings.md.", code="bad_settings")
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        gathered = Gathered(_env_prefix=PREFIX, _env_nested_delimiter="__", _env_ignore_empty=True, **given)
    except ValidationError as error:
        raise BadInput(f"Bad settings: {describe(error)}. See docs/settings.md.", code="bad_settings") from None
    except SettingsError as error:
        raise BadInput(f"Bad settings: {error}. That variable holds JSON.", code="bad_settings") from None
    return Config.model_construct(**dict(gathered))


def _refuse_strays(settings: dict[str, Any], advice: str) -> None:
    """TOML puts a line that is added at the end into the last table, where `api_key` would be a camera's name.

    The key would then not be enforced, and be shown as that camera's source. No message here holds a value.
    """
    known = {_spelling(name) for name in Config.model_fields}
    for table, entries in settings.items():
        kind = Config.model_fields[table].annotation if table in Config.model_fields else None
        if get_origin(kind) is not dict or not isinstance(entries, dict):
            continue
        options = get_args(kind)[1].model_fields
        for name, entry in entries.items():
            inner = entry.keys() - options.keys() if isinstance(entry, dict) else ()
            strays = [f"{name}.{key}" for key in sorted(inner) if _spelling(key) in known]
            if _spelling(name) in known or (not isinstance(entry, dict) and _SECRET.fullmatch(name)):
                strays = [name]
            if strays and not re.search("[:@/]", name):  # Such a name may be half a URL, and is refused later.
                cause = f"{table}.{strays[0]} is named like a setting, and would not act as one. {advice}"
                raise BadInput(f"Bad settings: {cause} If it is meant as a name, choose another.", code="bad_settings")
            if name in options and not isinstance(entry, dict):
                cause = f"{table}.{name} is an option, and belongs to one of the {table}: {table}.NAME.{name}"
                raise BadInput(f"Bad settings: {cause}. If it is meant as a name, choose another.", code="bad_settings")


def _spelling(name: str) -> str:
    """Give one spelling for `api_key`, `api-key`, `apiKey` and `ROBOSIGHT_API_KEY`."""
    return re.sub(r"[\W_]", "", name.upper().removeprefix(PREFIX))


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8. Save it as UTF-8"
    except tomllib.TOMLDecodeError as error:
        cause = str(error)
    raise BadInput(f"{file} cannot be read: {cause}.", code="bad_settings")
