"""Picks against ray-traced blocks, with outlines that are known to be right unless a test spoils them."""

from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput
from robosight.models.picking.grips import Grip
from robosight.models.picking.planner import Planner
from robosight.schemas.answering.picking import PickOptions
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.parts import PartSettings
from tests.models.picking.blocks import Block, axes, camera, detected, traced, turn_error

BAR = Block("bar", 0.02, -0.01, 30)
TILE = Block("tile", 0, 0, 0, (0.06, 0.06, 0.02))
OBLIQUE = camera(25)


def planned(
    blocks,
    view=OBLIQUE,
    spoil=lambda depth, shown: depth,
    objects=None,
    told=None,
    parts=(),
    grips=(),
    classify=None,
    **options,
):
    rgb, depth, shown = traced(blocks, view, noise=0.001)
    found = [detected(block.label, shown == n) for n, block in enumerate(blocks)]
    planner = Planner(ArrayPicture(rgb), told or view, PickOptions(**options), dict(parts), dict(grips), classify)
    return SimpleNamespace(**planner.plan(objects(found, shown) if objects else found, spoil(depth, shown)))


def no_depth(depth, shown):
    return None


@settings(max_examples=8)
@given(st.floats(0, 45), st.floats(-0.08, 0.08), st.floats(0, 180), st.floats(0.015, 0.05), st.booleans())
def test_fingers_close_across_the_middle_of_the_top(tilt, x, degrees, height, with_depth):
    bar = Block("bar", x, 0.01, degrees, (0.09, 0.03, height))
    sources = {} if with_depth else {"spoil": no_depth, "parts": {"bar": PartSettings(height=height)}}
    (pick,) = planned([bar], camera(tilt), **sources).picks
    assert np.linalg.norm(pick.position - bar.top) < 0.002
    assert turn_error(pick, degrees) < 2
    assert axes(pick)[2] == pytest.approx([0, 0, -1], abs=1e-3)
    assert 0.032 < pick.opening < (0.039 if with_depth else 0.039 + 1.5 * height)


def test_a_square_is_taken_by_its_sides_and_the_free_pair_of_them():
    (pick,) = planned([TILE._replace(degrees=20)]).picks
    assert min(turn_error(pick, 20), turn_error(pick, 110)) < 2
    for wall, degrees in (
        (Block(None, 0, -0.045, 0, (0.06, 0.02, 0.02)), 90),
        (Block(None, 0.045, 0, 90, (0.06, 0.02, 0.02)), 0),
    ):
        assert turn_error(planned([TILE, wall], camera()).picks[0], degrees) < 2


def test_with_only_a_lens_the_table_is_found_and_picks_are_in_the_cameras_frame():
    answer = planned([BAR], told=replace(OBLIQUE, frame_id="camera", pose=np.eye(4), table=None))
    (pick,) = answer.picks
    assert answer.frame_id == "camera"
    assert np.linalg.norm((OBLIQUE.pose @ [*pick.position, 1])[:3] - BAR.top) < 0.002
    assert OBLIQUE.pose[:3, :3] @ axes(pick)[2] == pytest.approx([0, 0, -1], abs=0.01)


@pytest.mark.parametrize(
    "sources", [{}, {"spoil": no_depth, "part_height": 0.02, "body": 0.02}], ids=["depth", "height"]
)
@pytest.mark.parametrize(("gap", "left_out"), [(0.008, {"crowded": 1}), (0.022, {})])
def test_a_finger_needs_room_beside_an_untaught_thing(sources, gap, left_out):
    blocks = [Block("bar", 0, 0), Block(None, 0, 0.03 + gap)]
    assert planned(blocks, camera(), **sources).left_out == left_out
    assert len(planned(blocks, camera(), gripper="suction", **sources).picks) == 1


def test_depth_shows_an_obstacle_that_was_not_detected_and_an_outline_one_that_has_no_depth():
    blocks = [Block("bar", 0, 0), Block(None, 0, 0.038)]
    assert planned(blocks, camera(), objects=lambda found, _: found[:1]).left_out == {"crowded": 1}
    assert planned(blocks, camera(), spoil=lambda depth, shown: depth * (shown != 1)).left_out == {"crowded": 1}


def test_without_depth_no_finger_comes_down_outside_the_searched_box():
    blocks, box = [Block("bar", 0, 0), Block(None, 0, 0.038)], Rectangle(100, 156, 280, 150)
    sources = {"objects": lambda found, _: found[:1], "box": box, "part_height": 0.02}
    assert planned(blocks, camera(), spoil=no_depth, **sources).left_out == {"cut_off": 1}
    assert planned(blocks, camera(), spoil=no_depth, gripper="suction", **sources).picks
    assert planned(blocks[:1], camera(), **sources).picks


