"""The cameras as a worker process sees them: it asks the owner for each frame."""

import time
from collections.abc import Mapping

import httpx
import numpy as np

from robosight.camera.decode import EncodedPicture, raw_picture
from robosight.camera.frame import Frame
from robosight.camera.picture import Picture
from robosight.errors import Unavailable
from robosight.schemas.answering.answers import Problem
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.cameras import FrameInfo


def frame_headers(info: FrameInfo) -> dict[str, str]:
    """Give the headers that tell a picture's time and age."""
    return {
        "Cache-Control": "no-store",
        "X-Frame-Captured-At": info.model_dump(mode="json")["captured_at"],
        "X-Frame-Age-Ms": str(info.age_ms),
    }


def pack(frame: Frame, info: FrameInfo) -> tuple[bytes, dict[str, str]]:
    """Give a frame with no loss, as a body and headers: the camera's own file or RGB pixels, then any depth."""
    shot, headers = frame.shot, frame_headers(info) | {"X-Frame-Clock": repr(frame.captured)}
    body = shot.file or shot.rgb().tobytes()
    if not shot.file:
        headers["X-Frame-Pixels"] = "{}x{}".format(*shot.size)
    if shot.depth is not None:
        headers["X-Frame-Depth-Offset"] = str(len(body))
        body += shot.depth.tobytes()
    if shot.lens:
        headers["X-Frame-Lens"] = shot.lens.model_dump_json()
    return body, headers


def unpack(body: bytes, headers: Mapping[str, str]) -> Picture:
    """Give the picture that `pack` was given."""
    end = int(headers.get("X-Frame-Depth-Offset", len(body)))
    if "X-Frame-Pixels" in headers:
        width, height = map(int, headers["X-Frame-Pixels"].split("x"))
        picture = raw_picture(body[:end], "rgb8", (width, height))
    else:
        picture = EncodedPicture(body[:end])
    if end < len(body):
        picture.depth = np.frombuffer(body[end:], np.uint16).reshape(picture.size[::-1])
    if "X-Frame-Lens" in headers:
        picture.lens = Lens.model_validate_json(headers["X-Frame-Lens"])
    return picture


class RemoteFrames:
    """Reaches the owner through `client`. Both are on one machine, so they share the monotonic clock."""

    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def frame(self, name: str, fresh: bool) -> tuple[Picture, FrameInfo]:
        try:
            response = await self._client.get(f"/v1/cameras/{name}/frame", params={"fresh": fresh})
        except httpx.HTTPError:
            raise Unavailable("The process that holds the cameras does not answer.") from None
        if response.is_error:
            raise Problem.model_validate_json(response.content).as_error()
        headers = response.headers
        age_ms = (time.monotonic() - float(headers["X-Frame-Clock"])) * 1000
        info = FrameInfo.model_validate(
            {"camera": name, "captured_at": headers["X-Frame-Captured-At"], "age_ms": age_ms}
        )
        return unpack(response.content, headers), info
