"""Request bodies: raw, multipart or JSON, counted as they arrive. The form is told from the bytes."""

import asyncio
import io
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import IO, Annotated, Any

from pydantic import Field, TypeAdapter
from starlette.requests import Request

from robosight.errors import BadInput, TimedOut, TooLarge
from robosight.files.part import Part
from robosight.files.sizes import MB, readable
from robosight.schemas.base import Base64, Strict
from robosight.schemas.models.teaching import FeatureVector
from robosight.service.http.multipart import Form, FormField, boundary_of
from robosight.service.inference.queries import Source
from robosight.service.limits import ENVELOPE, ServiceLimits
from robosight.service.problems import validated

_PARSED_ON_THE_LOOP = 8 * MB
_MOST_JSON_VALUES = 200_000


@dataclass(slots=True)
class Body:
    """What a request brought, in whichever form."""

    images: list[Part] = field(default_factory=list)
    mask: Part | None = None
    boxes: Any = None
    """Parsed JSON, whose shape is the route's to check."""
    vector: list[float | None] | None = None
    depth: Part | None = None
    lens: Any = None
    """Parsed JSON too."""

    def refuse_extras(self, task: str) -> None:
        """Refuse what a task on one whole picture would pass over in silence."""
        if self.mask or self.vector or self.boxes is not None:
            raise BadInput(f"{task} takes one image, and no mask, vector or boxes.")

    def image_for(self, source: Source) -> bytes | None:
        """Give the one image's bytes, or None if the request names a camera and brings none."""
        return None if source.camera and not self.images else self.only_image().read()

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


class _JsonBody(Strict):
    image: Base64 | Annotated[list[Base64], Field(fail_fast=True)] = Field(default=[], union_mode="left_to_right")
    mask: Base64 | None = None
    boxes: Any = None
    vector: FeatureVector | None = None
    depth: Base64 | None = None
    lens: Any = None


_JSON_BODY = TypeAdapter(_JsonBody)
_ANY = TypeAdapter[Any](Any)


async def chunks(request: Request, limit: int, stall_seconds: float, wrapping: int = 0) -> AsyncIterator[bytes]:
    """Give a body piece by piece, and refuse it once it is past `limit` bytes and their `wrapping`, or stalls."""
    received, more = 0, True
    _check_length(int(request.headers.get("content-length") or 0) - wrapping, limit)
    while more:
        try:
            async with asyncio.timeout(stall_seconds):
                message = await request.receive()
        except TimeoutError:
            raise TimedOut(f"The body stopped coming for {stall_seconds:g} s. Send it again.") from None
        if message["type"] != "http.request":
            raise BadInput("The connection closed before the body was complete.", code="disconnected")
        more = message.get("more_body", False)
        if chunk := message.get("body", b""):
            received += len(chunk)
            _check_length(received - wrapping, limit)
            yield chunk


def _check_length(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The request is over the limit of {readable(limit)}. Send less at a time.")


class BodyReader:
    """Collects a body: an upload in `spool`, a temporary file, and a request with no spool, in memory."""

    def __init__(self, request: Request, spool: IO[bytes] | None, max_files: int) -> None:
        self._spool, self._max_files = spool, max_files
        self._pieces: list[bytes] = []
        self._form: Form | None = None
        self.write: Callable[[bytes], object] = self._pieces.append if spool is None else spool.write
        """Takes the next piece."""
        if boundary := boundary_of(request.headers.get("content-type", "")):
            # Two fields may be no images.
            self._form = Form(boundary, spool or io.BytesIO(), lambda fields: _check_count(fields - 2, max_files))
            self.write = self._form.write

    def finish(self, *, json_limit: int, picking: bool = False) -> Body:
        """Give what came. A raw body is taken for JSON if it looks like it and `json_limit` is not 0."""
        body = self._parsed(json_limit)
        if not picking and (body.depth is not None or body.lens is not None):
            raise BadInput("Only /v1/pick takes `depth` and `lens`.", code="unknown_field")
        return body

    def _parsed(self, json_limit: int) -> Body:
        if self._form:
            return _form_body(self._form.fields(), self._max_files)
        if self._spool is None:
            whole = Part.of("image", b"".join(self._pieces))
            self._pieces.clear()
        else:
            whole = Part("image", self._spool, 0, self._spool.tell())
        if not json_limit or not whole.read(64).removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
            return Body([whole] if whole.size else [])
        if whole.size > json_limit:
            raise TooLarge(f"A JSON body is at most {readable(json_limit)}. Send the files as multipart.")
        return _json_body(whole.read(), self._max_files)


def _json_body(text: bytes, max_files: int) -> Body:
    if text.count(b",") > _MOST_JSON_VALUES:  # Parsed, a list of digits takes twenty times its size.
        raise TooLarge(f"A JSON body holds at most {_MOST_JSON_VALUES} values. Send an image as base64 text.")
    parsed = validated(_JSON_BODY, text)
    images = [parsed.image] if isinstance(parsed.image, bytes) else parsed.image
    _check_count(len(images), max_files)
    parts = [Part.of(f"image {number}", data) for number, data in enumerate(images, 1)]
    mask, depth = (
        None if data is None else Part.of(name, data) for name, data in (("mask", parsed.mask), ("depth", parsed.depth))
    )
    return Body(parts, mask, parsed.boxes, parsed.vector, depth, parsed.lens)


def _form_body(fields: list[FormField], max_files: int) -> Body:
    body = Body()
    for name, part in fields:
        if name == "image":
            body.images.append(part)
        elif name in ("mask", "depth"):
            setattr(body, name, part)
        elif name in ("boxes", "lens"):
            if part.size > ENVELOPE:
                raise TooLarge(f"`{name}` is over the limit of {readable(ENVELOPE)}.")
            setattr(body, name, validated(_ANY, part.read()))
        else:
            raise BadInput(
                f'The form has a field "{name}". Files go in the field `image`, and options in the query.',
                code="unknown_field",
            )
    _check_count(len(body.images), max_files)
    return body


def _check_count(files: int, max_files: int) -> None:
    if files > max_files:
        raise TooLarge(f"One request holds at most {max_files} images.", code="too_many_files")


async def read_body(
    request: Request,
    config: ServiceLimits,
    source: Source,
    hold: Callable[[int], None],
    *,
    batch: bool = False,
    picking: bool = False,
) -> Body:
    """Read a request's body into memory, counting it with `hold`."""
    limit, wrapping = config.max_batch_bytes if batch else config.max_image_bytes * (1 + picking), ENVELOPE
    if not batch and "json" in request.headers.get("content-type", ""):
        wrapping += limit // 3
    reader, received = BodyReader(request, None, config.max_batch_images), 0
    async for chunk in chunks(request, limit, config.max_stall_seconds, wrapping):
        hold(len(chunk))
        reader.write(chunk)
        received += len(chunk)
    json_limit = 0 if source.pixels else limit + wrapping
    if received > _PARSED_ON_THE_LOOP:
        return await asyncio.to_thread(reader.finish, json_limit=json_limit, picking=picking)
    return reader.finish(json_limit=json_limit, picking=picking)


async def receive_upload(request: Request, limits: ServiceLimits, write: Callable[[bytes], object]) -> None:
    """Hand a body to `write` in a thread: a slow disk can hold a write up for seconds."""
    pending = bytearray()
    async for chunk in chunks(request, limits.max_upload_bytes, limits.max_stall_seconds):
        pending += chunk
        if len(pending) >= MB:
            await asyncio.to_thread(write, bytes(pending))
            pending.clear()
    await asyncio.to_thread(write, bytes(pending))
