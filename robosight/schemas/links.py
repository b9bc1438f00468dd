"""Links to other machines: the settings for following and for MQTT, and what a follower is told."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, SecretStr, field_validator, model_validator

from robosight.schemas.base import Name, Reply, Strict
from robosight.schemas.live.cameras import Fault
from robosight.schemas.models.thresholds import Thresholds


def _address(url: str, schemes: tuple[str, str], secret_setting: str) -> str:
    """Check a peer's URL, which is logged and so may hold no secret. With no scheme it gets the first."""
    url = url if "://" in url else f"{schemes[0]}://{url}"
    if "@" in url or "?" in url:
        raise ValueError(f"the URL is written to the log, so keep secrets out of it and set {secret_setting}")
    try:
        parts = urlsplit(url)
        sound = parts.scheme in schemes and parts.hostname and parts.hostname.encode("idna") and parts.port != 0
    except ValueError:
        sound = False
    if not sound:
        raise ValueError(f"give {schemes[0]}://HOST[:PORT] or {schemes[1]}://HOST[:PORT]")
    return url.rstrip("/")


class LinksConfig(Strict):
    """The service's settings for following another service, and for MQTT."""

    model_config = ConfigDict(hide_input_in_errors=True)

    follow: str | None = Field(None, description="The URL of a service to take models from. This one is read-only.")
    follow_key: SecretStr | None = Field(None, description="That service's fleet key.")
    follow_models: list[Name] = Field([], description="Take only these models. By default, all.")
    follow_seconds: float = Field(0.5, gt=0, le=86400, description="How often that service is asked for changes.")
    mqtt: str | None = Field(None, description="An MQTT 5 broker: `mqtt://HOST[:PORT]`, or `mqtts://` for TLS.")
    mqtt_prefix: str = Field(
        "robosight",
        pattern=r"^[A-Za-z0-9_.-]+(/[A-Za-z0-9_.-]+)*$",
        max_length=200,
        description="What every topic starts with. Each service on a broker needs its own.",
    )
    mqtt_username: str | None = Field(None, description="For the broker.")
    mqtt_password: SecretStr | None = Field(None, description="For the broker.")
    mqtt_ca: Path | None = Field(None, description="Certificates to trust for the broker. By default, the system's.")
    mqtt_certificate: Path | None = Field(None, description="This service's certificate, if the broker asks for one.")
    mqtt_key: Path | None = Field(None, description="Its private key, unless that is in the same file.")

    @field_validator("follow")
    @classmethod
    def _teacher(cls, url: str | None) -> str | None:
        return _address(url, ("http", "https"), "follow_key") if url else None

    @field_validator("mqtt")
    @classmethod
    def _broker(cls, url: str | None) -> str | None:
        return _address(url, ("mqtt", "mqtts"), "mqtt_username and mqtt_password") if url else None

    @model_validator(mode="after")
    def _mqtt_is_whole(self) -> Self:
        if self.mqtt and not self.mqtt.startswith("mqtts:") and (self.mqtt_ca or self.mqtt_certificate):
            raise ValueError("certificates are set, but mqtt:// does not use TLS: write mqtts://")
        if self.mqtt_password and not self.mqtt_username:
            raise ValueError("mqtt_password needs mqtt_username")
        if self.mqtt_key and not self.mqtt_certificate:
            raise ValueError("mqtt_key needs mqtt_certificate")
        return self


class Numbering(Reply):
    """The numbers by which PLCs and arms know a model's labels."""

    labels: dict[str, int] = Field(description="The version's.")
    taught: dict[str, int] = Field({}, description="Those of an export's examples, which may have been renamed since.")
    origins: list[Annotated[str, Field(max_length=64)]] = Field(
        description="For each number that was ever given out, from 1 on, a hash of its label's first name."
    )

    @property
    def names(self) -> dict[str, int]:
        """Each number under its newest name."""
        taken = set(self.taught.values())
        return {label: number for label, number in self.labels.items() if number not in taken} | self.taught

    @model_validator(mode="after")
    def _one_number_each(self) -> Self:
        for numbers in (self.labels.values(), self.taught.values()):
            if len(set(numbers)) < len(numbers) or not all(0 < number <= len(self.origins) for number in numbers):
                raise ValueError("each label has a number of its own, of those that were given out")
        return self


class ActiveVersion(Reply):
    """All that decides a model's answers."""

    model: Name
    version: int = Field(ge=1, lt=2**53)
    sha256: str = Field(description="Of the version's file.")
    thresholds: Thresholds = Field(description="The user's.")
    stale: bool
    numbering: Numbering | None = Field(None, description="Null from a release that had no label numbers.")


class Following(Reply):
    """How a follower stands with the service that it follows."""

    url: str
    current_at: datetime | None = Field(description="When it last had everything. Null if not since it started.")
    fault: Fault | None = Field(description="Why it may be behind.")
    orphans: list[Name] = Field([], description="Models that it answers with, and that that service has lost.")
    rescued: list[str] = Field([], description="Its files of versions that that service has lost.")


class Lineage(Reply):
    """What tells a model from others of its name, and how far its version numbers have come."""

    created_at: str = Field(max_length=50)
    last_version: int = Field(ge=0, lt=2**53, description="The highest number given out, active or not.")


class Offer(Reply):
    """What a service has for its followers."""

    source: str | None = Field(description="Tells this data folder from any other.")
    models: list[ActiveVersion]
    lineages: dict[Name, Lineage] = {}
    following: Following | None = Field(description="Given if this service is itself a follower.")


class Held(Lineage):
    """A follower's version of a model."""

    version: int = Field(ge=1, lt=2**53)
    sha256: str = Field(max_length=64)


class Holdings(Reply):
    """What a follower has that its teacher's offer does not account for, by model."""

    models: dict[Name, Held]


Fate = Literal["known", "deleted", "lost"]


class Fates(Reply):
    """What became of each: the teacher knows the version, has deleted its model, or has no trace of it."""

    models: dict[Name, Fate] = Field(description="A follower leaves out what it cannot find out.")
