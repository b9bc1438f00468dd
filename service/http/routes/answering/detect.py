"""Where is everything?"""

from typing import cast

from fastapi import APIRouter, Request, Response

from robosight.schemas.answering.detection import Detections
from robosight.service.http.annotating import Annotate, annotated
from robosight.service.http.bodies import read_body
from robosight.service.http.policy import INFERENCE
from robosight.service.http.routing import dispatcher_of, documented, parse_query
from robosight.service.inference.queries import DetectQuery

router = APIRouter(prefix="/v1", tags=["detect"])


class AnnotatedQuery(DetectQuery, Annotate):
    """The query of /v1/detect."""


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
        predictor = await dispatcher.models.ready(query.model, query.version)
        body.refuse_extras("Detect")
        picture, frame = await dispatcher.picture(query, body.image_for(query))
        found = cast("Detections", await dispatcher.infer(predictor, picture, query, frame))
        return await annotated(dispatcher, query, picture, found, lambda drawing: drawing.objects(found.objects))
