import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robosight.models.inspection import cut
from robosight.models.inspection.gauge import Gauge
from robosight.models.inspection.memory import Memory, farthest_first

NONE = np.zeros(0)


@given(st.integers(0, 1000), st.integers(1, 5), st.integers(1, 5))
def test_distances_are_those_of_a_plain_search(seed, columns, rows):
    random = np.random.default_rng(seed)
    good = random.normal(size=(rows * columns, 3, 4)).astype(np.float16)
    patches = random.normal(size=(rows * columns, 4)).astype(np.float32)
    hidden = np.tile([False, True, False], (rows * columns, 1))
    squares = ((patches[:, None, None] - good[:, [0, 2]]) ** 2).sum(axis=3).min(axis=2)
    places = np.argwhere(np.ones((rows, columns)))
    near = np.where(np.abs(places[:, None] - places).max(axis=2) <= 1, squares, np.inf)
    expected = np.maximum([squares.min(axis=1), np.maximum(near.min(axis=0), near.min(axis=1))], 1e-3)
    assert Memory((columns, rows), 3, good, good[0, :0]).distances(patches, hidden) == pytest.approx(expected, abs=1e-3)


def test_a_rare_look_keeps_its_slot_among_thousands():
    patches = np.random.default_rng(0).normal(size=(5000, 2, 8)).astype(np.float32)
    patches[1234, 1] += 10
    kept = farthest_first(patches, 4)
    assert kept.shape == (2, 4)
    assert 1234 in kept[1]


@pytest.mark.parametrize("count", [5, 20, 200])
def test_the_cut_refuses_about_the_share_that_was_asked_for(count):
    random, refused = np.random.default_rng(0), []
    for _ in range(150):
        logs = random.normal(0, 0.12, (count + 200, 1))
        level, spread = cut.level_and_spread(logs[:count])
        scores = ((logs - level) / spread)[:, 0]
        refused.append((scores[count:, None] > cut.cuts(scores[:count], NONE, count)).mean(axis=0))
    assert np.mean(refused, axis=0)[np.searchsorted(cut.RATES, [0.05, 0.2])] == pytest.approx([0.05, 0.2], rel=0.4)


def test_very_varied_parts_are_refused_no_more_than_was_asked_for():
    logs = np.random.default_rng(0).normal(0, 0.35, (5300, 1))
    level, spread = cut.level_and_spread(logs[:300])
    scores = ((logs - level) / spread)[:, 0]
    assert (scores[300:] > cut.cuts(scores[:300], NONE, 300)[np.searchsorted(cut.RATES, 0.01)]).mean() < 0.025


@given(st.integers(0, 1000), st.integers(3, 50))
def test_the_gauge_passes_every_size_that_it_was_taught(seed, count):
    logs = 0.02 * np.random.default_rng(seed).standard_cauchy((count, 3))
    gauge = Gauge.fit(logs)
    assert not any(gauge.fault(one, 0.5) for one in logs)


@pytest.mark.parametrize("count", [3, 5, 20])
def test_the_gauge_refuses_few_good_parts_however_much_they_vary(count):
    draws = np.random.default_rng(0).normal(0, 0.07, (100, count + 10, 3))
    gauges = [Gauge.fit(logs[:count]) for logs in draws]
    refused = [gauge.fault(one, 0.05) for gauge, logs in zip(gauges, draws, strict=True) for one in logs[count:]]
    assert sum(map(bool, refused)) < 0.025 * len(refused)


def test_a_bad_part_lowers_the_cut_but_not_into_the_good_ones():
    good, row = np.array([-1, -0.5, 0, 0.5, 1]), np.searchsorted(cut.RATES, 0.05)
    assert cut.cuts(good, NONE, 5)[row] > 1.6 > cut.cuts(good, np.array([1.6]), 5)[row] > 1
    assert cut.cuts(good, np.array([0.2]), 5)[row] > 1


@given(st.floats(-200, 200))
def test_the_anomaly_keeps_order_at_both_ends(excess):
    assert 0 < cut.anomaly(excess) < cut.anomaly(excess + 0.01) < 1
    assert cut.anomaly(0) == 0.5


def test_two_shots_of_one_part_have_no_say_in_the_scale():
    logs = np.array([[2.0], [2.1], [1.9], [2.05], [0.4], [0.45], [3.5]])
    assert cut.representative(logs).tolist() == [True] * 4 + [False] * 2 + [True]
