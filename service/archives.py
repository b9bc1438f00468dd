"""ZIP files that users send. Nothing is ever unpacked to a path that an archive names."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from robosight.errors import BadInput, TooLarge
from robosight.folders import is_litter
from robosight.service.limits import ServiceLimits, readable
from robosight.service.parts import Part

_UTF8_NAMES = 0x800
_INDEX_BYTES_A_FILE = 1024


def is_zip(part: Part) -> bool:
    """Tell a ZIP by its first bytes."""
    return part.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


class _Window(io.RawIOBase):
    """A part, as the seekable file that `zipfile` wants."""

    def __init__(self, part: Part) -> None:
        self._part, self._position = part, 0
        self.longest_read: int | None = None

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        position = offset + (0, self._position, self._part.size)[whence]
        if position < 0:
            raise OSError("a position lies before its start")
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        if self.longest_read and size and size > self.longest_read:
            raise TooLarge("The ZIP lists too many files. Split it.", code="too_many_files")
        data = self._part.read(None if size is None or size < 0 else size, self._position)
        self._position += len(data)
        return data


class Archive:
    """A ZIP that is within the limits of an upload, with what file managers leave in it passed over."""

    def __init__(self, part: Part, limits: ServiceLimits) -> None:
        window = _Window(part)
        # zipfile reads its whole index at once, and makes an object of each entry.
        window.longest_read = max(limits.max_upload_files * _INDEX_BYTES_A_FILE, 1 << 17)
        with _unpacking():
            self._zip = zipfile.ZipFile(window)
        window.longest_read = None
        named = ((_path(entry), entry) for entry in self._zip.infolist() if not entry.filename.endswith(("/", "\\")))
        self.files = [(path, entry) for path, entry in named if not is_litter(path)]
        self.size = sum(entry.file_size for _, entry in self.files)
        check_upload(len(self.files), self.size, limits)

    def read(self, entry: zipfile.ZipInfo) -> bytes:
        """Unpack one file, no further than the size that it declared."""
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # For the other methods zipfile unpacks a whole block before it counts, however large that is.
            raise BadInput("It is packed with an unusual method. Use ordinary (deflate) ZIP.", code="bad_zip")
        with _unpacking(), self._zip.open(entry) as file:
            return file.read(entry.file_size + 1)


def check_upload(files: int, size: int, limits: ServiceLimits) -> None:
    """Refuse an upload of so many files and bytes, counted after unpacking, if that is past the limits."""
    if files > limits.max_upload_files:
        raise TooLarge(
            f"The upload holds {files} files, over the limit of {limits.max_upload_files}. Split it.",
            code="too_many_files",
        )
    if size > limits.max_upload_bytes:
        raise TooLarge(f"The upload unpacks to more than the limit of {readable(limits.max_upload_bytes)}.")


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAMES:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
            name = name.encode("cp437").decode()
    return PurePosixPath(name.replace("\\", "/"))


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (
        zipfile.BadZipFile,
        zlib.error,
        RuntimeError,
        EOFError,
        OSError,
        ValueError,
        OverflowError,
    ) as error:
        cause = "it needs a password" if "encrypted" in str(error) else error
        raise BadInput(f"The ZIP is truncated, damaged or locked: {cause}.", code="bad_zip") from error
