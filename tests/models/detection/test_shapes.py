"""Templates on edges, and the judge of aligned views, against drawn parts."""

import cv2
import numpy as np
import pytest

from robosight.camera.picture import ArrayPicture
from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.shapes.aligned import AlignedJudge, aligned_view, usual_axes
from robosight.models.detection.shapes.piles import PileSearch
from robosight.models.detection.shapes.silhouettes import Silhouettes
from robosight.models.detection.shapes.templates import Templates, likeness, masks, template_of
from robosight.models.features.specs import DETECTOR_SPECS
from robosight.models.maths.boxes import iou
from robosight.schemas.base import Rectangle
from tests.models.datasets import CONTEXT
from tests.models.detection.parts import belt, corners

NAMES = ("bolt", "bracket")
SIZE = (256, 256)
POINTS = np.array([template_of(corners(name, 0, 0, 0)) for name in NAMES])
SEARCH = PileSearch(Silhouettes(Templates(POINTS), np.arange(2)), np.full(2, 0.9), np.array([(0, 1.0)] * 2))


def matches(parts, share=0.5):
    shares = np.full((2, 14, 14), share, np.float32)
    return list(SEARCH.find(belt(parts, SIZE), Rectangle(0, 0, *SIZE), SIZE, shares))


@pytest.mark.parametrize("seed", range(4))
def test_each_part_of_a_pile_is_found_whole(seed):
    random = np.random.default_rng(seed)
    turn = random.uniform(0, 360)
    parts = [(NAMES[seed % 2], 128, 128, turn), ("bolt", *random.uniform(110, 146, 2), turn + 55)]
    found = matches(parts)
    assert len(found) == len(parts)
    for part in parts:
        points = corners(*part)
        fit = iou(np.r_[points.min(axis=0), np.ptp(points, axis=0)][None], np.array([m.outline.box for m in found]))
        assert fit.max() > 0.8
        assert NAMES[found[fit.argmax()].levels.argmax()] == part[0]


def test_nothing_is_matched_on_a_bare_belt_or_where_nothing_looks_taught():
    assert matches([]) == []
    assert matches([("bolt", 128, 128, 20)], share=0) == []


def test_a_template_is_the_same_at_any_turn_and_size_and_on_either_face():
    other = np.array([template_of(3 * corners(name, 50, 9, 77) * (1, -1)) for name in NAMES])
    alike = likeness(masks(POINTS), masks(other))
    assert alike[0, 0] > 0.9
    assert max(alike[0, 1], alike[1, 0]) < 0.5


def test_the_aligned_judge_tells_where_a_mark_lies_at_any_turn():
    grids = GridExtractor(DETECTOR_SPECS["detector/1"], CONTEXT.networks)

    def marked(label, degrees):
        pixels, points = belt([("bar", 80, 80, degrees)], (160, 160)).rgb(), corners("bar", 80, 80, degrees)
        spot = 80 + (points[1] - points[0]) * (0.1, 0.35)[label]
        return ArrayPicture(cv2.circle(pixels, np.rint(spot).astype(int).tolist(), 7, (255,) * 3, -1)), points

    views = [aligned_view(*marked(label, 0))[::way, ::way] for label in (0, 1) for way in (1, -1)]
    x = np.array([(grids.cells(view) @ usual_axes()).ravel() for view in views])
    judge = AlignedJudge.fit(grids, x, np.array([0, 0, 1, 1]), 3)
    assert judge.known.tolist() == [True, True, False]
    for degrees in (35, 100, 250):
        assert [judge.outputs(*marked(label, degrees)).argmax() for label in (0, 1)] == [0, 1]
