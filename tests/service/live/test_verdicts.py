import asyncio
import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.schemas.answering.inspection import Inspection, PartVerdict
from robosight.schemas.base import Rectangle
from robosight.schemas.live.cameras import WatchSettings
from robosight.service.live import watcher
from robosight.service.live.event_queue import Listener
from robosight.service.live.verdicts import NOT_RECOGNISED, Verdicts

EMPTY = ArrayPicture(np.zeros((12, 40, 3), np.uint8))
CLUTTER = np.random.default_rng(0).integers(30, 200, (12, 40, 3)).repeat(10, axis=0).repeat(10, axis=1)


def part(x, anomaly, whole=True):
    status = "fail" if anomaly > 0.5 else "pass"
    return PartVerdict(status=status, label="a", anomaly=anomaly, defects=[], box=(x, 0, 60, 60), whole=whole)


def told(frames):
    verdicts = Verdicts(3, itertools.count(1))
    settled = [verdicts.update(Inspection.model_construct(parts=some), EMPTY, n / 5) for n, some in enumerate(frames)]
    return [(one.id, one.status) for some in settled for one in some]


def test_each_part_on_a_belt_gets_one_verdict_from_its_whole_sightings():
    def seen(x, anomaly):
        return [part(x, anomaly if 0 < x < 300 else 0.97, 0 < x < 300)] if -40 <= x <= 340 else []

    assert told(seen(20 * n - 40, 0.2) + seen(20 * n - 200, 0.8) for n in range(40)) == [(1, "pass"), (2, "fail")]


def test_one_odd_frame_does_not_decide():
    assert told([[part(0, anomaly)] for anomaly in (0.9, 0.2, 0.3, 0.9, 0.9)]) == [(1, "pass")]


def test_a_part_that_leaves_early_or_is_never_whole_still_gets_its_verdict():
    assert told([[part(0, 0.2)]] * 2 + [[]] * 6) == [(1, "pass")]
    assert told([[part(0, 0.97, whole=False)]] * 5 + [[]] * 6) == [(1, "fail")]


def belt(places, pieces, gains=(1,), box=None, missed=()):
    """Move a good part, with its shadow, and then each of the `pieces` before clutter. Only the part is found."""
    verdicts, settled = Verdicts(3, itertools.count(1), box), []
    for n, x in enumerate(places):
        pixels = CLUTTER.astype(float)
        pixels[75:100, max(x, 0) : max(x + 60, 0)] *= 0.6
        for number, side in enumerate([60, *pieces]):
            left = x - 200 * number
            pixels[15 : 15 + side, max(left, 0) : max(left + side, 0)] = (250, 10, 130)
        found = (
            [part(x, 0.2).model_copy(update={"box": Rectangle(x, 15, 60, 60)})]
            if 0 < x < 340 and x not in missed
            else []
        )
        picture = ArrayPicture((pixels * gains[n // 7 % len(gains)]).astype(np.uint8))
        settled += verdicts.update(Inspection.model_construct(parts=found), picture, n / 3)
    return [(one.status, one.reason) for one in settled]


MOVING = range(-80, 1000, 40)


@pytest.mark.parametrize(
    ("places", "how"),
    [
        (MOVING, {}),
        (MOVING, {"gains": (1, 0.7)}),
        (MOVING, {"box": Rectangle(0, 0, 400, 100)}),
        ([x for x in MOVING for _ in range(13 if x % 200 == 0 else 1)], {}),
    ],
)
def test_what_moves_through_unrecognised_fails_once(places, how):
    assert belt(places, [60, 30], **how) == [("pass", None), *[("fail", NOT_RECOGNISED)] * 2]


@pytest.mark.parametrize("start", [-80, -30, 120])
def test_a_good_part_its_shadow_and_the_gap_that_it_leaves_are_one_part(start):
    assert belt(range(start, 700, 40), [8]) == [("pass", None)]


@pytest.mark.parametrize("missed", [(40,), (80,), (40, 80), (120, 160), (80, 160, 240), range(120, 340)])
def test_a_part_that_is_missed_in_some_frames_is_one_part(missed):
    assert belt(range(-80, 600, 40), [], missed=missed) == [("pass", None)]


@pytest.mark.parametrize("missed", [range(130), {*range(340)} - {80}])
def test_a_part_that_is_found_late_or_once_has_one_verdict(missed):
    assert belt(range(-80, 600, 40), [], missed=missed) == [("fail", NOT_RECOGNISED)]


def test_a_part_that_leaves_while_the_watch_is_starting_still_gets_its_verdict(monkeypatch):
    frames, listener = enumerate([[part(0, 0.9)]] * 2 + [[]] * 12), Listener(list)

    async def next_frame():
        for number, parts in frames:
            frame = SimpleNamespace(captured=number / 5, shot=SimpleNamespace(picture=lambda: EMPTY))
            return frame, Inspection.model_construct(parts=parts, version=1)
        listener.end()
        return await asyncio.Future()

    async def events():
        nothing = SimpleNamespace(tracker=lambda *_: None, info=lambda _: None)
        watch = watcher.Watcher(None, nothing, nothing, WatchSettings(camera="belt", task="inspect", frames=10))
        watch.listeners.add(listener)
        return [event async for event in listener]

    monkeypatch.setattr(watcher, "FrameSampler", lambda *_: SimpleNamespace(next=next_frame))
    assert [event.part.status for event in asyncio.run(events()) if event.part] == ["fail"]
