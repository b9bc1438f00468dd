"""Listing, viewing, relabelling and deleting what was taught."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from robosight.schemas.base import Label
from robosight.schemas.models.teaching import (
    Deleted,
    Described,
    ImageChange,
    ImageInfo,
    ImagePage,
    Kind,
    Labels,
    Rename,
)
from robosight.service.http.policy import FOR_ROBOTS, Policy
from robosight.service.http.routes.teach import received
from robosight.service.http.routing import (
    LARGEST_ID,
    UNAMBIGUOUS,
    Id,
    IfMatch,
    TheOwner,
    WhichModel,
    documented,
    parse_query,
    tagged,
)
from robosight.service.inference.queries import ModelQuery, Source
from robosight.service.ingest.examples import trimmed
from robosight.service.ingest.thumbnails import describe, original, thumbnail

router = APIRouter(prefix="/v1", tags=["images and labels"], dependencies=UNAMBIGUOUS)


class Listing(ModelQuery):
    """The query of GET /v1/images."""

    label: Label | None = None
    kind: Kind | None = None
    ids: str | None = Field(None, pattern=r"^[0-9]{1,18}(,[0-9]{1,18}){0,499}$", description="Up to 500, with commas.")
    offset: int = Field(0, ge=0, le=LARGEST_ID)
    limit: int = Field(200, ge=1, le=50_000)


class ThumbnailQuery(ModelQuery):
    """The query of a thumbnail."""

    size: int = Field(160, ge=16, le=2048, description="The longer side, at most.")


class LabelQuery(ModelQuery):
    """A label goes in the query, since it may hold any character."""

    label: Label


@router.get("/images")
def list_images(owner: TheOwner, query: Annotated[Listing, Query()]) -> ImagePage:
    """List a model's images, oldest first."""
    ids = [*map(int, query.ids.split(","))] if query.ids else []
    return owner.store.images.page(query.model, query.label, query.kind, query.offset, query.limit, ids)


@router.post("/images/describe", openapi_extra=documented(ThumbnailQuery))
@Policy(on_follower=True, own_body=True)
async def describe_file(request: Request, owner: TheOwner) -> Described:
    """Give a file's upright picture and size, and what it is taught as already. Nothing is stored."""
    query = parse_query(ThumbnailQuery, request)
    async with received(request, owner, Source()) as body:
        part = body.only_image()
        owner.config.check_image(part.size)
        return await owner.uploads.run(
            lambda: describe(owner.store, owner.decoder, query.model, part.read(), query.size)
        )


@router.get("/images/{image}")
def get_image(owner: TheOwner, query: WhichModel, image: Id, response: Response) -> ImageInfo:
    """Describe one image."""
    return tagged(response, owner.store.images.info(query.model, image))


@router.get("/images/{image}/file", response_class=Response, responses={200: {"content": {"image/*": {}}}})
def get_image_file(owner: TheOwner, query: WhichModel, image: Id) -> Response:
    """Give the bytes that were uploaded."""
    data, media_type = original(owner.store, query.model, image)
    return Response(data, media_type=media_type)


@router.get("/images/{image}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_thumbnail(request: Request, owner: TheOwner, query: Annotated[ThumbnailQuery, Query()], image: Id) -> Response:
    """Give a small upright JPEG of the picture, or of its box if it has one."""
    # An id alone is not enough to go by: another data folder may be behind the same address tomorrow.
    tag = f'"{owner.store.images.info(query.model, image).created_at.timestamp()}"'
    headers = {"ETag": tag, "Cache-Control": "private, no-cache"}
    if request.headers.get("if-none-match") == tag:
        return Response(status_code=304, headers=headers)
    return Response(
        thumbnail(owner.store, owner.decoder, query.model, image, query.size), media_type="image/jpeg", headers=headers
    )


@router.patch("/images/{image}")
def relabel_image(
    owner: TheOwner, query: WhichModel, image: Id, change: ImageChange, response: Response, if_match: IfMatch = None
) -> ImageInfo:
    """Relabel an image, make it a distractor, or replace a scene's boxes."""
    if change.boxes:
        info = owner.store.images.info(query.model, image)
        change = change.model_copy(update={"boxes": trimmed((info.width, info.height), change.boxes)})
    return tagged(response, owner.store.images.change(query.model, image, change, if_match))


@router.delete("/images/{image}")
def delete_image(owner: TheOwner, query: WhichModel, image: Id, if_match: IfMatch = None) -> Deleted:
    """Delete an image. Versions that learnt from it are unchanged."""
    owner.store.images.delete(query.model, image, if_match)
    return Deleted(deleted=1)


@router.get("/labels")
@FOR_ROBOTS
def list_labels(owner: TheOwner, query: WhichModel, response: Response) -> Labels:
    """List a model's objects, and tell whether it needs training."""
    return tagged(response, owner.store.labels.all(query.model))


@router.patch("/labels")
def rename_label(
    owner: TheOwner, query: Annotated[LabelQuery, Query()], rename: Rename, if_match: IfMatch = None
) -> Labels:
    """Rename a label, or merge it into another. Answers use the new name after the next training."""
    owner.store.labels.rename(query.model, query.label, rename.label, if_match)
    return owner.store.labels.all(query.model)


@router.delete("/labels")
def delete_label(owner: TheOwner, query: Annotated[LabelQuery, Query()], if_match: IfMatch = None) -> Deleted:
    """Delete a label's pictures and boxes. Answers stop naming it after the next training."""
    return Deleted(deleted=owner.store.labels.delete(query.model, query.label, if_match))
