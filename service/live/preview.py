"""Snapshots and the MJPEG preview, with what the model says drawn on if asked."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Literal

import numpy as np

from robosight.camera.decode import encode
from robosight.camera.drawing import Drawing
from robosight.camera.frame import Frame
from robosight.camera.picture import ArrayPicture
from robosight.camera.reader import Reader
from robosight.errors import Conflict, NotFound, RobosightError
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.answering.detection import Detections, DetectOptions
from robosight.service.inference.batches import classify_regions
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.live.hub import Live
from robosight.service.store.cameras.regions import regions_for

Overlay = Literal["classify", "detect", "regions"]
BOUNDARY = "frame"


class Painter:
    """Makes image files of one camera's frames."""

    def __init__(
        self, dispatcher: Dispatcher, reader: Reader, model: str, draw: Overlay | None, width: int | None
    ) -> None:
        self.reader = reader
        self._dispatcher, self._model, self._draw, self._width = dispatcher, model, draw, width

    async def file(self, frame: Frame, file_format: Literal["JPEG", "PNG"] = "JPEG") -> bytes:
        if frame.shot.file and file_format == "JPEG" and not (self._draw or self._width):
            return frame.shot.file
        dispatcher, picture, info = self._dispatcher, frame.shot.picture(), self.reader.info(frame)
        result, regions, slots = None, {}, []
        if self._draw == "regions":
            regions = regions_for(dispatcher.store, self.reader.name, picture.size, dispatcher.config.cameras)
            # Regions are placed before anything is taught in them, and are then drawn with their names alone.
            with suppress(NotFound, Conflict):
                predictor = await dispatcher.models.ready(self._model)
                slots = (
                    await classify_regions(
                        dispatcher, predictor, ClassifyOptions(), picture, info, list(regions.items())
                    )
                ).results
        elif self._draw:
            options = ClassifyOptions() if self._draw == "classify" else DetectOptions()
            result = await dispatcher.infer(await dispatcher.models.ready(self._model), picture, options, info)

        def paint() -> bytes:
            drawing = Drawing(picture, self._width)
            if isinstance(result, Answer):
                drawing.answer(result)
            elif isinstance(result, Detections):
                drawing.objects(result.objects)
            elif not slots:
                drawing.regions(regions)
            for slot in slots:
                drawing.answer(slot, slot.box, slot.name)
            return encode(drawing.pixels, file_format)

        return await asyncio.to_thread(paint)

    async def stream(self, live: Live, frame: Frame, first: bytes, fps: float) -> AsyncIterator[bytes]:
        """Give the parts of an MJPEG stream. A slow viewer gets fewer frames, and never old ones."""
        yield f"--{BOUNDARY}\r\n".encode()
        file, due = first, time.monotonic()
        while not live.ending:
            # A browser shows a part only when the boundary after it has come.
            head = f"Content-Type: image/jpeg\r\nContent-Length: {len(file)}\r\n\r\n"
            yield head.encode() + file + f"\r\n--{BOUNDARY}\r\n".encode()
            due = max(due + 1 / fps, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
            try:
                frame = await self.reader.after(frame.captured)
                file = await self.file(frame)
            except RobosightError as error:
                # A viewer would go on showing the last frame as if it were live.
                file, due = await asyncio.to_thread(self._notice, frame, error.code), time.monotonic() + 0.25

    def _notice(self, last: Frame, code: str) -> bytes:
        blank = ArrayPicture(np.full(last.shot.size[::-1], 40, np.uint8))
        drawing = Drawing(blank, self._width)
        drawing.note(code.replace("_", " "))
        return encode(drawing.pixels)
