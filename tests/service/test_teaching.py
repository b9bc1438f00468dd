import base64
import io
import struct
import unicodedata
import zipfile
import zlib

import numpy as np
import pytest
from PIL import Image

from robosight.camera.rendered import OBJECTS, close_up, scene
from robosight.errors import BadInput, NotFound
from tests.integrations.files import zipped
from tests.labels import ODD_LABELS
from tests.running import photo


def counts(client):
    return {item.label: item.images for item in client.manage.labels().labels}


def test_the_same_file_in_any_form_is_one_example(client, post):
    data, mug = photo("mug", 0), {"label": "mug"}
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    assert post(query=mug, content=data, headers=as_curl_sends_it).json()["added"] == 1
    for body in (
        {"files": {"image": ("x.png", data, "text/plain")}},
        {"json": {"image": base64.encodebytes(data).decode()}},
    ):
        assert post(query=mug, **body).json() == {"added": 0, "duplicates": 1, "rejected": [], "ids": []}
    assert client.manage.image_file(client.manage.images().images[0].id) == data


def test_bad_files_are_named_and_the_good_ones_kept(client, post):
    files = {"good.jpg": photo("mug", 0), "cut.jpg": photo("mug", 1)[:3000], "notes.txt": b"hello", "empty.jpg": b""}
    reply = post(query={"label": "mug"}, files=[("image", item) for item in files.items()]).json()
    reasons = {item["name"]: item["reason"] for item in reply["rejected"]}
    assert (reply["added"], counts(client)) == (1, {"mug": 1})
    assert "truncated" in reasons["cut.jpg"]
    assert "not an image" in reasons["notes.txt"]
    assert "empty" in reasons["empty.jpg"]


def test_an_upload_of_nothing_usable_is_an_error_and_makes_no_model(client, post):
    reply = post(query={"label": "mug"}, files={"image": ("notes.txt", b"hello")})
    assert (reply.status_code, reply.json()["rejected"][0]["name"]) == (415, "notes.txt")
    with pytest.raises(NotFound):
        client.manage.labels()


def test_one_picture_under_two_labels_names_both_files(post):
    post(query={"label": "mug"}, files={"image": ("first.jpg", photo("mug", 0))})
    reply = post(query={"label": "cup"}, files={"image": ("second.jpg", photo("mug", 0))})
    assert (reply.status_code, reply.json()["code"]) == (409, "conflicting_labels")
    assert all(word in reply.json()["detail"] for word in ("first.jpg", "second.jpg", '"mug"'))


def test_a_zip_as_a_mac_makes_it_teaches_its_label_folders(client, post):
    files = {
        "objects/mug/1.JPG": photo("mug", 0),
        f"objects/{unicodedata.normalize('NFD', 'Käse')}/1.jpg": photo("cone", 0),
        "objects\\can\\1.jpg": photo("can", 0),
        "objects/_background/1.jpg": photo("ball", 0),
        "objects/mug/.DS_Store": b"x",
        "objects/mug/Thumbs.db": b"x",
        "__MACOSX/objects/mug/._1.JPG": b"x",
        "../up/1.jpg": photo("key", 0),
        "objects/readme.txt": b"x",
    }
    reply = post(content=zipped(files)).json()
    assert {item["name"] for item in reply["rejected"]} == {"../up/1.jpg", "objects/readme.txt"}
    assert counts(client) == {"Käse": 1, "can": 1, "mug": 1}
    assert client.manage.labels().images["background"] == 1


def test_a_truncated_zip_is_called_so(post):
    reply = post(content=zipped({"mug/1.jpg": photo("mug", 0)})[:-40])
    assert (reply.status_code, reply.json()["code"]) == (422, "bad_zip")


@pytest.mark.parametrize(
    ("label", "code_page", "unicode_path", "read"),
    [
        ("Käse", "cp850", False, True),
        ("곽", "utf-8", False, True),
        ("곽", "cp949", True, True),
        ("곽", "cp949", False, False),
        ("да", "cp866", False, False),
    ],
)
def test_a_zip_that_does_not_name_its_alphabet_gives_the_right_label_or_none(
    client, post, label, code_page, unicode_path, read
):
    written = f"{label}/1.jpg".encode(code_page)
    entry, file = zipfile.ZipInfo("?" * len(written)), io.BytesIO()
    if unicode_path:
        field = struct.pack("<BI", 1, zlib.crc32(written)) + f"{label}/1.jpg".encode()
        entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(entry, photo("mug", 0))
        archive.writestr("can/1.jpg", photo("can", 0))
    reply = post(content=file.getvalue().replace(entry.filename.encode(), written)).json()
    assert set(counts(client)) == ({label, "can"} if read else {"can"})
    assert ["UTF-8" in item["reason"] for item in reply["rejected"]] == ([] if read else [True])


