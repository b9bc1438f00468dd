"""What is this? For one picture, and for many."""

from typing import Any, ClassVar

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import Field, TypeAdapter

from robosight.camera.decode import encode
from robosight.errors import BadInput
from robosight.models.dataset import Sample
from robosight.schemas.answering.answers import Answer, Batch
from robosight.schemas.base import Box, Label, Rectangle, VersionChoice
from robosight.service.http.bodies import read_body
from robosight.service.http.policy import INFERENCE, Policy
from robosight.service.http.routing import dispatcher_of, documented, json_response, parse_query
from robosight.service.inference.batches import check_region_count, classify_files, classify_regions
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.inference.queries import ClassifyQuery, Source
from robosight.service.problems import validated
from robosight.service.store.cameras.regions import regions_for

router = APIRouter(prefix="/v1", tags=["classify"])

_REGIONS: dict[type, TypeAdapter[Any]] = {list: TypeAdapter(list[Box]), dict: TypeAdapter(dict[Label, Box])}
_MASK = {"type": "string", "format": "binary", "description": "A picture that is black where pixels are seen."}
_VECTOR = {"type": "array", "items": {"type": ["number", "null"]}, "description": "In JSON, for a model of vectors."}
_BOXES = {"description": "Regions of the one image, as JSON: a list of boxes, or boxes by name."}


class BatchQuery(ClassifyQuery):
    """The query of /v1/classify/batch."""

    repeatable: ClassVar = ("box",)
    box: list[Box] | None = Field(None, description="A region of the one image or frame. Repeat it for more.")  # type: ignore[assignment]


class ViewQuery(Source, VersionChoice):
    """The query of /v1/view."""

    box: Box | None = Field(None, description="Look only at this region: `x,y,width,height`.")


@router.post("/classify", response_model=Answer, openapi_extra=documented(ClassifyQuery, mask=_MASK, vector=_VECTOR))
@INFERENCE
async def classify(request: Request) -> Response:
    """Say what the picture shows. `label` is null unless the status is `match`."""
    query, dispatcher = parse_query(ClassifyQuery, request), dispatcher_of(request)
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        predictor = await dispatcher.models.ready(query.model, query.version)
        if body.boxes is not None:
            raise BadInput("To classify several `boxes`, use /v1/classify/batch.")
        sample: Sample
        if body.vector is None:
            sample, frame = await dispatcher.picture(query, body.image_for(query))
        elif body.images or query.camera:
            raise BadInput("Both a vector and a picture were given. Leave one out.", code="two_sources")
        else:
            sample, frame = np.array(body.vector, np.float32), None
        hidden = await dispatcher.open(body.mask.read()) if body.mask else None
        return json_response(await dispatcher.classify(predictor, sample, query, frame, hidden))


@router.post("/classify/batch", response_model=Batch, openapi_extra=documented(BatchQuery, many=True, boxes=_BOXES))
@INFERENCE
async def classify_batch(request: Request) -> Response:
    """Classify many images, or many regions of one. A camera's regions default to its saved ones."""
    query, dispatcher = parse_query(BatchQuery, request), dispatcher_of(request)
    options = query.model_copy(update={"box": None})
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold, batch=True)
        predictor = await dispatcher.models.ready(query.model, query.version)
        if body.mask or body.vector:
            raise BadInput("A mask or a vector goes to /v1/classify, one at a time.")
        regions = _regions(dispatcher, query.box, body.boxes)
        if not query.camera and (regions is None or len(body.images) > 1):
            if regions or not body.images:
                body.only_image()
            return json_response(await classify_files(dispatcher, predictor, options, body.images, query))
        picture, frame = await dispatcher.picture(query, body.image_for(query))
        if regions is None:
            regions = [
                *regions_for(dispatcher.store, str(query.camera), picture.size, dispatcher.config.cameras).items()
            ]
        return json_response(await classify_regions(dispatcher, predictor, options, picture, frame, regions))


@router.post(
    "/view",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
    openapi_extra=documented(ViewQuery),
)
@Policy(on_follower=True, own_body=True)
async def view(request: Request) -> Response:
    """Give what the recognizer sees of a picture, such as the 64x64 luminance, as a PNG."""
    query, dispatcher = parse_query(ViewQuery, request), dispatcher_of(request)
    with dispatcher.decoder.holding() as hold:
        body = await read_body(request, dispatcher.config, query, hold)
        model = (await dispatcher.models.ready(query.model, query.version)).model
        picture, _ = await dispatcher.picture(query, body.image_for(query))
        png = await dispatcher.run(
            lambda _: encode(model.classifier.view(picture.read_as(model.decoding), query.box), "PNG"), picture
        )
    return Response(png, media_type="image/png")


def _regions(
    dispatcher: Dispatcher, in_query: list[Rectangle] | None, in_body: object
) -> list[tuple[str | None, Rectangle]] | None:
    if in_body is None:
        return None if in_query is None else [(None, box) for box in in_query]
    if in_query is not None:
        raise BadInput("Give the regions either in the query or in the body.")
    if isinstance(in_body, list | dict):
        check_region_count(dispatcher, len(in_body))
    boxes = validated(_REGIONS[dict if isinstance(in_body, dict) else list], in_body)
    return list(boxes.items()) if isinstance(boxes, dict) else [(None, box) for box in boxes]
