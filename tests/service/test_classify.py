import base64
import io

import numpy as np
import pytest
from PIL import Image

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up
from robosight.errors import BadInput
from tests.running import TAUGHT, photo


def scores(answer):
    return [(item.label, item.score) for item in answer.candidates]


@pytest.fixture
def post(service, trained):
    return lambda path="classify", query=None, **body: service.http.post(
        f"/v1/{path}", params={"model": trained.model, **(query or {})}, **body
    )


@pytest.mark.parametrize(
    "settings", [{"features": "embedding"}, {"features": "luminance"}, {"method": "sdfn"}], ids=str
)
def test_unseen_views_are_recognised_and_a_blank_is_not(service, settings):
    client = service.taught(pictures=8, **settings)
    answers = {name: client.classify(photo(name, 100)) for name in TAUGHT}
    assert {name: answer.candidates[0].label for name, answer in answers.items()} == {name: name for name in TAUGHT}
    assert [client.classify(photo(name, 0)).label for name in TAUGHT] == list(TAUGHT)
    assert client.classify(np.zeros((240, 320), np.uint8)).label is None


def test_an_answer_follows_the_contract(post, trained):
    answer = post(content=photo("mug", 0), query={"top": 2}).json()
    verdict = {"status", "label", "score", "candidates", "second_look"}
    assert set(answer) == verdict | {"model", "version", "stale", "elapsed_ms"}
    assert (answer["status"], answer["label"], answer["model"], answer["version"]) == ("match", "mug", trained.model, 1)
    first, second = answer["candidates"]
    assert 1 >= answer["score"] == first["score"] >= second["score"] >= 0


def test_the_same_pixels_score_the_same_by_any_route(post, trained):
    pixels = close_up("can", 50)
    data = encode(pixels, "PNG")
    expected = trained.classify(data)
    others = [
        post(files={"image": ("can.jpg", data, "image/jpeg")}).json(),
        post(json={"image": f"data:image/png;base64,{base64.b64encode(data).decode()}"}).json(),
        post(content=data, headers={"Content-Type": "application/json"}).json(),
        post("classify/batch", json={"image": [base64.b64encode(data).decode()]}).json()["results"][0],
    ]
    assert all(other["score"] == expected.score for other in others)
    assert scores(trained.classify(pixels, order="rgb")) == scores(expected)
    assert scores(trained.classify(pixels[..., ::-1], order="bgr")) == scores(expected)


def test_regions_score_as_their_crops_do(trained):
    left, right = close_up("mug", 0), close_up("gear", 0)
    frame = np.hstack([left, right])
    batch = trained.classify_regions(frame, {"A1": [0, 0, 320, 240], "A2": [320, 0, 320, 240]}, order="rgb")
    assert [(item.name, item.label) for item in batch.results] == [("A1", "mug"), ("A2", "gear")]
    assert scores(batch.results[1]) == scores(trained.classify(right, order="rgb"))
    assert scores(batch.results[1]) == scores(trained.classify(frame, order="rgb", box=[320, 0, 320, 240]))


def test_a_batch_keeps_its_order_and_names_a_bad_file(trained, tmp_path):
    assert [item.label for item in trained.classify_batch(photo(name, 0) for name in TAUGHT).results] == list(TAUGHT)
    (tmp_path / "cut.jpg").write_bytes(photo("mug", 0)[:2000])
    with pytest.raises(BadInput, match=r"cut\.jpg: .*truncated"):
        trained.classify_batch([photo("mug", 0), tmp_path / "cut.jpg"])


def test_the_request_wins_over_the_label_and_the_label_over_the_model(service):
    client, picture = service.taught(), photo("mug", 100)
    score = client.classify(picture).score
    above, below = (score + 1) / 2, score / 2
    assert below < score < above
    client.manage.set_thresholds(accept=above, reject=below)
    assert (client.classify(picture).status, client.classify(picture).label) == ("uncertain", None)
    client.manage.set_thresholds(accept=above, reject=below, labels={"mug": {"accept": score}})
    assert client.classify(picture).label == "mug"
    assert client.classify(picture, accept=above).status == "uncertain"
    assert client.classify(picture, reject=above).status == "unknown"
    assert client.classify(picture).version == 1


def test_thresholds_that_were_read_can_be_put_back(service):
    query = {"model": service.taught().model}
    document = service.http.get("/v1/thresholds", params=query).json() | {"accept": 0.99}
    assert service.http.put("/v1/thresholds", params=query, json=document).json()["accept"] == 0.99
    cleared = service.http.put("/v1/thresholds", params=query, content="{}").json()
    assert cleared["accept"] == cleared["calibrated"]["accept"]


@pytest.mark.parametrize(
    "body",
    [
        '{"accept": 0.2, "reject": 0.8}',
        '{"accept": NaN}',
        '{"accept": 1.5}',
        '{"accept": 0.5, "labels": {"mug": {"reject": 0.6}}}',
        '{"labels": {"mgu": {"accept": 0.6}}}',
        '{"acept": 0.5}',
        "{",
    ],
)
def test_unsound_thresholds_are_refused(service, trained, body):
    assert service.http.put("/v1/thresholds", params={"model": trained.model}, content=body).status_code == 422


@pytest.mark.parametrize(
    ("query", "body", "status", "word"),
    [
        ({}, b"", 422, "empty"),
        ({}, b"plain text", 415, "not an image"),
        ({}, photo("mug", 0)[:2000], 422, "truncated"),
        ({}, b'{"image": "***"}', 422, "base64"),
        ({}, b'{"vector": [%s0]}' % (b"0," * 300_000), 413, "values"),
        ({"model": "absent"}, photo("mug", 0), 404, "absent"),
        ({"model": "../x"}, photo("mug", 0), 422, "model"),
        ({"accept": "nan"}, photo("mug", 0), 422, "accept"),
        ({"accept": 0.1, "reject": 0.9}, photo("mug", 0), 422, "above"),
        ({"acept": 0.1}, photo("mug", 0), 422, "acept"),
        ({"box": "900,0,50,50"}, photo("mug", 0), 422, "outside"),
        ({"box": "1,2,3"}, photo("mug", 0), 422, "four numbers"),
        ({"pixels": "bgr8", "width": 4, "height": 4}, bytes(47), 422, "48 bytes"),
        ({"camera": "absent"}, b"", 404, "camera"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_problem_document_that_names_the_cause(post, query, body, status, word):
    reply = post(query=query, content=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert word in reply.json()["detail"]
    assert reply.json()["code"]


def test_an_explanation_gives_the_crop_the_reason_and_the_nearest_example(trained):
    explanation = trained.classify(photo("can", 2), explain=True, accept=1, reject=1).explanation
    assert explanation.crop == (0, 0, 320, 240)
    assert trained.manage.image_file(explanation.nearest[0].id) == photo("can", 2)
    assert explanation.thresholds["can"].accept == 1
    assert '"can" scores' in explanation.reason


def test_the_view_of_a_luminance_model_is_64_by_64(post):
    assert Image.open(io.BytesIO(post("view", content=photo("mug", 0)).content)).size == (64, 64)


def test_answers_are_counted(service, trained):
    def counted():
        start = f'robosight_answers_total{{model="{trained.model}",status="match"}} '
        return sum(
            float(line.removeprefix(start))
            for line in service.http.get("/metrics").text.splitlines()
            if line.startswith(start)
        )

    before = counted()
    trained.classify(photo("mug", 0))
    assert counted() == before + 1
