"""Where is everything?"""

from fastapi import APIRouter, Request, Response

from robosight.errors import BadInput
from robosight.schemas.detection import DetectAsk, Detections
from robosight.service.live.looking import question
from robosight.service.routes.intake import Source, read_question, the_picture
from robosight.service.routes.wiring import TheWorker, documented, json_response, parse_query

router = APIRouter(prefix="/v1", tags=["detect"])


class DetectQuestion(DetectAsk, Source):
    """The query of /v1/detect."""


@router.post("/detect", response_model=Detections, openapi_extra=documented(DetectQuestion))
async def detect(request: Request, worker: TheWorker) -> Response:
    """Find every taught object: its box, its centre and the angle of its long axis."""
    query = parse_query(DetectQuestion, request)
    with worker.holding() as hold:
        body = await read_question(request, worker, query, hold)
        served = worker.library.get(query.model)
        if body.mask or body.vector or body.boxes is not None:
            raise BadInput("Detect takes one image, and no mask, vector or boxes.")
        picture, frame = await the_picture(worker, query, body)
        return json_response(await question(worker, served, picture, query, frame))
