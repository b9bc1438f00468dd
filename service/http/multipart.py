"""A multipart form, parsed as it arrives, with all its fields laid one after another in one file."""

from collections.abc import Callable
from typing import IO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from robosight.errors import BadInput
from robosight.files.part import Part

FormField = tuple[str, Part]
"""A field's name, and its content under its file's name."""


def boundary_of(content_type: str) -> bytes | None:
    """Give what parts the fields, if a body of this type is a form."""
    if content_type[:10].lower() != "multipart/":
        return None
    return parse_options_header(content_type)[1].get(b"boundary")


class Form:
    """`check_count` is told the number of fields so far, and may raise."""

    def __init__(self, boundary: bytes, spool: IO[bytes], check_count: Callable[[int], None]) -> None:
        # Were the parser to call this object back, the cycle would keep the whole body in memory until a collection.
        self._collector = collector = _Collector(spool, check_count)
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": collector.add_to_name,
                    "on_header_value": collector.add_to_value,
                    "on_header_end": collector.end_header,
                    "on_headers_finished": collector.begin_field,
                    "on_part_data": collector.add_to_field,
                    "on_end": collector.end,
                },
            )
        except FormParserError as error:
            raise _bad_form(error) from None

    def write(self, chunk: bytes) -> None:
        """Take the next piece of the body."""
        try:
            self._parser.write(chunk)
        except FormParserError as error:
            raise _bad_form(error) from None

    def fields(self) -> list[FormField]:
        """Give the fields of the whole form."""
        if not self._collector.ended:
            raise _bad_form("it ends early")
        return self._collector.fields


class _Collector:
    def __init__(self, spool: IO[bytes], check_count: Callable[[int], None]) -> None:
        self._spool, self._check_count = spool, check_count
        self._name = self._value = self._disposition = b""
        self.fields: list[FormField] = []
        self.ended = False

    def add_to_name(self, data: bytes, start: int, end: int) -> None:
        self._name += data[start:end]

    def add_to_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def end_header(self) -> None:
        if self._name.lower() == b"content-disposition":
            self._disposition = self._value
        self._name = self._value = b""

    def begin_field(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        name = options.get(b"name", b"").decode(errors="replace")
        file_name = options.get(b"filename", b"").decode(errors="replace") or f"{name} {len(self.fields) + 1}"
        self.fields.append((name, Part(file_name, self._spool, self._spool.tell(), 0)))
        self._check_count(len(self.fields))

    def add_to_field(self, data: bytes, start: int, end: int) -> None:
        self.fields[-1][1].size += self._spool.write(memoryview(data)[start:end])

    def end(self) -> None:
        self.ended = True


def _bad_form(cause: object) -> BadInput:
    return BadInput(f"The multipart form cannot be read: {cause}.", code="bad_form")