def test_a_wide_gripper_keeps_clear_of_a_distant_post():
    blocks = [TILE._replace(x=-0.1, size=(0.03, 0.03, 0.02)), Block(None, 0.06, 0, 0, (0.02, 0.02, 0.12))]
    assert planned(blocks, camera(), gripper="suction", body=0.4).left_out == {"crowded": 1}
    assert planned(blocks, camera(), gripper="suction", body=0.25).picks


@pytest.mark.parametrize("factor", [0.1, 4, 10])
def test_depth_in_other_units_is_refused_where_the_table_is_known(factor):
    with pytest.raises(BadInput, match="millimetres"):
        planned([BAR], spoil=lambda depth, _: (depth * factor).astype(np.uint16))


def test_a_tall_neighbour_is_in_the_way_of_the_grippers_body():
    blocks = [Block("bar", 0, 0), Block(None, 0, 0.045, 0, (0.02, 0.02, 0.12))]
    assert planned(blocks, camera(), gripper="suction", body=0.16).left_out == {"crowded": 1}
    assert planned(blocks, camera(), gripper="suction", body=0.16, stickout=0.15).picks
    assert planned(blocks, camera(), gripper="suction", body=0.04, body_width=0.16).picks


@pytest.mark.parametrize("gripper", ["fingers", "suction"])
def test_the_part_on_top_is_picked_and_the_one_below_is_covered(gripper):
    upper = Block("bar", 0.03, 0, 80, (0.1, 0.025, 0.025), base=0.02)
    answer = planned([Block("tile", 0, 0, 0, (0.1, 0.06, 0.02)), upper], camera(5), gripper=gripper)
    assert [(one.label, one.reason) for one in answer.skipped] == [("tile", "covered")]
    assert np.linalg.norm(answer.picks[0].position - upper.top) < 0.002


def test_a_small_part_wholly_on_a_large_one_covers_it():
    answer = planned(
        [Block("tile", 0, 0, 0, (0.12, 0.1, 0.02)), Block("bar", 0, 0, 40, (0.04, 0.02, 0.025), 0.02)], camera()
    )
    assert ([one.label for one in answer.picks], answer.left_out) == (["bar"], {"covered": 1})


@pytest.mark.parametrize(("alone", "count"), [(0.9, 2), (0.3, 1)])
def test_depth_parts_one_outline_only_if_the_pieces_are_recognised_better(alone, count):
    blocks, scores = [Block("bar", -0.045, 0), Block("bar", 0.045, 0, 0, (0.09, 0.03, 0.03))], iter([0.6, alone, alone])

    def classify(picture):
        score = next(scores)
        return SimpleNamespace(label="bar", score=score, candidates=[SimpleNamespace(label="bar", score=score)])

    answer = planned(blocks, camera(), objects=lambda _, shown: [detected("bar", shown >= 0)], classify=classify)
    assert len(answer.picks) + len(answer.skipped) == count
    assert answer.picks[0].position == pytest.approx((0.045 if count == 2 else 0, 0, 0.03), abs=0.003)


@pytest.mark.parametrize("follows", ["angle", "nothing"])
def test_parts_that_depth_has_parted_keep_their_taught_grip(follows):
    blocks, scores = [Block("bar", -0.045, 0), Block("bar", 0.045, 0, 0, (0.09, 0.03, 0.03))], iter([0.6, 0.9, 0.9])
    answer = planned(
        blocks,
        camera(),
        objects=lambda _, shown: [detected("bar", shown >= 0)],
        classify=lambda _: SimpleNamespace(label="bar", score=next(scores), candidates=[]),
        grips={"bar": Grip(offset=(0.3, 0), direction=90, follows=follows)},
    )
    x, y, z = answer.picks[0].position
    assert (abs(x - 0.045), y, z) == pytest.approx((0.027, 0, 0.03), abs=0.003)


def test_depth_corrects_an_outline_that_took_in_a_shadow_or_missed_an_end():
    def spoilt(_, shown):
        mask = (shown == 0) | np.roll(shown == 0, 14, axis=0)
        mask[:, np.argwhere(mask)[:, 1].max() - 12 :] = False
        return [detected("bar", mask)]

    (pick,) = planned([BAR], objects=spoilt).picks
    assert np.linalg.norm(pick.position - BAR.top) < 0.002


@pytest.mark.parametrize("gripper", ["fingers", "suction"])
def test_a_hole_never_becomes_a_position(gripper):
    assert planned([TILE], spoil=lambda depth, shown: depth * (shown != 0), gripper=gripper).left_out == {"no_depth": 1}
    assert planned([TILE], spoil=lambda depth, _: depth * 0, gripper=gripper).left_out == {"no_depth": 1}

    def holed(depth, shown):
        depth[170:190, 230:250] = 0
        return depth

    (pick,) = planned([TILE], camera(), spoil=holed, gripper=gripper).picks
    assert pick.position[2] == pytest.approx(0.02, abs=0.001)
    assert (np.hypot(*pick.position[:2]) > 0.012) == (gripper == "suction")


