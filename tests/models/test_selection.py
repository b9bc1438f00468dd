import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from robosight.models.maths.sampling import medoids
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.selection import sample, validation_loss


def test_the_shortfall_is_the_error_plus_the_area_over_the_curve():
    y = np.arange(300) % 3
    outputs = np.random.default_rng(0).standard_normal((300, 3))
    own = y[:, None] == range(3)
    right, wrong = outputs[own], outputs[~own].reshape(300, 2).max(axis=1)
    area = roc_auc_score(np.arange(600) < 300, np.r_[right, wrong])
    assert validation_loss(outputs, y) == pytest.approx(np.mean(outputs.argmax(axis=1) != y) + 1 - area, abs=0.01)


def test_a_few_examples_survive_thinning_among_thousands_of_distractors():
    y = np.repeat([0, 1, -1], [3, 4, 5000])
    thinned = sample(TrainingSet.of(np.zeros((len(y), 2)), y))
    assert np.bincount(thinned.y + 1).tolist() == [293, 3, 4]


def test_medoids_come_one_from_each_cluster():
    points = np.array([0, 1, 2, 50, 51, 52, 100, 101, 102.0])
    assert sorted(medoids(np.subtract.outer(points, points) ** 2, 3) // 3) == [0, 1, 2]
