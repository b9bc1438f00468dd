"""Where a request's picture comes from: a file in its body, raw pixels, or a camera."""

import asyncio
from collections.abc import Callable
from typing import Self

from pydantic import Field, model_validator
from starlette.requests import Request

from robosight.camera.decode import PixelFormat, raw_picture
from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.files.part import Part
from robosight.schemas.base import Name
from robosight.schemas.cameras import FrameInfo
from robosight.service.http.bodies import ENVELOPE, Body, BodyReader, chunks, header
from robosight.service.http.routing import ModelQuery
from robosight.service.limits import MB
from robosight.service.processes.worker import Worker

_QUICK_BYTES = 8 * MB


class Source(ModelQuery):
    """The part of a query that says where the picture is."""

    camera: Name | None = Field(None, description="Take the picture from this camera instead of the body.")
    fresh: bool = Field(True, description="Wait for a frame that is captured after this request arrived.")
    pixels: PixelFormat | None = Field(None, description="The body is unencoded pixels, in this layout.")
    width: int | None = Field(None, ge=1, description="With `pixels`.")
    height: int | None = Field(None, ge=1, description="With `pixels`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len({self.pixels is None, self.width is None, self.height is None}) > 1:
            raise ValueError("give pixels, width and height together, and only for unencoded pixels")
        if self.pixels and self.camera:
            raise ValueError("give either a camera or pixels")
        return self

    def raw(self, worker: Worker, data: bytes) -> Picture | None:
        """Give the picture if the query declares unencoded pixels."""
        if self.pixels and self.width and self.height:
            worker.check_image_size(len(data))
            return raw_picture(data, self.pixels, (self.width, self.height), worker.config.max_image_pixels)
        return None


async def read_body(
    request: Request, worker: Worker, source: Source, hold: Callable[[int], None], *, batch: bool = False
) -> Body:
    """Read a request's body into memory, counting it with `hold`."""
    config = worker.config
    limit, wrapping = config.max_batch_bytes if batch else config.max_image_bytes, ENVELOPE
    if not batch and b"json" in header(request, b"content-type"):
        wrapping += limit // 3
    reader, received = BodyReader(request, None, config.max_batch_images), 0
    async for chunk in chunks(request, limit, config.max_stall_seconds, wrapping):
        hold(len(chunk))
        reader.write(chunk)
        received += len(chunk)
    json_limit = 0 if source.pixels else limit + wrapping
    if received > _QUICK_BYTES:
        return await asyncio.to_thread(reader.finish, json_limit=json_limit)
    return reader.finish(json_limit=json_limit)


async def open_part(worker: Worker, source: Source, part: Part) -> Picture:
    """Give the picture in one part of a body."""
    data = part.read()
    return source.raw(worker, data) or await worker.open(data)


async def picture_of(worker: Worker, source: Source, body: Body) -> tuple[Picture, FrameInfo | None]:
    """Give the one picture that a request is about."""
    if source.camera is None:
        return await open_part(worker, source, body.only_image()), None
    if body.images:
        raise BadInput("Both an image and a camera were given. Leave one out.", code="two_sources")
    return await worker.frames.frame(source.camera, source.fresh)
