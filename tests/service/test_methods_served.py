"""The papers' methods as a robot meets them."""

import numpy as np
import pytest

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up
from robosight.errors import BadInput
from tests.running import photo


def test_the_sdfn_reports_how_far_the_object_has_moved_in_source_pixels(service):
    client = service.taught(method="sdfn")
    still = client.classify(photo("can", 0))
    moved = client.classify(encode(np.roll(close_up("can", 0), (-15, 40), (0, 1))))
    assert (still.label, moved.label) == ("can", "can")
    assert np.subtract(moved.offset, still.offset) == pytest.approx([40, -15], abs=3)
    assert moved.psr > 3


def test_vertices_are_recognised_backwards_moved_and_with_one_missing_at_an_unknown_place(service):
    client, random = service.client(), np.random.default_rng(0)
    shapes = {name: random.standard_normal((6, 2)) for name in ("hook", "zigzag", "loop")}
    for name, shape in shapes.items():
        client.teach_vectors(name, shape.ravel() + 0.1 * random.standard_normal((6, 12)))
    client.train(point_size=2, both_orders=True, missing="exhaustive")
    seen = np.delete(shapes["zigzag"], 2, axis=0)[::-1] + 50
    assert client.classify_vector([*seen.ravel(), None, None]).label == "zigzag"


def test_a_metric_is_refused_without_negatives_and_the_reason_reaches_the_user(service):
    with pytest.raises(BadInput, match="best metric is zero"):
        service.taught(objects=["mug"], method="hyperbf", features="luminance")
