import json
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from safetensors.numpy import load, save

from robosight.camera.picture import ArrayPicture
from robosight.camera.rendered import scene
from robosight.errors import BadInput, Conflict
from robosight.models.dataset import Dataset, Scene
from robosight.models.train import train
from robosight.models.training import feature_matrix
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.training import TrainSettings
from tests.models.datasets import (
    CONTEXT,
    NETWORKS,
    TAUGHT,
    clusters,
    example,
    loaded,
    named,
    picture,
    pixels,
    saved,
    shots,
    taught,
    usual,
    vector_examples,
)


def test_order_and_threads_change_nothing():
    again, _ = taught(shots(TAUGHT, range(5))[::-1], context=replace(CONTEXT, threads=2))
    assert saved(again) == saved(usual()[0])


def test_training_again_reads_only_new_pictures():
    usual()
    restored = []

    def watched(one):
        return replace(one, load=lambda: restored.append(one.name) or one.load())

    kept = shots(TAUGHT[1:], range(5), label=lambda name: name.upper())
    taught([*map(watched, [*shots(["die"], [77, 78]), *kept])])
    assert set(restored) == {"die77.jpg", "die78.jpg"}


def test_a_very_large_lesson_gets_fewer_variants(monkeypatch):
    monkeypatch.setattr(feature_matrix, "_MOST_ROWS", 55)
    source = feature_matrix.FeatureSource(usual()[0].features, CONTEXT)
    data = feature_matrix.feature_matrix(Dataset(shots(TAUGHT, range(5))), source).data
    assert data.original.tolist() == [True, False] * 25
    assert np.array_equal(data.group[::2], data.group[1::2])


def test_the_nearest_examples_begin_with_the_picture_itself():
    classifier = usual()[0]
    nearest = classifier.nearest(classifier.preprocess(picture("gear", 3)), 6)
    assert (nearest[0].id, nearest[0].name) == (18, "gear3.jpg")
    assert nearest[0].distance < 0.01 < nearest[1].distance
    assert [one.label == "gear" for one in nearest] == [True] * 5 + [False]


def test_boxed_objects_in_scenes_are_examples():
    drawn = [scene(["mug", "can"], seed, (400, 300)) for seed in range(5)]
    scenes = [
        Scene(n, f"{n}", f"scene{n}", lambda a=rgb: ArrayPicture(a), boxes) for n, (rgb, boxes) in enumerate(drawn)
    ]
    model, report = train(Dataset([], scenes[1:]), TrainSettings(detect=False), CONTEXT)
    classifier = model.classifier
    new = ArrayPicture(drawn[0][0])
    assert [classifier.labels[classifier.predict(new, one.box).ranking[0]] for one in drawn[0][1]] == ["mug", "can"]
    assert report.examples == 8
    assert classifier.nearest(classifier.preprocess(new, drawn[0][1][0].box), 1)[0].scene


@pytest.mark.parametrize(("crop", "box"), [(100, (30, 10, 100, 100)), ([8, 4, 140, 110], (8, 4, 140, 110))])
def test_a_crop_is_all_that_counts(crop, box):
    classifier, _ = taught(shots(["mug", "can"], range(3)), features="luminance", crop=crop)
    x, y, width, height = box
    framed = np.zeros_like(pixels("mug", 9))
    framed[y : y + height, x : x + width] = pixels("mug", 9)[y : y + height, x : x + width]
    prediction = classifier.predict(ArrayPicture(framed))
    assert prediction.crop == box
    assert np.array_equal(prediction.scores, classifier.predict(picture("mug", 9)).scores)
    assert classifier.predict(picture("mug", 9), Rectangle(0, 0, 50, 60)).crop == (0, 0, 50, 60)
    assert classifier.view(picture("mug", 9)).shape == (64, 64)


@pytest.mark.parametrize("mark", [1, 255])
def test_hidden_pixels_have_no_say_whatever_marks_them(mark):
    classifier, _ = taught(shots(["mug", "can"], range(3)), features="luminance")
    mask, gripped = np.zeros((120, 160), np.uint8), pixels("mug", 0).copy()
    mask[:, 100:], gripped[:, 100:] = mark, 0
    clear, covered = (
        classifier.predict(ArrayPicture(a), None, ArrayPicture(mask)) for a in (pixels("mug", 0), gripped)
    )
    assert covered.scores == pytest.approx(clear.scores)
    assert covered.scores[1] > 0.5 > classifier.predict(ArrayPicture(gripped)).scores[1]
    with pytest.raises(BadInput, match="same size"):
        classifier.predict(picture("mug", 0), None, ArrayPicture(mask[1:]))
    with pytest.raises(BadInput, match="whole crop"):
        classifier.predict(picture("mug", 0), None, ArrayPicture(mask | mark))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_vectors_work_at_any_scale_and_with_nulls(unit):
    classifier, _ = taught(vector_examples(clusters(1, 4, 8) * unit))
    query = (clusters(2, 4, 1)[1, 0] * unit).astype(np.float32)
    assert classifier.settings.features == "vector"
    assert named(classifier, query) == "001"
    query[::4] = np.nan
    assert classifier.predict(query).ranking[0] == 1
    assert named(classifier, np.full(12, 1e15, np.float32) / 2) is None


