"""The publishers' weights: which ones, where they are found, and that they are the right bytes."""

import hashlib
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from robosight.errors import Unavailable
from robosight.schemas.networks import NetworkConfig

_FILE = "model.safetensors"
_WAY_OUT = 'Run `robosight fetch` where there is a network, or train with {"features": "luminance"}.'


@dataclass(frozen=True)
class Published:
    """One file of weights on the Hugging Face hub, pinned."""

    repository: str
    revision: str
    sha256: str

    def under(self, folder: Path) -> Path:
        """Give the file's place in a folder that stands in for the hub."""
        return folder / self.repository / _FILE


def sha256(path: Path) -> str:
    """Hash a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate(weights: Published, config: NetworkConfig) -> Path:
    """Give the checked file: from the configured folder alone if there is one, or else from the hub."""
    path = weights.under(config.weights) if config.weights else _from_hub(weights)
    if not _holds(path, weights):
        if not path.exists():
            raise Unavailable(f"The weights {path} are missing. {_WAY_OUT}", code="weights_missing")
        raise Unavailable(
            f"{path} is not revision {weights.revision[:8]} of {weights.repository}, or is damaged. {_WAY_OUT}",
            code="wrong_weights",
        )
    return path


def fetch(wanted: Iterable[Published], folder: Path | None = None) -> list[Path]:
    """Download weights ahead of time, into `folder` if one is given, or else into the hub's own cache."""
    paths = []
    for weights in wanted:
        if folder and not _holds(weights.under(folder), weights):
            write_whole(weights.under(folder), locate(weights, NetworkConfig()).read_bytes())
        paths.append(locate(weights, NetworkConfig(weights=folder)))
    return paths


def write_whole(path: Path, data: bytes) -> None:
    """Write a file so that another process sees all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _holds(path: Path, weights: Published) -> bool:
    try:
        return path.is_file() and sha256(path) == weights.sha256
    except OSError as error:
        raise Unavailable(f"The weights {path} cannot be read: {error.strerror}.", code="weights_missing") from None


def _from_hub(weights: Published) -> Path:
    """Give the file in the hub's cache. Only if it is missing or damaged is the network used."""
    import huggingface_hub as hub
    from huggingface_hub import constants, errors

    name, revision = weights.repository, weights.revision
    try:
        cached = hub.try_to_load_from_cache(name, _FILE, revision=revision)
        if isinstance(cached, str) and _holds(Path(cached), weights):
            return Path(cached)
        # With no network the download tries again for 23 seconds or more, while a request waits. This tries once.
        with suppress(errors.HfHubHTTPError):
            url = hub.hf_hub_url(name, _FILE, revision=revision)
            hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        # Unless it is forced, the client hands a damaged file back, even after its link was deleted.
        return Path(hub.hf_hub_download(name, _FILE, revision=revision, force_download=True))
    except Unavailable:
        raise
    except Exception as error:  # The client raises its own, its HTTP library's and the system's errors.
        if isinstance(error, OSError) and error.errno:
            raise Unavailable(
                f"The weights of {name} cannot be kept in {constants.HF_HUB_CACHE}: {error.strerror}. "
                "Set HF_HOME to a folder that can be written.",
                code="weights_missing",
            ) from error
        raise Unavailable(
            f"The weights of {name} could not be downloaded ({type(error).__name__}). {_WAY_OUT}",
            code="weights_missing",
        ) from error
