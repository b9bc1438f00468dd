"""Where is everything?"""

import base64
from typing import Literal, cast

from fastapi import APIRouter, Request, Response
from pydantic import Field

from robosight.camera.decode import encode
from robosight.camera.drawing import Drawing
from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.schemas.detection import Detections
from robosight.service.http.bodies import read_body
from robosight.service.http.policy import INFERENCE
from robosight.service.http.routing import dispatcher_of, documented, json_response, parse_query
from robosight.service.inference.queries import DetectQuery

router = APIRouter(prefix="/v1", tags=["detect"])

_WIDEST_DRAWING = 1920


class AnnotatedQuery(DetectQuery):
    """The query of /v1/detect."""

    annotate: bool | Literal["base64"] = Field(
        False, description="`true` answers with a JPEG that has the objects drawn on it. `base64` adds it to the JSON."
    )


@router.post(
    "/detect",
    response_model=Detections,
    responses={200: {"content": {"image/jpeg": {}}}},
    openapi_extra=documented(AnnotatedQuery),
)
@INFERENCE
async def detect(request: Request) -> Response:
    """Find every taught object: its box, its outline, its centre, its size and how it is turned."""
    query, dispatcher = parse_query(AnnotatedQuery, request), dispatcher_of(request)
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        predictor = dispatcher.models.get(query.model, query.version)
        if body.mask or body.vector or body.boxes is not None:
            raise BadInput("Detect takes one image, and no mask, vector or boxes.")
        picture, frame = await dispatcher.picture(query, body.image_for(query))
        found = cast("Detections", await dispatcher.infer(predictor, picture, query, frame))
        if not query.annotate:
            return json_response(found)
        file = await dispatcher.run(lambda _: _annotated(picture, found), picture)
    if query.annotate == "base64":
        return json_response(found.model_copy(update={"picture": base64.b64encode(file).decode()}))
    return Response(file, media_type="image/jpeg")


def _annotated(picture: Picture, found: Detections) -> bytes:
    drawing = Drawing(picture, _WIDEST_DRAWING)
    drawing.objects(found.objects)
    return encode(drawing.pixels)
