"""A JPEG's structure: its header segments, the stray bytes between them, and whether its pixels are all there."""

import re
from collections.abc import Iterator
from contextlib import suppress

import simplejpeg

from robosight.camera.picture import Pixels, Size

START, END = b"\xff\xd8", b"\xff\xd9"
START_OF_SCAN = 0xDA

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_NO_LENGTH = (START[1], END[1])
_METADATA = (0xE1, 0xE2)
"""APP1 has EXIF and XMP, and APP2 the colour profile."""
_MOST_SEGMENTS = 2048
"""Enough for 128 MB of metadata. A file of empty segments must not cost seconds."""
_OWN_ZEROS = 4
"""A scan may end in so many zero bytes of its own. They are too few to stand in for a missing block."""


def segments(data: bytes | bytearray) -> Iterator[tuple[int, int, int]]:
    """Give the marker, start and end of each header segment, up to the first scan's or a file's start or end.

    Segments are skipped by their lengths, because a thumbnail in one has markers too.
    """
    at = 2
    for _ in range(_MOST_SEGMENTS):
        if not (found := _MARKER.search(data, at)) or (start := found.start()) + 4 > len(data):
            return
        marker = data[start + 1]
        at = start + 2 + (0 if marker in _NO_LENGTH else int.from_bytes(data[start + 2 : start + 4]))
        yield marker, start, at
        if marker == START_OF_SCAN or marker in _NO_LENGTH:
            return


class JpegFile:
    """A file that begins as a JPEG does."""

    def __init__(self, data: bytes) -> None:
        header = list(segments(data))
        self.has_metadata = any(marker in _METADATA for marker, _, _ in header)
        self._scan = 2 + sum(end - start for _, start, end in header)
        if header and self._scan != header[-1][2]:
            data = b"".join([START, *(data[start:end] for _, start, end in header), data[header[-1][2] :]])
        self.data = data
        """The file, with nothing between its header segments."""

    def plain_size(self) -> Size | None:
        """Give the size if the header is sound and the picture is in colour or grey, for `decode`."""
        with suppress(ValueError):
            height, width, colours, _ = simplejpeg.decode_jpeg_header(self.data)
            return (width, height) if colours in ("YCbCr", "Gray") else None
        return None

    def decode(self, least: Size, grey: bool) -> Pixels:
        """Decode at the least fraction that is no smaller than `least`. Any flaw is a ValueError."""
        pixels: Pixels = simplejpeg.decode_jpeg(
            self.data, "GRAY" if grey else "RGB", min_width=least[0], min_height=least[1]
        )
        return pixels[..., 0] if grey else pixels

    def ended(self) -> bytes:
        """Give the file with the end marker that some cameras leave out."""
        return self.data if self.data.find(END, self._scan) >= 0 else self.data + END

    def check_whole(self) -> None:
        """Raise ValueError if part of the picture is missing.

        A lenient decoder fills the rest with grey if an end marker follows, and takes padding for pixels.
        """
        end = self.data.find(END, self._scan)
        body = self.data if end < 0 else self.data[:end]
        body = body[: len(body.rstrip(b"\0\xff")) + _OWN_ZEROS].rstrip(b"\xff") + END
        try:
            inks = simplejpeg.decode_jpeg_header(body)[2] in ("CMYK", "YCCK")
            simplejpeg.decode_jpeg(body, "CMYK" if inks else "GRAY", min_width=1, min_height=1)
        except ValueError as error:
            # These are libjpeg's words. It stops at the first flaw, which may be harmless and hide a later one.
            cut = re.search("[Pp]remature end|found marker 0xd9", str(error))
            if cut or (end < 0 and "before marker 0xd9" not in str(error)):
                raise ValueError("part of it is missing" + (", and it has no end marker" if end < 0 else "")) from None