@pytest.mark.parametrize(
    ("block", "options", "reason"),
    [
        (BAR._replace(x=0.22), {}, "cut_off"),
        (BAR, {"box": Rectangle(250, 0, 230, 360)}, "cut_off"),
        (BAR, {"area": "-0.2,0,0.2,0.2"}, "outside_area"),
        (BAR, {"stroke": 0.03}, "too_wide"),
        (BAR, {"gripper": "suction", "cup": 0.04}, "no_flat_spot"),
        (BAR, {"spoil": no_depth}, "no_height"),
        (BAR, {"spoil": lambda depth, shown: np.where(shown == 0, depth + 100, depth)}, "below_table"),
        (BAR, {"grips": {"bar": Grip(offset=(0.3, 0), direction=90, follows="heading")}}, "no_heading"),
    ],
)
def test_a_part_with_no_safe_pick_is_counted_with_its_reason(block, options, reason):
    answer = planned([block], **options)
    assert (answer.picks, answer.left_out) == ([], {reason: 1})


def test_the_highest_part_comes_first_and_a_label_can_be_asked_for():
    blocks = [Block("bar", -0.1, 0), Block("tile", 0.08, 0, 0, (0.05, 0.05, 0.05))]
    assert [one.label for one in planned(blocks).picks] == ["tile", "bar"]
    assert [one.label for one in planned(blocks, label="bar").picks] == ["bar"]


@pytest.mark.parametrize("heading", [10, 130, 250])
def test_a_taught_grip_turns_with_its_part(heading):
    bar, along = Block("bar", 0, 0, heading), np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading)), 0])
    (pick,) = planned(
        [bar],
        camera(),
        objects=lambda found, _: [found[0].model_copy(update={"heading": heading, "length": 0.09 * 520 / 0.48})],
        grips={"bar": Grip(offset=(0.3, 0), direction=90, follows="heading")},
    ).picks
    assert np.linalg.norm(pick.position - bar.top - 0.027 * along) < 0.002
    assert axes(pick)[0] == pytest.approx(-along, abs=0.02)


def test_without_depth_an_untaught_thing_is_tall_unless_the_request_says_how_tall_it_may_be():
    blocks = [Block("bar", 0, 0), Block(None, 0, 0.06, size=(0.03, 0.03, 0.03))]
    sources = {"view": camera(), "spoil": no_depth, "part_height": 0.02, "body": 0.16}
    assert planned(blocks, **sources).left_out == {"crowded": 1}
    assert len(planned(blocks, unknown_height=0.04, **sources).picks) == 1
    assert planned(blocks, unknown_height=0.06, **sources).left_out == {"crowded": 1}


@pytest.mark.parametrize("with_depth", [True, False])
@pytest.mark.parametrize("tilt", [0, 40])
def test_unknown_things_are_sought_wherever_the_gripper_reaches_and_round_wanted_parts_only(tilt, with_depth):
    view, options = camera(tilt), PickOptions(body=0.3, label="bar")
    rgb, depth, shown = traced([BAR], view)
    surroundings = partial(
        Planner(ArrayPicture(rgb), view, options, {}, {}, None).surroundings, depth if with_depth else None
    )
    box = np.array(detected("bar", shown == 0).box, float)
    turns = np.linspace(0, 2 * np.pi, 24)
    rim = BAR.top * (1, 1, 0) + (0.15 + 0.045) * np.c_[np.cos(turns), np.sin(turns), 0 * turns]
    pixels, near = view.project((rim - view.pose[:3, 3]) @ view.pose[:3, :3]), surroundings("bar", box)
    assert ((pixels > near[:2]) & (pixels < near[:2] + near[2:])).all()
    assert surroundings("tile", box) is None


@pytest.mark.parametrize(("hole", "cup", "picks"), [(0.01, 0.01, 1), (0.02, 0.01, 1), (0.02, 0.02, 0)])
def test_without_depth_a_cup_keeps_off_a_hole(hole, cup, picks):
    view, options = camera(), PickOptions(gripper="suction", part_height=0.02, cup=cup)
    rgb, _, shown = traced([TILE], view)
    cv2.circle(rgb, (240, 180), round(hole * 520 / 0.48), (75, 80, 78), -1)
    answer = Planner(ArrayPicture(rgb), view, options, {}, {}, None).plan([detected("tile", shown == 0)], None)
    assert [np.hypot(*pick.position[:2]) > hole + cup / 2 for pick in answer["picks"]] == [True] * picks
    assert answer["left_out"] == ({} if picks else {"no_flat_spot": 1})
