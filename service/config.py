"""The service's settings. Flags win over ROBOSIGHT_* variables, and those over a TOML file."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsError

from robosight.errors import BadInput
from robosight.schemas.base import describe
from robosight.schemas.cameras import LiveConfig
from robosight.schemas.links import LinksConfig
from robosight.schemas.networks import NetworkConfig
from robosight.service.limits import ServiceLimits

PREFIX = "ROBOSIGHT_"
# The command line reads the first two. Kubernetes sets the others for a Service that is named robosight.
_NOT_SETTINGS = re.compile(r"url|config|service_.*|port_.*")


class Config(NetworkConfig, LiveConfig, LinksConfig, ServiceLimits):
    """Every setting. docs/settings.md describes them."""

    host: str = Field("127.0.0.1", description="The address to listen on. Beyond loopback a key is required.")
    port: int = Field(8000, ge=0, le=65535, description="0 takes any free port.")
    data: Path = Field(default_factory=lambda: user_data_path("robosight"), description="The data folder.")
    workers: int = Field(1, ge=1, le=256, description="Processes that answer classify and detect.")
    api_key: SecretStr | None = Field(None, description="The key that may do everything.")
    robot_key: SecretStr | None = Field(None, description="A key that may look, and change nothing.")
    training_nice: int = Field(15, ge=0, le=19, description="How far training yields the CPU, as for `nice`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`debug` also logs every request."
    )

    @property
    def networks(self) -> NetworkConfig:
        """The settings that loading and training a version need, and no others."""
        return NetworkConfig(**{name: getattr(self, name) for name in NetworkConfig.model_fields})

    @field_validator("api_key", "robot_key", "follow_key")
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
        if self.robot_key and self.robot_key == self.api_key:
            raise ValueError("robot_key is the same as api_key, so a robot could change everything")
        return self


def load_config(file: Path | None = None, **flags: Any) -> Config:
    """Gather the settings. A flag that is None was not given."""
    from_file = _read_toml(file) if file else {}

    class Gathered(BaseSettings, Config):  # type: ignore[misc]
        @classmethod
        def settings_customise_sources(  # type: ignore[override]
            cls, settings_cls: type[BaseSettings], **sources: PydanticBaseSettingsSource
        ) -> tuple[PydanticBaseSettingsSource, ...]:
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
