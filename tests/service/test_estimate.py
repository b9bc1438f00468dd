"""The figures that thresholds are tuned by."""

import numpy as np
import pytest

from robosight import load
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.reports.estimate import Estimate, Rate
from robosight.schemas.reports.report import Confusion, HeldOutScores, thinned

CENTRES = {"a": (0, 0, 3), "b": (1.2, 0, 3), "c": (0, 4, 3), None: (2, 2.5, 3)}


@pytest.fixture(scope="module")
def site(service):
    """A model of overlapping clouds, with more calibration vectors than a report's sample of scores holds."""
    random, client = np.random.default_rng(0), service.client()
    tried = {label: random.normal(centre, 0.5, (250, 3)).astype("f4").tolist() for label, centre in CENTRES.items()}
    for label, centre in CENTRES.items():
        if label:
            client.teach_vectors(label, random.normal(centre, 0.5, (30, 3)))
        query = {"model": client.model, "calibration": True} | ({"label": label} if label else {})
        service.http.post("/v1/vectors", params=query, json={"vectors": tried[label]}).raise_for_status()
    assert len(client.train(per_label_thresholds=True).report.scores.right) == 500
    return client, tried


@pytest.mark.parametrize(
    "thresholds", [{}, {"accept": 0.3}, {"accept": 0.4, "reject": 0.1, "labels": {"b": {"accept": 0.7, "reject": 0.6}}}]
)
def test_the_estimate_counts_what_the_model_then_answers(site, thresholds, tmp_path):
    client, tried = site
    estimate = client.manage.estimate_thresholds(**thresholds)
    client.manage.set_thresholds(**thresholds)
    model = load(client.transfer.export_to(tmp_path / "model.robosight"))
    answers = [(truth, model.classify_vector(vector)) for truth in tried for vector in tried[truth]]
    taught = [(truth, answer) for truth, answer in answers if truth]
    assert estimate.misses == Rate(count=sum(answer.label != truth for truth, answer in taught), of=750)
    assert estimate.wrong_names.count == sum(answer.label not in (None, truth) for truth, answer in taught)
    assert estimate.uncertain.count == sum(answer.status == "uncertain" for _, answer in taught)
    assert estimate.false_accepts == Rate(count=sum(bool(one.label) for truth, one in answers if not truth), of=250)
    for one in estimate.labels:
        assert one.misnamed == sum(answer.label == one.label != truth for truth, answer in answers)
    assert sum(map(sum, estimate.histogram.values())) == 1000


def test_it_names_the_calibrated_thresholds_that_would_give_way(site):
    client, _ = site
    first, *others = sorted(client.manage.thresholds().calibrated.labels)
    assert others
    assert client.manage.estimate_thresholds(reject=0.1).overridden == []
    assert client.manage.estimate_thresholds(accept=0.6, labels={first: {"accept": 0.5}}).overridden == others


def test_a_released_version_has_its_thinned_scores_weighted(trained):
    old = {
        "trials": None,
        "scores": HeldOutScores(right=thinned([0.9] * 1900), wrong=[0.9] * 100),
        "confusion": [Confusion(label="a", taken_for="a", count=1900), Confusion(label="a", taken_for="b", count=100)],
    }
    estimate = Estimate.of(1, trained.manage.version(1).report.model_copy(update=old), Thresholds())
    assert (estimate.exact, estimate.wrong_names) == (False, Rate(count=100, of=2000))
