"""How can the arm take it?"""

from fastapi import APIRouter, Request, Response
from pydantic import TypeAdapter

from robosight.schemas.answering.picking import Picks
from robosight.schemas.live.calibration import Lens
from robosight.service.http.annotating import Annotate, annotated
from robosight.service.http.bodies import read_body
from robosight.service.http.policy import INFERENCE
from robosight.service.http.routing import dispatcher_of, documented, parse_query
from robosight.service.inference.queries import PickQuery
from robosight.service.problems import validated

router = APIRouter(prefix="/v1", tags=["pick"])

_LENS = TypeAdapter(dict[str, Lens])


class AnnotatedQuery(PickQuery, Annotate):
    """The query of /v1/pick."""


@router.post(
    "/pick",
    response_model=Picks,
    responses={200: {"content": {"image/jpeg": {}}}},
    openapi_extra=documented(
        AnnotatedQuery,
        depth={"type": "string", "format": "binary", "description": "A 16-bit PNG of millimetres. 0 is unknown."},
        lens={"type": "object", "description": "As for PUT /v1/cameras/NAME/lens, in place of the saved one."},
    ),
)
@INFERENCE
async def pick(request: Request) -> Response:
    """Give the poses at which a gripper can take the taught objects from above, best first."""
    query, dispatcher = parse_query(AnnotatedQuery, request), dispatcher_of(request)
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold, picking=True)
        predictor = await dispatcher.models.ready(query.model, query.version)
        body.refuse_extras("Pick")
        lens = None if body.lens is None else validated(_LENS, {"lens": body.lens})["lens"]
        picture, frame = await dispatcher.picture(query, body.image_for(query))
        depth = body.depth.read() if body.depth else None
        picks = await dispatcher.pick(predictor, picture, query, frame, depth, lens)
        return await annotated(dispatcher, query, picture, picks, lambda drawing: drawing.picks(picks))
