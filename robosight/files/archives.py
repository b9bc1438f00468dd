"""ZIP files that users send. Nothing is ever unpacked to a path that an archive names."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from robosight.errors import BadInput, TooLarge, Unsupported
from robosight.files.folders import is_litter
from robosight.files.part import Part
from robosight.files.sizes import readable

UNREADABLE = "\ufffd"
"""Stands in a path for a byte whose letter is not known."""

_UTF8_NAMES = 0x800
_UNICODE_PATH = 0x7075
_WESTERN = set("ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜáíóúñÑß")
"""The letters that the code pages 437 and 850 have in common, in which Windows Explorer writes western names."""
_INDEX_BYTES_A_FILE = 1024
_DOCUMENT_PARTS = {
    "[Content_Types].xml",  # Office, 3MF
    "mimetype",  # OpenDocument, EPUB, Krita
    "META-INF/MANIFEST.MF",
    "Index/Document.iwa",  # Pages, Numbers, Keynote
    "Document.xml",  # FreeCAD
    "version.safetensors",  # An exported model
}
_DOCUMENT = re.compile(r"\.((doc|xls|ppt)[xm]|od[gpst]|pages|numbers|key|epub|3mf|f3d|fcstd|kra|robosight)$", re.I)
_OTHER_ARCHIVE = re.compile(rb"7z\xbc\xaf|Rar!\x1a|\x1f\x8b\x08|\xfd7zXZ|BZh\d1AY|.{257}ustar", re.DOTALL)


class ArchiveLimits(NamedTuple):
    """The most files, and bytes after unpacking."""

    files: int
    size: int

    def check(self, files: int, size: int) -> None:
        """Refuse an upload of so many files and bytes, if that is past the limits."""
        if files > self.files:
            raise TooLarge(
                f"The upload holds {files} files, over the limit of {self.files}. Split it.", code="too_many_files"
            )
        if size > self.size:
            raise TooLarge(f"The upload unpacks to more than the limit of {readable(self.size)}.")


def is_zip(part: Part) -> bool:
    """Tell a ZIP by its first bytes."""
    return part.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def check_not_packed(part: Part) -> None:
    """Refuse an archive of another kind than ZIP, which would only be called no image."""
    if _OTHER_ARCHIVE.match(part.read(262)):
        raise Unsupported("It is an archive, but no ZIP. Unpack it, or pack it as a ZIP.", code="not_an_image")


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

    def __init__(self, part: Part, limits: ArchiveLimits) -> None:
        self._name, window = part.name, _Window(part)
        # zipfile reads its whole index at once, and makes an object of each entry.
        window.longest_read = max(limits.files * _INDEX_BYTES_A_FILE, 1 << 17)
        with _unpacking():
            self._zip = zipfile.ZipFile(window)
        window.longest_read = None
        named = ((_path(entry), entry) for entry in self._zip.infolist() if not entry.filename.endswith(("/", "\\")))
        self.files = [(path, entry) for path, entry in named if not is_litter(path)]
        self.size = sum(entry.file_size for _, entry in self.files)
        limits.check(len(self.files), self.size)

    @property
    def is_document(self) -> bool:
        """Whether it is a program's own file that happens to be a ZIP. Its pictures are thumbnails and the like."""
        return bool(_DOCUMENT.search(self._name)) or any(str(path) in _DOCUMENT_PARTS for path, _ in self.files)

    def read(self, entry: zipfile.ZipInfo) -> bytes:
        """Unpack one file, no further than the size that it declared."""
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # For the other methods zipfile unpacks a whole block before it counts, however large that is.
            raise BadInput("It is packed with an unusual method. Use ordinary (deflate) ZIP.", code="bad_zip")
        with _unpacking(), self._zip.open(entry) as file:
            return file.read(entry.file_size + 1)


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(_name(entry).replace("\\", "/"))


def _name(entry: zipfile.ZipInfo) -> str:
    """zipfile takes every name that is not marked as UTF-8 for code page 437."""
    if entry.flag_bits & _UTF8_NAMES or entry.filename.isascii():
        return entry.filename
    written = entry.orig_filename.encode("cp437")
    with suppress(UnicodeError):  # macOS and Linux write UTF-8 without saying so.
        return (_unicode_path(entry.extra, written) or written).decode()
    return "/".join(map(_western, entry.filename.replace("\\", "/").split("/")))


def _western(name: str) -> str:
    """Keep a name that reads as a western one. In another alphabet's code page it would be a wrong label."""
    foreign = {letter for letter in name if not letter.isascii()}
    if foreign <= _WESTERN and re.search("[A-Za-z]", name):
        return name
    return "".join(UNREADABLE if letter in foreign else letter for letter in name)


def _unicode_path(extra: bytes, written: bytes) -> bytes | None:
    """Give the UTF-8 name that some archivers add (APPNOTE 4.6.9). zipfile reads it only from Python 3.12."""
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(written)):
            return field[5:]
    return None


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError, OverflowError) as error:
        cause = "it needs a password" if "encrypted" in str(error) else error
        raise BadInput(f"The ZIP is truncated, damaged or locked: {cause}.", code="bad_zip") from error
