import numpy as np
import pytest

from robosight.errors import ChangedMeanwhile
from robosight.schemas.answering.answers import Answer, Candidate
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.base import Rectangle
from robosight.service.live.debounce import Debouncer
from robosight.service.live.tracking import Tracker


def answer(letter):
    """A capital is a match, a small letter the same label in doubt, and a dot is unknown."""
    status = "match" if letter.isupper() else "uncertain" if letter.islower() else "unknown"
    return Answer(
        status=status,
        label=letter if letter.isupper() else None,
        score=0.5,
        candidates=[Candidate(label=letter.upper(), score=0.5)],
        model="default",
        version=1,
        elapsed_ms=1,
    )


@pytest.mark.parametrize(
    ("frames", "events"),
    [
        ("..AAAAA...AAA", "appeared A, gone A, appeared A"),
        ("AA.AA.aaaa.B", ""),
        ("AAA.AABAA..AAaaaAaaaaA", "appeared A"),
        ("AAAaa.aAAA", "appeared A"),
        ("AAAaa...", "appeared A, gone A"),
        ("AAA.BBB", "appeared A, changed B"),
        ("AAA" + "a" * 200 + "AAA...", "appeared A, gone A"),
        ("AAA" + "aa." * 20 + "AAA", "appeared A"),
        ("AAA" + "b" * 20 + "AAA", "appeared A, gone A, appeared A"),
        ("AAA" + "BC" * 10, "appeared A, gone A"),
    ],
)
def test_answers_are_smoothed_to_one_event_for_each_change(frames, events):
    steady = Debouncer(3)
    changes = [c for n, letter in enumerate(frames) for c in steady.update(answer(letter), n / 30)]
    assert ", ".join(f"{change.type} {change.label}" for change in changes) == events


def test_a_part_that_may_be_its_twin_for_a_while_is_counted_once():
    torn = answer("b").model_copy(update={"candidates": [Candidate(label=label, score=0.5) for label in "BA"]})
    steady, answers = Debouncer(3), [answer("A")] * 3 + [torn] * 60 + [answer("A")] * 3
    assert [c.type for n, each in enumerate(answers) for c in steady.update(each, n / 30)] == ["appeared"]


def test_parts_are_counted_where_the_empty_place_reads_as_one_in_doubt():
    empty, doubtful = (answer("a").model_copy(update={"score": score}) for score in (0.25, 0.45))
    passing = [answer("A")] * 3 + [doubtful] * 30 + [answer("A")] * 3 + [empty] * 3
    steady, answers = Debouncer(3), [empty] * 3 + passing * 2
    assert [c.type for n, each in enumerate(answers) for c in steady.update(each, n / 30)] == ["appeared", "gone"] * 2


def part(x, y=100, label="nut"):
    box = Rectangle(round(x) - 20, round(y) - 20, 40, 40)
    return DetectedObject(label=label, score=0.9, box=box, center=(x, y), angle=None)


def follow(frames):
    tracker = Tracker(3)
    results = [tracker.update(found, number / 10) for number, found in enumerate(frames)]
    return [objects for objects, _ in results], [change for _, changes in results for change in changes]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("speed", "spacing"), [(8, 60), (25, 70), (50, 160)])
def test_each_part_on_a_belt_makes_one_event_through_misses_and_false_sightings(seed, speed, spacing):
    random = np.random.default_rng(seed)
    frames, truth = [], []
    for step in range((640 + 10 * spacing) // speed + 10):
        places = {n: speed * step - spacing * n for n in random.permutation(10)}
        # Until the belt's speed is known, a missed part cannot be told from the one behind it.
        seen = [n for n, x in places.items() if 0 < x < 640 and (step < 4 or (step + n + seed) % 7)]
        frames.append([part(places[n] + random.normal(0, 1.5)) for n in seen])
        frames[-1] += [part(random.uniform(0, 640), 300)] if step % 9 == 0 else []
        truth.append(seen)
    objects, changes = follow(frames)
    pairs = {(n, o.id) for seen, found in zip(truth, objects, strict=True) for n, o in zip(seen, found, strict=False)}
    assert len(pairs) == len({number for _, number in pairs}) == 10
    assert sorted(change.type for change in changes) == ["appeared"] * 10 + ["gone"] * 10


def test_parts_that_cross_keep_their_ids():
    objects, _ = follow([[part(20 * n), part(410 - 20 * n, 105)] for n in range(20)])
    assert {(first.id, second.id) for first, second in objects} == {(1, 2)}


def test_a_part_keeps_its_id_when_the_belt_stops_dead():
    _, changes = follow([[part(min(40 * n, 240))] for n in range(20)])
    assert [change.type for change in changes] == ["appeared"]


def test_a_part_that_is_uncertain_for_a_long_way_is_counted_once():
    tracker, changes = Tracker(3), []
    for step in range(40):
        sure, seen = not 5 <= step < 35, [part(15 * step)]
        changes += tracker.update(seen if sure else [], step / 10, [] if sure else [*seen, part(300, 400)])[1]
    assert [(change.type, change.object.id) for change in changes] == [("appeared", 1)]


def test_a_part_that_moves_in_jerks_keeps_its_id():
    tracker, changes = Tracker(3), []
    for step in range(12):
        for late, x in ((0, 20 * step), (0.02, 20 * step + 20)):
            changes += tracker.update([part(x + 20 * step)], step / 5 + late)[1]
    assert [(change.type, change.object.id) for change in changes] == [("appeared", 1)]
    assert tracker.followed == {1}


def test_a_thing_with_no_label_appears_and_is_gone():
    _, changes = follow([[part(100, label=None)]] * 4 + [[]] * 8)
    assert [(c.type, c.label, c.object.id) for c in changes] == [("appeared", None, 1), ("gone", None, 1)]


def test_a_label_must_last_to_make_a_change():
    labels = ["nut"] * 3 + ["bolt"] + ["nut"] * 2 + ["bolt"] * 3
    _, changes = follow([[part(100, label=label)] for label in labels])
    assert [(c.type, c.label, c.previous, c.object.id) for c in changes] == [
        ("appeared", "nut", None, 1),
        ("changed", "bolt", "nut", 1),
    ]


def test_regions_are_not_replaced_from_an_old_reading(live):
    cameras = live.client().cameras
    read = cameras.regions("turned")
    saved = cameras.save_regions("turned", {"a": [0, 0, 9, 9]}, if_match=read.etag)
    with pytest.raises(ChangedMeanwhile):
        cameras.save_regions("turned", {"b": [0, 0, 9, 9]}, if_match=read.etag)
    assert cameras.regions("turned") == saved
    assert live.http.put("/v1/cameras/turned/regions", json=read.model_dump()).json()["regions"] == {}
