"""An exported model: one ZIP with a manifest, a version, its report and perhaps its examples."""

import hashlib
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from pydantic import TypeAdapter, ValidationError

from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.archives import Archive, ArchiveLimits, is_zip
from robosight.files.part import Part
from robosight.files.sizes import MB, readable
from robosight.models.serialization import from_bytes
from robosight.models.trained_model import TrainedModel
from robosight.schemas.base import describe
from robosight.schemas.links import ActiveVersion
from robosight.schemas.models.bundle import FORMAT, Manifest, PackedImage, Stamp
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.reports.report import Report
from robosight.version import __version__

SUFFIX = ".robosight"

_MANIFEST, _VERSION, _REPORT, _EXAMPLES = "manifest.json", "version.safetensors", "report.json", "examples.json"
_IMAGES = TypeAdapter(list[PackedImage])
_LONGEST_DOCUMENT = 32 * MB
"""Parsed JSON takes many times its own size in memory."""


def write_bundle(
    file: IO[bytes],
    active: ActiveVersion,
    version: bytes,
    report: bytes,
    images: Sequence[tuple[PackedImage, Callable[[], bytes]]] | None,
    *,
    examples_missing: bool,
) -> None:
    """Write the file. Each image comes with a function that reads it, so that one at a time is in memory."""
    listing = None if images is None else _IMAGES.dump_json([image for image, _ in images])
    manifest = Manifest(
        format=FORMAT,
        robosight=__version__,
        **dict(active),
        report_sha256=_sha256(report),
        examples_sha256=None if listing is None else _sha256(listing),
        examples_missing=examples_missing or images is None,
    )
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: bytes, compression: int = zipfile.ZIP_STORED) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, compression)  # With no date, equal models are equal files.

        add(_MANIFEST, manifest.model_dump_json(indent=2).encode())
        add(_VERSION, version)
        add(_REPORT, report, zipfile.ZIP_DEFLATED)
        if listing is not None:
            add(_EXAMPLES, listing, zipfile.ZIP_DEFLATED)
        for digest, read in {image.sha256: read for image, read in images or ()}.items():
            add(f"examples/{digest}", read())


class Bundle:
    """A file that may come from anywhere. Nothing is given out of it unchecked."""

    def __init__(self, part: Part, limits: ArchiveLimits) -> None:
        if not is_zip(part):
            raise _not_a_model("It is not a ZIP file" if part.size else "It is empty")
        try:
            self._archive = Archive(part, limits)
        except TooLarge as error:
            raise too_large(limits, error.code) from None
        except BadInput as error:
            raise _damaged(error.detail) from None
        self._entries = {str(path): entry for path, entry in self._archive.files}
        if _MANIFEST not in self._entries:
            raise _not_a_model(f"This ZIP has no {_MANIFEST}")
        text = self._document(_MANIFEST, None)
        with _parsing(_MANIFEST):
            stamp = Stamp.model_validate_json(text)
            if stamp.format > FORMAT:
                raise BadInput(
                    f"The file has format {stamp.format}, from robosight {stamp.robosight}, which is newer than "
                    f"this release reads ({FORMAT}). Upgrade robosight.",
                    code="newer_format",
                )
            self.manifest = Manifest.model_validate_json(text)

    def version(self, networks: NetworkConfig) -> tuple[bytes, TrainedModel]:
        """Give the version's file, and the model in it, which has answered once."""
        data = self._read(_VERSION, self.manifest.sha256)
        return data, from_bytes(data, networks)

    def report(self) -> Report:
        """Give the report of the version's training."""
        with _parsing(_REPORT):
            return Report.model_validate_json(self._document(_REPORT, self.manifest.report_sha256))

    def images(self) -> list[PackedImage]:
        """List the examples, in the order in which they were taught."""
        if self.manifest.examples_sha256 is None:
            return []
        with _parsing(_EXAMPLES):
            return _IMAGES.validate_json(self._document(_EXAMPLES, self.manifest.examples_sha256))

    def image_size(self, image: PackedImage) -> int:
        """Count an example's bytes without unpacking them."""
        return self._entry(f"examples/{image.sha256}").file_size

    def image_file(self, image: PackedImage) -> bytes:
        """Give an example's bytes."""
        return self._read(f"examples/{image.sha256}", image.sha256)

    def _entry(self, name: str) -> zipfile.ZipInfo:
        if name not in self._entries:
            raise _damaged(f"It lacks {name[:100]}.")
        return self._entries[name]

    def _document(self, name: str, digest: str | None) -> bytes:
        if self._entry(name).file_size > _LONGEST_DOCUMENT:
            raise TooLarge(f"The model's {name} is over the limit of {readable(_LONGEST_DOCUMENT)}.")
        return self._read(name, digest)

    def _read(self, name: str, digest: str | None) -> bytes:
        """The manifest, which holds the hashes, has only the ZIP's own CRC-32."""
        entry = self._entry(name)
        try:
            data = self._archive.read(entry)
        except BadInput as error:
            raise _damaged(error.detail) from None
        if digest is not None and _sha256(data) != digest:
            raise _damaged(f"{name} does not match its checksum.")
        return data


def too_large(limits: ArchiveLimits, code: str | None = None) -> TooLarge:
    """Give the error for a model's file that is past the limits of an upload. Such a file cannot be split."""
    return TooLarge(
        f"The model's file holds more than {limits.files} files or {readable(limits.size)}. "
        "Raise max_upload_files and max_upload_bytes, or export it without its examples.",
        code=code,
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _not_a_model(cause: str) -> Unsupported:
    return Unsupported(
        f"This is not an exported model. {cause}. Use a file from `robosight export` or GET /v1/export, as it is.",
        code="not_a_model",
    )


def _damaged(cause: str) -> BadInput:
    return BadInput(f"The model's file is damaged. {cause} Copy or export it again.", code="damaged_model")


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise _damaged(f"In {name}: {describe(error)[:500]}.") from None
