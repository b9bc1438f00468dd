"""The frames that a model was unsure of: looking at them, and teaching or discarding them."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from robosight.errors import NotFound
from robosight.files.part import Part
from robosight.schemas.live.review import ReviewFrame, ReviewFrames
from robosight.schemas.models.teaching import Added
from robosight.service.http.policy import Policy
from robosight.service.http.routes.images import ThumbnailQuery
from robosight.service.http.routes.teach import TaughtAs
from robosight.service.http.routing import LARGEST_ID, UNAMBIGUOUS, Id, TheOwner, WhichModel
from robosight.service.inference.queries import ModelQuery
from robosight.service.ingest.examples import teach
from robosight.service.ingest.thumbnails import reduced
from robosight.service.ingest.unpacking import unpack
from robosight.service.store.review.suggestions import with_suggestions

router = APIRouter(prefix="/v1/review", tags=["review"], dependencies=UNAMBIGUOUS)


class ReviewListing(ModelQuery):
    """The query of GET /v1/review."""

    offset: int = Field(0, ge=0, le=LARGEST_ID)
    limit: int = Field(200, ge=1, le=10_000)


class DiscardQuery(ModelQuery):
    """The query of DELETE /v1/review."""

    through: int | None = Field(
        None, ge=1, le=LARGEST_ID, description="The newest frame that you have listed. Those that came later stay."
    )


@router.get("")
def list_review_frames(owner: TheOwner, query: Annotated[ReviewListing, Query()]) -> ReviewFrames:
    """List the kept uncertain and unknown frames. None are kept unless `review_frames` is set."""
    page = owner.dispatcher.review.page(query.model, query.offset, query.limit)
    return page.model_copy(update={"frames": with_suggestions(owner.store.database, query.model, page.frames)})


@router.get("/{frame}/thumbnail", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_review_thumbnail(owner: TheOwner, query: Annotated[ThumbnailQuery, Query()], frame: Id) -> Response:
    """Give an upright JPEG of the frame, or of the region that was asked about."""
    review_frame, data = owner.dispatcher.review.file(query.model, frame)
    return Response(
        reduced(owner.decoder, owner.decoder.decode(data), review_frame.box, query.size), media_type="image/jpeg"
    )


@router.post("/{frame}/teach")
def teach_review_frame(owner: TheOwner, query: Annotated[TaughtAs, Query()], frame: Id) -> Added:
    """Make the frame an example of `label`, or a distractor, and take it off the list."""

    def store(review_frame: ReviewFrame, data: bytes) -> Added:
        uploads = unpack(owner.config.upload, [Part.of(f"review {frame}", data)], query.annotation(review_frame.box))
        return teach(owner.store, owner.decoder, query.model, uploads)

    return owner.dispatcher.review.remove(query.model, frame, store)


@router.post("/{frame}/restore", status_code=204, response_class=Response)
@Policy(on_follower=True)
def restore_review_frame(owner: TheOwner, query: WhichModel, frame: Id) -> None:
    """Put a frame that was just taught or discarded back on the list, and delete the picture that it became."""

    def unteach(image: int) -> None:
        with suppress(NotFound):
            owner.store.images.delete(query.model, image)

    owner.dispatcher.review.restore(query.model, frame, unteach)


@router.delete("/{frame}", status_code=204, response_class=Response)
@Policy(on_follower=True)
def discard_review_frame(owner: TheOwner, query: WhichModel, frame: Id) -> None:
    """Discard one frame."""
    owner.dispatcher.review.remove(query.model, frame)


@router.delete("", status_code=204, response_class=Response)
@Policy(on_follower=True)
def discard_review_frames(owner: TheOwner, query: Annotated[DiscardQuery, Query()]) -> None:
    """Discard all of a model's frames, for good."""
    owner.dispatcher.review.discard(query.model, query.through)
