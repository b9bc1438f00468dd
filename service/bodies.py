"""Request bodies: raw, multipart or JSON, counted as they arrive. The form is told from the bytes."""

import asyncio
import binascii
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import IO, Annotated, Any, TypeVar, cast

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request
from starlette.types import Message

from robosight.errors import BadInput, TimedOut, TooLarge
from robosight.schemas.base import Strict
from robosight.schemas.teaching import Features
from robosight.service.limits import MB, readable
from robosight.service.parts import Part
from robosight.service.problems import bad_input
from robosight.service.protocol import ARRIVED

T = TypeVar("T")

ENVELOPE = MB
"""Room for what a form or a JSON document wraps around its files."""
_MOST_JSON_VALUES = 200_000
_BOM = b"\xef\xbb\xbf"


@dataclass(slots=True)
class Body:
    """What a request brought, in whichever form."""

    images: list[Part] = field(default_factory=list)
    mask: Part | None = None
    boxes: Any = None
    """Parsed JSON, whose shape is the route's to check."""
    vector: list[float | None] | None = None

    def only_image(self) -> Part:
        """Give the one image that a request must bring."""
        if not self.images:
            raise BadInput(
                "No image came: the body is empty or has no field `image`. "
                "Send the file as the body (curl --data-binary @FILE), or name a camera.",
                code="empty_image",
            )
        if len(self.images) > 1:
            raise BadInput(
                f"{len(self.images)} images came, and this takes one. To classify many, use /v1/classify/batch.",
                code="too_many_images",
            )
        return self.images[0]


def _from_base64(text: bytes) -> bytes:
    """Take it as `base64` writes it, in lines, or as a browser does, in a data URL."""
    try:
        return binascii.a2b_base64(b"".join(text.rpartition(b";base64,")[2].split()), strict_mode=True)
    except binascii.Error as error:
        raise ValueError(f"this is not base64 ({error})") from None


Base64 = Annotated[bytes, AfterValidator(_from_base64)]


class _JsonBody(Strict):
    image: Base64 | Annotated[list[Base64], Field(fail_fast=True)] = Field(default=[], union_mode="left_to_right")
    mask: Base64 | None = None
    boxes: Any = None
    vector: Features | None = None


_JSON_BODY = TypeAdapter(_JsonBody)
_ANY = TypeAdapter[Any](Any)


def validated(adapter: TypeAdapter[T], value: Any) -> T:
    """Check something of the caller's: JSON bytes, or what was parsed from them."""
    try:
        if isinstance(value, bytes):
            return adapter.validate_json(value.removeprefix(_BOM))
        return adapter.validate_python(value)
    except ValidationError as error:
        raise bad_input(error) from None


def header(request: Request, name: bytes) -> bytes:
    """Give a header by its name in lower case, or nothing. It is several times quicker than `request.headers`."""
    return cast("bytes", dict(request.scope["headers"]).get(name, b""))


async def chunks(request: Request, limit: int, stall_seconds: float) -> AsyncIterator[bytes]:
    """Give a body piece by piece, refusing it as soon as it is past `limit` bytes or stalls."""
    _check_length(int(header(request, b"content-length") or 0), limit)
    received, more = 0, True
    while more:
        whole = ARRIVED in request.scope["state"]
        message = await (request.receive() if whole else _unless_stalled(request, stall_seconds))
        if message["type"] != "http.request":
            raise BadInput("The connection closed before the body was complete.", code="disconnected")
        more = message.get("more_body", False)
        if chunk := message.get("body", b""):
            received += len(chunk)
            _check_length(received, limit)
            yield chunk


async def _unless_stalled(request: Request, seconds: float) -> Message:
    try:
        async with asyncio.timeout(seconds):
            return await request.receive()
    except TimeoutError:
        raise TimedOut(f"The body stopped coming for {seconds:g} s. Send it again.") from None


