"""Where is everything?"""

import base64
from typing import Literal, cast

from fastapi import APIRouter, Request, Response
from pydantic import Field

from robosight.camera.decode import encode
from robosight.camera.drawing import Drawing
from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.schemas.detection import Detections, DetectOptions
from robosight.service.http.routing import TheWorker, documented, json_response, parse_query
from robosight.service.http.uploads import Source, picture_of, read_body
from robosight.service.live.stable_answers import infer

router = APIRouter(prefix="/v1", tags=["detect"])

_WIDEST_DRAWING = 1920


class DetectQuestion(DetectOptions, Source):
    """The query of /v1/detect."""

    annotate: bool | Literal["base64"] = Field(
        False, description="`true` answers with a JPEG that has the objects drawn on it. `base64` adds it to the JSON."
    )


@router.post(
    "/detect",
    response_model=Detections,
    responses={200: {"content": {"image/jpeg": {}}}},
    openapi_extra=documented(DetectQuestion),
)
async def detect(request: Request, worker: TheWorker) -> Response:
    """Find every taught object: its box, its centre and the angle of its long axis."""
    query = parse_query(DetectQuestion, request)
    with worker.holding() as hold:
        body = await read_body(request, worker, query, hold)
        predictor = worker.models.get(query.model)
        if body.mask or body.vector or body.boxes is not None:
            raise BadInput("Detect takes one image, and no mask, vector or boxes.")
        picture, frame = await picture_of(worker, query, body)
        found = cast("Detections", await infer(worker, predictor, picture, query, frame))
        if not query.annotate:
            return json_response(found)
        file = await worker.in_turn(lambda _: _annotated(picture, found), None, picture, slow=True)
    if query.annotate == "base64":
        return json_response(found.model_copy(update={"picture": base64.b64encode(file).decode()}))
    return Response(file, media_type="image/jpeg")


def _annotated(picture: Picture, found: Detections) -> bytes:
    drawing = Drawing(picture, _WIDEST_DRAWING)
    drawing.objects(found.objects)
    return encode(drawing.pixels)
