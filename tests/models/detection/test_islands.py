"""Only what lies on a plain table is read, and nothing that lies there may be passed over."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from robosight.camera.picture import ArrayPicture
from robosight.models.detection.outlines.matting import by_colour
from robosight.models.detection.proposals.islands import islands
from robosight.models.maths.boxes import as_array, covered, intersections, merged
from robosight.schemas.base import Rectangle
from tests.models.detection.parts import belt, corners

FRAME = Rectangle(0, 0, 480, 360)
PARTS = [("bolt", 100, 90, 200), ("bar", 360, 100, 75), ("bracket", 330, 270, 20)]
BOXES = as_array(np.r_[corners(*part).min(axis=0), np.ptp(corners(*part), axis=0)] for part in PARTS)


def test_each_part_is_an_island_and_a_bare_belt_has_none():
    found = islands(belt(PARTS), FRAME, 0.05)
    assert (covered(BOXES, found).max(axis=1) > 0.98).all()
    assert (covered(found, BOXES).max(axis=1) > 0.75).tolist() == [True] * 3
    assert not len(islands(belt([]), FRAME, 0.05))


def test_known_objects_leave_no_island():
    picture = belt(PARTS)
    (left,) = islands(picture, FRAME, 0.05, [by_colour(picture, box) for box in BOXES[:2]])
    assert covered(BOXES[2:], left[None]) > 0.98


def test_a_faint_part_counts_under_uneven_light_and_a_speck_does_not():
    pixels = belt([]).rgb() + np.linspace(0, 120, 480).astype(np.uint8)[:, None]
    pixels[100:140, 200:260] += 14
    pixels[300:303, 50:53] = 255
    (found,) = islands(ArrayPicture(pixels), FRAME, 0.05)
    assert covered(as_array([(200, 100, 60, 40)]), found[None]) > 0.98


def test_a_patterned_table_is_searched_whole():
    cloth = np.random.default_rng(0).integers(60, 160, (90, 120, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
    assert islands(ArrayPicture(cloth), FRAME, 0.05).tolist() == [list(FRAME)]


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.floats(-50, 200)] * 2, *[st.floats(1, 60)] * 2), max_size=12), st.floats(1, 20))
def test_merged_boxes_hold_every_box_and_lie_apart(boxes, cell):
    boxes = as_array(boxes)
    joined = merged(boxes, cell)
    assert (covered(boxes, joined).max(axis=1, initial=0) > 0.999).all()
    assert not np.triu(intersections(joined, joined) > 1e-6, 1).any()
