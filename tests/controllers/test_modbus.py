import itertools
import random
import re
import struct
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robosight.schemas.answering.answers import Answer
from robosight.schemas.answering.detection import DetectedObject, Detections
from robosight.schemas.answering.inspection import Inspection
from robosight.service.bridges.jobs import Numbered
from robosight.service.bridges.modbus.results import results_of
from tests.controllers.peers import (
    BUSY,
    CLEAR_ERROR,
    ENABLE,
    ERROR,
    OVERRUN,
    PASS,
    READY,
    RESULTS_ACK,
    TRIGGER,
    TRIGGER_ACK,
    VALID,
    Plc,
    floats,
)
from tests.controllers.table import BLOCKS
from tests.programs import need
from tests.running import TAUGHT, eventually, photo

UNITS = itertools.count(1)


@pytest.fixture
def plc(cell):
    """With a unit id of its own, and so a new handshake."""
    with Plc(cell.modbus, next(UNITS)) as client:
        yield client


def parts(count):
    """Give each part's count from 1, its label's number, and its picture. No two in a row have one label."""
    choose, number = random.Random(0).choice, 0
    for part in range(1, count + 1):
        number = choose([other for other in (1, 2, 3) if other != number])
        yield part, number, photo(TAUGHT[number - 1], part % 2)


def test_a_thousand_triggers_give_a_thousand_results_each_of_its_own_part(plc, belt):
    plc.write(ENABLE)
    for part, number, picture in parts(1000):
        plc.write(ENABLE | TRIGGER, 1, 5000 + part)
        assert plc.read() == [TRIGGER_ACK | BUSY] + [0] * 19  # The camera's newest frame is still of the last part.
        plc.write(ENABLE)
        belt.send(picture)
        assert plc.results()[:7] == [READY | VALID | PASS, 0, part, 1, 5000 + part, 1, number]
        if part % 2:  # Acknowledging is the PLC's choice.
            plc.write(ENABLE | RESULTS_ACK)
            assert plc.read() == [READY] + [0] * 19


