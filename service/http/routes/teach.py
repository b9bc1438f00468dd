"""Teaching: adding pictures, scenes and vectors."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import IO, Self

from fastapi import APIRouter, Request
from pydantic import Field, TypeAdapter, model_validator

from robosight.camera.decode import encode, lossless
from robosight.errors import BadInput
from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.part import Part
from robosight.schemas.base import Box, Label, LabelledBox, Name
from robosight.schemas.models.datasets import Preview, ReadOptions
from robosight.schemas.models.teaching import Added, UploadState, Vectors
from robosight.service.http.bodies import Body, BodyReader, chunks, receive_upload
from robosight.service.http.policy import Policy
from robosight.service.http.routing import NO_QUERY, TheOwner, documented, parse_query, query_parameters
from robosight.service.inference.queries import ModelQuery, Source
from robosight.service.ingest.examples import teach, teach_vectors
from robosight.service.ingest.followed import Progress
from robosight.service.ingest.unpacking import NO_LABEL, file_of, read_upload, unpack
from robosight.service.limits import ServiceLimits
from robosight.service.problems import validated
from robosight.service.processes.owner import Owner
from robosight.service.store.models.images import BOXES, Annotation

router = APIRouter(prefix="/v1", tags=["teach"])

_BOXES = {
    "description": "JSON: a list of `{label, box}`. With several images, a list of such lists.",
    "examples": ['[{"label": "mug", "box": [40, 60, 200, 180]}]'],
}
_SCENES = TypeAdapter(list[list[LabelledBox]])
_VECTORS = TypeAdapter(Vectors)
_CHECK = "They are check pictures: never fitted, and every training is tried on them."


class TaughtAs(ModelQuery):
    """What the things in an upload are."""

    label: Label | None = Field(None, description="The object's name: any text of up to 200 characters.")
    background: bool = Field(False, description="They are distractors: things that must not be named.")
    calibration: bool = Field(False, description="They only set thresholds. With no label, they must not be named.")
    check: bool = Field(False, description=_CHECK)

    @model_validator(mode="after")
    def _one_meaning(self) -> Self:
        if self.background and (self.label is not None or self.calibration):
            raise ValueError("background=true goes with neither a label nor calibration")
        if self.check and self.calibration:
            raise ValueError("give either check or calibration")
        return self

    @property
    def named(self) -> bool:
        """Whether the query says what the pictures show."""
        return self.label is not None or self.background

    def annotation(self, box: Box | None = None) -> Annotation:
        """Give it as the store takes it."""
        if self.calibration:
            return Annotation("calibration", self.label, box)
        if not self.named:
            raise BadInput(NO_LABEL, code="no_label")
        return Annotation("check" if self.check else "background" if self.background else "example", self.label, box)


class UploadQuery(ReadOptions, TaughtAs, Source):
    """What says how the files of an upload are read."""

    box: Box | None = Field(None, description="Where the object is: `x,y,width,height`.")
    paths: bool = Field(False, description="The files' names are their paths in a data set, percent-encoded.")
    upload: Name | None = Field(None, description="A new name for it, for /v1/uploads. A dry run then keeps its files.")
    kept: bool = Field(False, description="Send no files: use those that the dry run of this `upload` kept.")

    @model_validator(mode="after")
    def _kept_by_name(self) -> Self:
        if self.kept and not self.upload:
            raise ValueError("kept=true needs upload")
        return self

    def dataset(self, config: ServiceLimits, body: Body, *, dry_run: bool = False) -> Dataset:
        """Give each file's meaning."""
        if body.boxes is not None:
            raise BadInput("A picture with `boxes` goes to /v1/scenes. For one object, use ?box=x,y,width,height.")
        if self.named or self.camera:
            return unpack(config.upload, body.images, self.annotation(self.box), paths=self.paths)
        purpose = {"check": self.check, "calibration": self.calibration}
        dataset = read_upload(config, body.images, self, paths=self.paths, dry_run=dry_run, **purpose)
        dataset.items = [replace(item, box=self.box) if item.boxes is None else item for item in dataset.items]
        return dataset


class TeachQuery(UploadQuery):
    """The query of POST /v1/images."""

    frames: int = Field(1, ge=1, le=100, description="From a camera: how many different, sharp frames to take.")
    seconds: float | None = Field(None, gt=0, le=120, description="From a camera: over how long.")
    bad: bool = Field(False, description="They are defective parts of `label`. A small `box` marks the defect.")

    @model_validator(mode="after")
    def _bad_parts_of_a_label(self) -> Self:
        if self.bad and (self.label is None or self.calibration):
            raise ValueError("bad=true needs a label, and does not go with calibration")
        return self

    def dataset(self, config: ServiceLimits, body: Body, *, dry_run: bool = False) -> Dataset:
        """Give each file's meaning."""
        dataset = super().dataset(config, body, dry_run=dry_run)
        dataset.items = [replace(item, bad=self.bad) for item in dataset.items]
        return dataset


class SceneQuery(Source):
    """The query of POST /v1/scenes."""

    check: bool = Field(False, description=_CHECK)


@router.post("/images", openapi_extra=documented(TeachQuery, many=True))
@Policy(own_body=True)
async def add_images(request: Request, owner: TheOwner) -> Added:
    """Add examples. A ZIP of label folders or of a data set needs no label. Teaching creates the model."""
    query = parse_query(TeachQuery, request)
    if query.camera:
        query.annotation()  # Refused now, and not once the user has turned the object for a minute.
    await owner.jobs.expect()
    async with _uploaded(request, owner, query, keep=False) as (body, progress):
        skipped: dict[str, int] = {}
        if query.camera:
            files, skipped = await owner.live.choose_frames(query.camera, query.frames, query.seconds, query.box)
            body.images = [Part.of(name, data) for name, data in files]
        added = await owner.uploads.run(
            lambda: teach(owner.store, owner.decoder, query.model, query.dataset(owner.config, body), progress)
        )
    return added.model_copy(update={"skipped": skipped or None})


