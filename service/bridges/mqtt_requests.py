"""Classify and detect, asked in an MQTT message."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, TypeAdapter

from robosight.errors import BadInput, NotFound
from robosight.files.part import Part
from robosight.schemas.answers import ClassifyOptions
from robosight.schemas.base import Reply
from robosight.schemas.detection import DetectOptions
from robosight.service.http.bodies import ENVELOPE, Base64, Body, validated
from robosight.service.http.uploads import Source, picture_of
from robosight.service.live.stable_answers import infer
from robosight.service.problems import problem
from robosight.service.processes.worker import Worker


class _Tagged(Reply):
    """Read apart from the rest, so that even a refusal finds its way back."""

    id: StrictInt | str | None = Field(None, union_mode="left_to_right")


class _Request(Reply):
    """Every other key is an option, as in the query of the HTTP route."""

    model_config = ConfigDict(extra="allow")
    image: Base64 | None = None


class _Classify(ClassifyOptions, Source):
    """The options of a request to classify."""


class _Detect(DetectOptions, Source):
    """The options of a request to detect."""


_TAGGED, _REQUEST, _OBJECT = TypeAdapter(_Tagged), TypeAdapter(_Request), TypeAdapter(dict[str, Any])
_QUESTIONS: dict[str, TypeAdapter[Any]] = {"classify": TypeAdapter(_Classify), "detect": TypeAdapter(_Detect)}


async def reply_to(worker: Worker, task: str, payload: bytes, properties: Iterable[tuple[str, str]]) -> str:
    """Give the JSON of the answer, or of a problem document, with the request's `id`."""
    fields: dict[str, Any] = dict(properties)
    tag = fields.get("id")
    try:
        with worker.holding() as hold:
            hold(len(payload))
            image: bytes | None = payload
            if "pixels" not in fields and payload[:64].removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
                worker.check_image_size(len(payload) * 3 // 4 - ENVELOPE)
                fields |= validated(_OBJECT, payload)
                tag = validated(_TAGGED, fields).id
                image = None
            fields.pop("id", None)
            request = validated(_REQUEST, fields)
            result = await _answer(worker, task, request.model_extra or {}, image or request.image)
    except Exception as error:
        result = problem(error)
    return f'{{"id":{json.dumps(tag)},{result.model_dump_json()[1:]}'


async def _answer(worker: Worker, task: str, options: dict[str, Any], image: bytes | None) -> BaseModel:
    if task not in _QUESTIONS:
        raise NotFound("Requests go to .../request/classify or .../request/detect.", code="no_such_task")
    query: _Classify | _Detect = validated(_QUESTIONS[task], options)
    if not image and not query.camera:
        raise BadInput(
            'Send an image file as the payload, or JSON such as {"camera": "wrist"} or {"image": "BASE64"}.',
            code="empty_image",
        )
    predictor = worker.models.get(query.model)
    picture, frame = await picture_of(worker, query, Body([Part.of("image", image)] if image else []))
    return await infer(worker, predictor, picture, query, frame)