def test_a_sample_or_lesson_of_the_wrong_kind_is_refused_by_name():
    vectors = vector_examples(clusters(1, 2, 3))
    classifier, _ = taught(vectors)
    for wrong, message in (
        (lambda: classifier.predict(np.ones(11, np.float32)), "12 values, and this has 11"),
        (lambda: classifier.predict(np.full(12, np.nan, np.float32)), "no value"),
        (lambda: classifier.predict(picture("mug", 0)), "takes feature vectors"),
        (lambda: usual()[0].predict(np.ones(12, np.float32)), "takes pictures"),
        (lambda: usual()[0].predict(picture("mug", 0), None, picture("mug", 0)), "luminance"),
        (lambda: taught([*vectors, example(np.ones(5), "z", "short")]), "short has 5"),
        (lambda: taught(vectors, any_rotation=True), "for pictures"),
        (lambda: taught(shots(["mug"], [0]), preset="paper"), r"mug0\.jpg.*160x120"),
    ):
        with pytest.raises(BadInput, match=message):
            wrong()
    with pytest.raises(Conflict, match="nothing to learn"):
        taught(shots(["mug"], [0], label=lambda name: None), features="luminance")


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"method": "sdfn", "features": "embedding"}, "correlates pixels"),
        ({"preset": "paper", "features": "embedding"}, "luminance pipeline"),
        ({"preset": "paper", "crop": 64}, "its own crop"),
        ({"features": "luminance", "input_size": 160}, "built-in embeddings"),
        ({"method": "nearest", "ridge": 0.1}, "no ridge"),
        ({"groups": {"a": ["x", "y"], "b": ["y"]}}, "only one"),
    ],
)
def test_settings_that_cannot_work_together_give_the_reason(given, reason):
    with pytest.raises(ValidationError, match=reason):
        TrainSettings(**given)


@pytest.mark.parametrize("given", [{}, {"method": "hybrid"}, {"preset": "paper"}, {"crop": "1,2,30,40"}, {"crop": 64}])
def test_settings_survive_json(given):
    settings = TrainSettings(**given)
    assert TrainSettings.model_validate_json(settings.model_dump_json()) == settings


def test_a_saved_pipeline_answers_the_same():
    classifier, _ = usual()
    restored, query = loaded(saved(classifier), NETWORKS), picture("can", 30)
    assert np.array_equal(restored.predict(query).scores, classifier.predict(query).scores)
    assert (restored.thresholds, restored.nearest(restored.preprocess(query), 3)) == (
        classifier.thresholds,
        classifier.nearest(classifier.preprocess(query), 3),
    )


def test_any_array_that_is_misshapen_or_not_finite_is_refused():
    stored = saved(usual()[0])
    arrays = load(stored)
    damaged = [b"", stored[:-1], save({name: a for name, a in arrays.items() if name != "header"})]
    for name, array in arrays.items():
        wrong = [np.zeros((3, 2, 2), np.float32)]
        if name != "header":
            wrong.append(array * np.nan)
        damaged += [save({**arrays, name: np.asarray(values)}) for values in wrong]
    for data in damaged:
        with pytest.raises(BadInput, match="damaged"):
            loaded(data, NETWORKS)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"format": 99, "novelty": 1}, "other_format"),
        ({"weights": {"timm/mobilenetv3_large_100.ra_in1k": "0" * 64}}, "other_weights"),
        ({"labels": ["a", "b"]}, "damaged_model"),
        ({"thresholds": {}}, "damaged_model"),
    ],
)
def test_a_header_that_does_not_fit_is_refused(change, code):
    arrays = load(saved(usual()[0]))
    header = json.dumps(json.loads(arrays["header"].tobytes()) | change).encode()
    with pytest.raises(BadInput) as refusal:
        loaded(save({**arrays, "header": np.frombuffer(header, np.uint8)}), NETWORKS)
    assert refusal.value.code == code
