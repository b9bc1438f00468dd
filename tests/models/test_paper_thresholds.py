import numpy as np
import pytest

from robosight.models.training.paper_thresholds import retuned


def test_a_threshold_lies_between_the_groups_and_nearer_the_tighter_one():
    own, others = [0.89, 0.91], [0.06, 0.14, np.nan]
    (threshold,) = retuned(np.array([own + others]).T, np.array([0, 0, -1, -1, -1]))
    assert (0.9 - threshold) / (threshold - 0.1) == pytest.approx(np.sqrt(0.01 / 0.04), rel=1e-3)


def test_each_label_has_its_own_threshold_or_none_where_nothing_was_held_out():
    held_out = np.array([[0.8, 0.2, 0.0], [0.0, 0.4, 0.0], [np.nan, np.nan, np.nan]])
    np.testing.assert_allclose(retuned(held_out, np.arange(3)), [0.4, 0.3, np.nan])