@pytest.mark.parametrize("count", [12, pytest.param(1000, marks=[pytest.mark.rig, pytest.mark.timeout(900)])])
def test_mbpoll_drives_the_handshake_with_a_new_connection_for_each_step(cell, belt, count):
    start = [need("mbpoll"), "-0", "-1", "-o", "10", "-a", str(next(UNITS)), "-p", str(cell.modbus)]

    def mbpoll(options, *values):
        command = [*start, *options.split(), "127.0.0.1", *map(str, values)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [float(value) for value in re.findall(r"(?m)^\[\d+\]:\s+(\S+)", printed)]

    mbpoll("-t 4 -r 0", ENABLE, 1)
    for part, number, picture in parts(count):
        mbpoll("-t 0 -r 1", 1, 0)
        assert mbpoll("-t 1 -r 0 -c 6") == [0, 1, 1, 0, 0, 0]
        mbpoll("-t 0 -r 1", 0)
        belt.send(picture)
        registers = eventually(lambda: (read := mbpoll("-t 3 -r 0 -c 7"))[0] != BUSY and read)
        assert registers == [READY | VALID | PASS, 0, part, 1, 0, 1, number]
        if part == 1:
            assert mbpoll("-t 4 -r 100 -c 7") == registers
            score = cell.client("default").classify(picture).score
            assert mbpoll("-t 3:float -B -r 8") == pytest.approx([score], abs=1e-5)
        mbpoll("-t 0 -r 2", 1)
    assert mbpoll("-t 1 -r 0 -c 6") == [1, 0, 0, 0, 0, 0]


def test_a_trigger_that_is_held_and_written_in_every_cycle_counts_once(plc, belt):
    plc.write(ENABLE | RESULTS_ACK | TRIGGER, 1, 7)
    plc.write(ENABLE | RESULTS_ACK | TRIGGER, 5, 8)
    belt.send(photo("can", 0))
    first = plc.results()
    plc.write(ENABLE | RESULTS_ACK | TRIGGER, 1, 9)
    assert plc.read() == first
    assert first[:7] == [READY | TRIGGER_ACK | VALID | PASS, 0, 1, 1, 7, 1, 2]


def test_a_plc_that_gives_up_on_a_slow_answer_never_gets_it_for_the_next_part(plc, belt):
    plc.trigger(1, tag=1)
    plc.trigger(1, tag=2)
    belt.send(photo("gear", 0))
    assert plc.results()[:7] == [READY | VALID | PASS | OVERRUN, 0, 2, 1, 2, 1, 3]
    plc.write(ENABLE | CLEAR_ERROR)
    assert plc.read()[0] == READY | VALID | PASS
    plc.trigger(1)
    plc.write(0)
    belt.send(photo("gear", 0))
    plc.trigger(99)
    assert plc.results()[:5] == [READY | VALID | ERROR, 2, 4, 99, 0]


def test_two_plcs_have_a_handshake_each_and_one_that_reconnects_finds_its_own(cell, belt):
    unit = next(UNITS)
    with Plc(cell.modbus, unit, "127.0.0.2") as other, Plc(cell.modbus, next(UNITS)) as third:
        with Plc(cell.modbus, unit) as first:
            first.trigger(1, tag=11)
        assert other.read() == third.read() == [0] * 20
        other.trigger(1, tag=22)
        belt.send(photo("mug", 0))
        assert other.results()[2:7] == [1, 1, 22, 1, 1]
        other.write(ENABLE | RESULTS_ACK)
        third.write(0)
        with Plc(cell.modbus, unit) as first:
            assert first.results()[:7] == [READY | VALID | PASS, 0, 1, 1, 11, 1, 1]


@pytest.mark.parametrize(("job", "code", "logged"), [(0, 2, "no job 0"), (5, 4, "no such file"), (6, 5, "untaught")])
def test_a_fault_takes_the_place_of_the_last_answer(cell, plc, belt, job, code, logged):
    plc.trigger(1)
    belt.send(photo("mug", 0))
    assert plc.results()[0] & PASS
    plc.trigger(job)
    assert plc.results(125) == [READY | VALID | ERROR, code, 2, job] + [0] * 121
    assert job == 0 or logged in cell.log
    plc.write(ENABLE | CLEAR_ERROR)
    assert plc.read() == [READY] + [0] * 19
    plc.write(TRIGGER, 1)
    assert plc.results()[:3] == [TRIGGER_ACK | VALID | ERROR, 3, 3]


def test_detect_inspect_and_pick_give_what_http_gives(cell, plc):
    numbers = {block.label: number for number, block in enumerate(BLOCKS, 1)}

    def both(job, task, **options):
        plc.trigger(job)
        registers = plc.results(125)
        assert registers[7] == 2
        assert [registers[20], registers[40], *set(registers[60:])] == [registers[2], registers[2], 0]
        reply = cell.http.post(f"/v1/{task}", params={"camera": "top", "model": "blocks", **options}).json()
        return registers, [(registers[at + 1 : at + 4], floats(registers[at + 4 : at + 20])) for at in (20, 40)], reply

    registers, items, reply = both(2, "detect")
    assert registers[5:7] == [1, numbers[reply["objects"][0]["label"]]]
    for (head, values), one in zip(items, reply["objects"], strict=True):
        assert head == [1, numbers[one["label"]], 0b1111 if one["heading"] is None else 0b11111]
        assert values == pytest.approx([one["score"], *one["center"], one["angle"], one["heading"] or 0, 0, 0, 0])

    registers, items, reply = both(3, "inspect", each="object")
    assert bool(registers[0] & PASS) == (reply["status"] == "pass")
    for (head, values), one in zip(items, reply["parts"], strict=True):
        assert head == [1 if one["status"] == "pass" else 3, numbers[one["label"]], 0b11111]
        assert values == pytest.approx([one["anomaly"], *one["box"], 0, 0, 0])

    registers, items, reply = both(4, "pick", unknown=False)
    for (head, values), one in zip(items, reply["picks"], strict=True):
        block = BLOCKS[head[1] - 1]
        assert values[1:4] == pytest.approx([1000 * metres for metres in one["position"]], abs=1e-3)
        assert values[1:4] == pytest.approx(1000 * block.top, abs=4)
        assert [abs(values[4]), values[5], values[6] % 180] == pytest.approx([180, 0, block.degrees], abs=4)
        assert values[7] == pytest.approx(1000 * one["opening"])


@pytest.mark.parametrize(
    ("request_", "exception"),
    [
        ("06 0064 0008", 2),  # The results cannot be written.
        ("10 0002 0002 04 0000 0000", 2),
        ("05 0010 ff00", 2),
        ("04 07e3 0002", 2),
        ("03 0063 0002", 2),
        ("04 0000 007e", 3),
        ("04 0000 0000", 3),
        ("10 0000 0002 02 0003", 3),
        ("04", 3),
        ("08 0004 0000", 1),  # It would silence the server.
        ("15", 1),
    ],
)
def test_a_request_outside_the_map_gets_its_exception_and_changes_nothing(plc, request_, exception):
    pdu = bytes.fromhex(request_)
    assert plc.ask(pdu) == bytes([pdu[0] | 0x80, exception])
    assert plc.read(0, 3, function=3) + plc.read() == [0] * 23


def test_one_request_can_trigger_and_read(plc):
    reply = plc.ask(struct.pack(">BHHHHBHH", 23, 100, 1, 0, 2, 4, ENABLE | TRIGGER, 99))
    assert reply == struct.pack(">BBH", 23, 2, TRIGGER_ACK | BUSY)


@given(st.sampled_from([1, 2, 3, 4, 5, 6, 15, 16, 22, 23, 43, 0, 131]), st.lists(st.sampled_from([0, 0, 1, 2, 255])))
def test_any_frame_is_answered(cell, function, data):
    with Plc(cell.modbus, 255) as plc:
        assert plc.ask(bytes([function, *data[:252]]))[0] & 0x7F == function & 0x7F


OUTCOME = {"model": "default", "version": 65537, "elapsed_ms": 1}


@pytest.mark.parametrize(("order", "words"), [("high-first", [0x3F40, 0]), ("low-first", [0, 0x3F40])])
def test_an_uncertain_answer_has_no_label_and_its_score_is_in_the_word_order(order, words):
    answer = Answer(**OUTCOME, status="uncertain", label=None, score=0.75, candidates=[{"label": "mug", "score": 0.75}])
    results = results_of(Numbered(answer, {"mug": 4}), 1, order)
    assert (results.passed, results.registers[:6]) == (False, [2, 0, 0, *words, 1])


def test_a_bad_part_fails_with_its_defects():
    defects = [{"box": (40, 62, 18, 22), "anomaly": 0.75}]
    bad = Inspection(**OUTCOME, status="fail", label="mug", anomaly=0.75, defects=defects)
    results = results_of(Numbered(bad, {"mug": 4}), 9, "high-first")
    assert (results.passed, results.registers[:3], results.registers[15:19]) == (False, [3, 4, 1], [9, 3, 4, 0b11111])
    assert floats(results.registers[19:29]) == [0.75, 40, 62, 18, 22]


def test_objects_past_the_last_block_are_counted_and_flagged_and_untaught_ones_do_not_pass():
    thing = DetectedObject(label=None, score=0.5, box=(0, 0, 9, 9), center=(4, 4), angle=None)
    results = results_of(Numbered(Detections(**OUTCOME, objects=[thing] * 101), {}), 1, "high-first")
    assert (results.passed, results.more, results.registers[2], len(results.registers)) == (False, True, 101, 2015)
