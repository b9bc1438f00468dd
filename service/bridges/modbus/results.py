"""A result as 16-bit registers: a summary, then a block for each object, defect or pick."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject, Detections
from robosight.schemas.answering.inspection import Inspection
from robosight.schemas.answering.picking import Pick
from robosight.schemas.controllers import WordOrder
from robosight.service.bridges.jobs import Numbered
from robosight.service.bridges.pose_formats import POSE_FORMATS

_FIRST, _BLOCK, _MOST_ITEMS = 5, 20, 100
"""The handshake's own registers come before `_FIRST`. The summary fills the rest of the first block."""
LENGTH = _BLOCK * (1 + _MOST_ITEMS)

_FLOATS = 8
_OUTCOMES = {"match": 1, "pass": 1, "found": 1, "uncertain": 2, "unknown": 3, "fail": 3, "nothing": 3}


@dataclass(frozen=True)
class Results:
    """What one trigger has come to."""

    error: int = 0
    passed: bool = False
    more: bool = False
    """There are more items than blocks."""
    registers: Sequence[int] = ()


@dataclass(frozen=True)
class _Item:
    label: str | None
    outcome: str
    floats: Sequence[float | None]
    """The score comes first."""


def results_of(numbered: Numbered, result_id: int, order: WordOrder) -> Results:
    """Lay a result out. Each block repeats the id, since one read takes at most 125 registers."""
    whole, items, skipped = _itemised(numbered)
    outcome = _OUTCOMES[whole.outcome]
    summary = [outcome, numbered.number(whole.label), len(items), *_words(whole.floats[0], order)]
    registers = [*summary, numbered.result.version & 0xFFFF, skipped]
    registers += [0] * (_BLOCK - _FIRST - len(registers))
    for item in items[:_MOST_ITEMS]:
        floats = [*item.floats, *[None] * (_FLOATS - len(item.floats))]
        known = sum((value is not None) << place for place, value in enumerate(floats))
        registers += [result_id, _OUTCOMES[item.outcome], numbered.number(item.label), known]
        registers += [word for value in floats for word in _words(value, order)]
    if max(registers) > 0xFFFF:
        raise OverflowError("A label's number or a count does not fit a register.")
    return Results(passed=outcome == 1, more=len(items) > _MOST_ITEMS, registers=registers)


def _itemised(numbered: Numbered) -> tuple[_Item, list[_Item], int]:
    """Give the result as a whole, its items, and how many parts have no safe pick."""
    result, skipped = numbered.result, 0
    if isinstance(result, Answer):
        return _Item(result.label, result.status, [result.score]), [], 0
    if isinstance(result, Inspection):
        items = [_Item(result.label, "fail", [one.anomaly, *one.box]) for one in result.defects]
        if result.parts is not None:
            items = [_Item(one.label, one.status, [one.anomaly, *one.box]) for one in result.parts]
        return _Item(result.label, result.status, [result.anomaly]), items, 0
    if isinstance(result, Detections):
        items = [_object(one) for one in result.objects]
    else:
        items, skipped = [_pick(one) for one in result.picks], len(result.skipped)
    return (items[0] if items and items[0].label else _Item(None, "nothing", [0])), items, skipped


def _object(one: DetectedObject) -> _Item:
    table = (one.table.x, one.table.y, one.table.angle) if one.table else ()
    return _Item(
        one.label, "found" if one.label else "unknown", [one.score, *one.center, one.angle, one.heading, *table]
    )


def _pick(one: Pick) -> _Item:
    pose = POSE_FORMATS["fanuc"].write(one.position, one.orientation)
    return _Item(one.label, "found", [one.score, *pose, None if one.opening is None else one.opening * 1000])


def _words(value: float | None, order: WordOrder) -> tuple[int, int]:
    """What is not known is 0, since a NaN stops some PLCs."""
    high, low = struct.unpack(">HH", struct.pack(">f", value or 0))
    return (high, low) if order == "high-first" else (low, high)