@router.post("/images/dry-run", openapi_extra=documented(UploadQuery, many=True))
@Policy(own_body=True)
async def preview_images(request: Request, owner: TheOwner) -> Preview:
    """Tell what POST /v1/images would teach, and store nothing. A picture may come as an empty file of its name."""
    query = parse_query(UploadQuery, request)
    if query.camera:
        raise BadInput("A dry run reads files, not a camera.")
    async with _uploaded(request, owner, query, keep=True) as (body, _):
        return await owner.uploads.run(lambda: query.dataset(owner.config, body, dry_run=True).preview())


@router.get("/uploads/{upload}", dependencies=NO_QUERY)
async def get_upload(owner: TheOwner, upload: Name) -> UploadState:
    """Tell how far the upload of this name is, and what it has stored."""
    return owner.uploads.followed.state(upload)


@router.delete("/uploads/{upload}", dependencies=NO_QUERY)
async def stop_upload(owner: TheOwner, upload: Name) -> UploadState:
    """Stop an upload, free its files, and tell what it has stored. That stays."""
    return await owner.uploads.followed.halt(upload)


@router.post("/scenes", openapi_extra=documented(SceneQuery, boxes=_BOXES))
@Policy(own_body=True)
async def add_scene(request: Request, owner: TheOwner) -> Added:
    """Add a picture with a box around each taught object, or several. Sending one again replaces its boxes."""
    query = parse_query(SceneQuery, request)
    await owner.jobs.expect()
    async with received(request, owner, query) as body:
        if body.boxes is None:
            raise BadInput('Add the field `boxes`, such as [{"label": "mug", "box": [40, 60, 200, 180]}].')
        several = isinstance(body.boxes, list) and any(isinstance(item, list) for item in body.boxes)
        scenes = validated(_SCENES, body.boxes) if several else [validated(BOXES, body.boxes)]
        if query.camera:
            picture, _ = await owner.live.frame(query.camera, query.fresh)
            file = await asyncio.to_thread(lambda: encode(picture.rgb(), "PNG"))
            body.images = [Part.of(f"{query.camera}.png", file)]
        parts = body.images if several else [body.only_image()]
        if len(parts) != len(scenes):
            raise BadInput(f"`boxes` has {len(scenes)} lists, for {len(parts)} images. Give one for each.")
        items = [Item(file_of(part), boxes=boxes, check=query.check) for part, boxes in zip(parts, scenes, strict=True)]
        return await owner.uploads.run(lambda: teach(owner.store, owner.decoder, query.model, Dataset(items=items)))


@router.post(
    "/vectors",
    openapi_extra={
        "parameters": query_parameters(TaughtAs),
        "requestBody": {"required": True, "content": {"application/json": {"schema": Vectors.model_json_schema()}}},
    },
)
@Policy(own_body=True)
async def add_vectors(request: Request, owner: TheOwner) -> Added:
    """Add your own feature vectors as examples, with null where a feature is missing."""
    query = parse_query(TaughtAs, request)
    annotation = query.annotation()
    limit = owner.config.max_image_bytes
    text = b"".join([chunk async for chunk in chunks(request, limit, owner.config.max_stall_seconds)])
    return await owner.uploads.run(
        lambda: teach_vectors(
            owner.store, owner.config.upload, query.model, validated(_VECTORS, text).vectors, annotation
        )
    )


@asynccontextmanager
async def received(request: Request, owner: Owner, source: Source) -> AsyncIterator[Body]:
    """Take an upload in. Its parts can be read until the block ends."""
    config = owner.config
    async with owner.uploads.spool() as spool:
        reader = BodyReader(request, spool, config.max_upload_files)
        await receive_upload(request, config, reader.write)
        body = await owner.uploads.run(lambda: reader.finish(json_limit=0 if source.pixels else config.max_batch_bytes))
        if body.mask or body.vector:
            raise BadInput("Vectors are taught with POST /v1/vectors, and a mask goes to /v1/classify.")
        if source.camera and body.images:
            raise BadInput("Both an image and a camera were given. Leave one out.", code="two_sources")
        if source.pixels:
            body.images = await owner.uploads.run(lambda: [_as_png(owner, source, part, spool) for part in body.images])
        yield body


@asynccontextmanager
async def _uploaded(
    request: Request, owner: Owner, query: UploadQuery, *, keep: bool
) -> AsyncIterator[tuple[Body, Progress]]:
    """Give the files that come now, or that were kept. With `keep`, those of a named upload outlast the request."""
    followed = owner.uploads.followed
    async with AsyncExitStack() as spool:
        body = await spool.enter_async_context(received(request, owner, query))
        async with followed.working_on(query.upload) as progress:
            if query.upload and query.kept:
                if body.images:
                    raise BadInput("Files came, and kept=true. Leave one out.", code="two_sources")
                body.images = followed.kept(query.upload)
            yield body, progress
        if query.upload and not keep:
            await followed.release(query.upload)
        elif query.upload and not (query.kept or progress.stopping):
            await followed.keep(query.upload, body.images, spool.pop_all())


def _as_png(owner: Owner, source: Source, part: Part, spool: IO[bytes]) -> Part:
    """The file goes to the end of the spool, since all of an upload's may not fit in memory."""
    owner.config.check_image(part.size)
    picture = source.raw(owner.config, part.read())
    assert picture
    start = spool.seek(0, os.SEEK_END)
    return Part(f"{part.name}.png", spool, start, spool.write(lossless(picture)))