def _check_length(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The request is over the limit of {readable(limit)}. Send less at a time.")


class BodyReader:
    """Collects a body into `spool`, which is memory for a question and a temporary file for an upload."""

    def __init__(self, request: Request, spool: IO[bytes], max_files: int) -> None:
        self._spool, self._max_files = spool, max_files
        self._parts: list[tuple[str, Part]] = []
        self._form: MultipartParser | None = None
        self.write: Callable[[bytes], object] = spool.write
        """Takes the next piece."""
        content_type = header(request, b"content-type")
        if content_type[:10].lower() == b"multipart/":
            self._expect_form(parse_options_header(content_type)[1].get(b"boundary"))

    def finish(self, *, json_limit: int) -> Body:
        """Give what came. A raw body is taken for JSON if it looks like it and `json_limit` is not 0."""
        if self._form:
            return self._form_body()
        whole = Part("image", self._spool, 0, self._spool.tell())
        if not json_limit or not whole.read(64).removeprefix(_BOM).lstrip().startswith(b"{"):
            return Body([whole] if whole.size else [])
        if whole.size > json_limit:
            raise TooLarge(f"A JSON body is at most {readable(json_limit)}. Send the files as multipart.")
        text = whole.read()
        if text.count(b",") > _MOST_JSON_VALUES:  # Parsed, a list of digits takes twenty times its size.
            raise TooLarge(f"A JSON body holds at most {_MOST_JSON_VALUES} values. Send an image as base64 text.")
        parsed = validated(_JSON_BODY, text)
        images = [parsed.image] if isinstance(parsed.image, bytes) else parsed.image
        self._check_count(len(images))
        parts = [Part.of(f"image {number}", data) for number, data in enumerate(images, 1)]
        return Body(parts, None if parsed.mask is None else Part.of("mask", parsed.mask), parsed.boxes, parsed.vector)

    def _expect_form(self, boundary: bytes | None) -> None:
        if not boundary:
            return
        line = [b"", b""]
        self._disposition = b""
        self._ended = False

        def collect(which: int) -> Callable[[bytes, int, int], None]:
            return lambda data, start, end: line.__setitem__(which, line[which] + data[start:end])

        def end_header() -> None:
            if line[0].lower() == b"content-disposition":
                self._disposition = line[1]
            line[:] = b"", b""

        try:
            self._form = MultipartParser(
                boundary,
                {
                    "on_header_field": collect(0),
                    "on_header_value": collect(1),
                    "on_header_end": end_header,
                    "on_headers_finished": self._begin_part,
                    "on_part_data": self._add_to_part,
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
        except FormParserError as error:
            raise _bad_form(error) from None
        self.write = self._write_form

    def _write_form(self, chunk: bytes) -> None:
        assert self._form
        try:
            self._form.write(chunk)
        except FormParserError as error:
            raise _bad_form(error) from None

    def _begin_part(self) -> None:
        options = parse_options_header(self._disposition)[1]
        self._disposition = b""
        name = options.get(b"name", b"").decode(errors="replace")
        file_name = options.get(b"filename", b"").decode(errors="replace") or f"{name} {len(self._parts) + 1}"
        self._parts.append((name, Part(file_name, self._spool, self._spool.tell(), 0)))
        self._check_count(len(self._parts) - 2)  # `boxes` and `mask` are no images.

    def _add_to_part(self, data: bytes, start: int, end: int) -> None:
        self._parts[-1][1].size += self._spool.write(data[start:end])

    def _form_body(self) -> Body:
        if not self._ended:
            raise _bad_form("it ends early")
        body = Body()
        for name, part in self._parts:
            if name == "image":
                body.images.append(part)
            elif name == "mask":
                body.mask = part
            elif name == "boxes":
                if part.size > ENVELOPE:
                    raise TooLarge(f"`boxes` is over the limit of {readable(ENVELOPE)}.")
                body.boxes = validated(_ANY, part.read())
            else:
                raise BadInput(
                    f'The form has a field "{name}". Files go in the field `image`, and options in the query.',
                    code="unknown_field",
                )
        self._check_count(len(body.images))
        return body

    def _check_count(self, files: int) -> None:
        if files > self._max_files:
            raise TooLarge(f"One request holds at most {self._max_files} images.", code="too_many_files")


def _bad_form(cause: object) -> BadInput:
    return BadInput(f"The multipart form cannot be read: {cause}.", code="bad_form")
