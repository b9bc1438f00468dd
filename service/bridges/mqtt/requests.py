"""Classify, detect, inspect and pick, asked in an MQTT message."""

import json
from codecs import BOM_UTF8
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt, TypeAdapter

from robosight.errors import BadInput, NotFound
from robosight.schemas.base import Base64, Reply
from robosight.schemas.live.calibration import Lens
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.inference.queries import QUERIES, PickQuery
from robosight.service.limits import ENVELOPE
from robosight.service.problems import problem, validated


class _Tagged(Reply):
    """Read apart from the rest, so that even a refusal finds its way back."""

    id: StrictInt | str | None = Field(None, union_mode="left_to_right")


class _Request(Reply):
    """Every other key is an option, as in the query of the HTTP route."""

    model_config = ConfigDict(extra="allow")
    image: Base64 | None = None
    depth: Base64 | None = None
    lens: Lens | None = None


_TAGGED, _REQUEST, _OBJECT = TypeAdapter(_Tagged), TypeAdapter(_Request), TypeAdapter(dict[str, Any])
_QUERIES = {task: TypeAdapter(kind) for task, kind in QUERIES.items()}


async def reply_to(dispatcher: Dispatcher, task: str, payload: bytes, properties: Iterable[tuple[str, str]]) -> str:
    """Give the JSON of the answer, or of a problem document, with the request's `id`."""
    fields: dict[str, Any] = dict(properties)
    tag = fields.get("id")
    try:
        with dispatcher.decoder.holding() as hold:
            hold(len(payload))
            image: bytes | None = payload
            if "pixels" not in fields and payload[:64].removeprefix(BOM_UTF8).lstrip().startswith(b"{"):
                dispatcher.config.check_image(len(payload) * 3 // 4 - ENVELOPE)
                fields |= validated(_OBJECT, payload)
                tag = validated(_TAGGED, fields).id
                image = None
            fields.pop("id", None)
            request = validated(_REQUEST, fields)
            result = await _answer(dispatcher, task, request, image or request.image)
    except Exception as error:
        result = problem(error)
    return f'{{"id":{json.dumps(tag)},{result.model_dump_json()[1:]}'


async def _answer(dispatcher: Dispatcher, task: str, request: _Request, image: bytes | None) -> BaseModel:
    if task not in _QUERIES:
        raise NotFound(f"Requests go to .../request/TASK, for one of: {', '.join(QUERIES)}.", code="no_such_task")
    query = validated(_QUERIES[task], request.model_extra or {})
    if not image and not query.camera:
        raise BadInput(
            'Send an image file as the payload, or JSON such as {"camera": "wrist"} or {"image": "BASE64"}.',
            code="empty_image",
        )
    if request.depth is None and request.lens is None:
        return await dispatcher.ask(query, image or None)
    if not isinstance(query, PickQuery):
        raise BadInput("depth and lens are for request/pick.")
    predictor = await dispatcher.models.ready(query.model, query.version)
    picture, frame = await dispatcher.picture(query, image or None)
    return await dispatcher.pick(predictor, picture, query, frame, request.depth, request.lens)
