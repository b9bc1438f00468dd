"""Is it good?"""

import base64

from fastapi import APIRouter, Request, Response

from robosight.schemas.answering.inspection import Inspection
from robosight.service.http.bodies import read_body
from robosight.service.http.policy import INFERENCE
from robosight.service.http.routing import dispatcher_of, documented, json_response, parse_query
from robosight.service.inference.queries import InspectQuery

router = APIRouter(prefix="/v1", tags=["inspect"])


@router.post(
    "/inspect",
    response_model=Inspection,
    responses={200: {"content": {"image/jpeg": {}}}},
    openapi_extra=documented(InspectQuery),
)
@INFERENCE
async def inspect(request: Request) -> Response:
    """Hold a part against the good ones that were taught, and box what is wrong with it."""
    query, dispatcher = parse_query(InspectQuery, request), dispatcher_of(request)
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        predictor = await dispatcher.models.ready(query.model, query.version)
        body.refuse_extras("Inspect")
        picture, frame = await dispatcher.picture(query, body.image_for(query))
        inspection = await dispatcher.inspect(predictor, picture, query, frame)
    if query.annotate is True and inspection.picture:
        return Response(base64.b64decode(inspection.picture), media_type="image/jpeg")
    return json_response(inspection)