def test_any_text_is_a_label(client):
    labels = dict(zip([*ODD_LABELS, "<b>&'\"", "a\n\0b"], OBJECTS, strict=True))
    for label, name in labels.items():
        client.teach(f" {unicodedata.normalize('NFD', label)} ", *(photo(name, seed) for seed in range(2)))
    assert sorted(client.train(features="luminance").labels) == sorted(labels)
    client.teach_scene(photo("mug", 9), [{"label": label, "box": [0, 0, 99, 99]} for label in labels])
    assert {item.label: item.boxes for item in client.manage.labels().labels} == dict.fromkeys(labels, 1)
    for label, name in labels.items():
        assert client.classify(photo(name, 0)).candidates[0].label == label
        assert client.manage.delete_label(label) == 3


@pytest.mark.parametrize(
    "path", ["models/{0}?label=mug", "labels?model={0}&label=can&label=mug", "labels?model={0}&label=K%E4se"]
)
def test_an_unclear_deletion_is_refused(service, client, path):
    client.teach("mug", photo("mug", 0))
    assert service.http.delete(f"/v1/{path.format(client.model)}").status_code == 422
    assert counts(client) == {"mug": 1}


def test_several_frames_of_raw_pixels_are_each_kept_whole(client, post):
    frames = [close_up("mug", seed) for seed in range(3)]
    query = {"label": "mug", "pixels": "rgb8", "width": 320, "height": 240}
    ids = post(query=query, files=[("image", frame.tobytes()) for frame in frames]).json()["ids"]
    assert np.array_equal([Image.open(io.BytesIO(client.manage.image_file(image))) for image in ids], frames)


@pytest.mark.parametrize(
    "query", [{}, {"label": " "}, {"label": "x" * 201}, {"label": "a", "background": True}, {"lable": "a"}]
)
def test_an_unclear_meaning_is_refused(post, query):
    assert post(query=query, content=photo("mug", 0)).status_code == 422


def test_an_array_is_taught_in_its_declared_order(client):
    pixels = close_up("mug", 0)
    added = client.teach("mug", pixels[..., ::-1], order="bgr")
    assert (np.asarray(Image.open(io.BytesIO(client.manage.image_file(added.ids[0])))) == pixels).all()
    with pytest.raises(BadInput, match="order="):
        client.teach("mug", pixels)


def test_images_are_listed_relabelled_and_deleted(service, client):
    first, second, third = client.teach("mug", *(photo("mug", seed) for seed in range(3))).ids
    client.manage.relabel(first, "cup")
    client.manage.relabel(second, None)
    assert [image.id for image in client.manage.images(label="mug").images] == [third]
    page = client.manage.images(offset=1, limit=1)
    assert (page.total, [(image.id, image.kind) for image in page.images]) == (3, [(second, "background")])
    small = service.http.get(f"/v1/images/{first}/thumbnail", params={"model": client.model, "size": 64})
    assert Image.open(io.BytesIO(small.content)).size == (64, 48)
    client.manage.delete_image(third)
    assert counts(client) == {"cup": 1}


def test_models_do_not_share_their_images(service, client):
    other = service.client()
    (mine,) = client.teach("mug", photo("mug", 0)).ids
    (theirs,) = other.teach("cup", photo("mug", 0)).ids
    with pytest.raises(NotFound):
        other.manage.delete_image(mine)
    client.manage.delete_model()
    assert other.manage.image_file(theirs) == photo("mug", 0)


def test_a_label_is_renamed_and_deleted_in_scenes_too(client):
    pixels, boxes = scene(["mug", "can"], 0)
    client.teach_scene(pixels, boxes, order="rgb")
    client.teach("mug", photo("mug", 0))
    client.manage.set_thresholds(labels={"mug": {"accept": 0.6}})
    listing = client.manage.rename_label("mug", "cup")
    assert [(item.label, item.images, item.boxes) for item in listing.labels] == [("can", 0, 1), ("cup", 1, 1)]
    assert client.manage.thresholds().labels["cup"].accept == 0.6
    assert client.manage.delete_label("cup") == 2
    assert client.manage.images().images[0].boxes == boxes[1:]


def test_a_scene_that_is_sent_again_takes_its_new_boxes(client):
    pixels, boxes = scene(["mug", "can"], 0)
    client.teach_scene(pixels, boxes[:1], order="rgb")
    client.teach_scene(pixels, boxes, order="rgb")
    assert client.teach_scene(pixels, boxes, order="rgb").duplicates == 1
    assert [image.boxes for image in client.manage.images().images] == [boxes]


def test_vectors_and_pictures_do_not_mix(client):
    client.teach_vectors("a", [[1, 2, None]])
    with pytest.raises(BadInput, match="vectors of 3 numbers"):
        client.teach_vectors("a", [[1, 2]])
    with pytest.raises(BadInput, match="pictures"):
        client.teach("a", photo("mug", 0))
