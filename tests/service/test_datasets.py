"""Data sets, check pictures and videos, by HTTP, the client and the command line."""

import io
import json
import tarfile

import cv2
import numpy as np
import pytest

from robosight.camera.decode import encode
from robosight.camera.rendered import close_up
from robosight.errors import BadInput
from tests.cli.test_commands import write
from tests.files.exports import NAMES, OBJECTS, YOLO, coco, filled, picture, voc
from tests.integrations.files import zipped
from tests.running import command, photo

ROBOFLOW = filled(
    {
        **dict.fromkeys(["train/1.jpg", "train/2.jpg", "train/later.jpg", "valid/1.jpg"]),
        "train/_annotations.coco.json": coco("1.jpg", "2.jpg", unlabelled=["later.jpg"]),
        "valid/_annotations.coco.json": coco("1.jpg"),
    }
)
BOXES = [{"label": label, "box": box} for label, box in OBJECTS]
WORD = zipped({"[Content_Types].xml": "<Types/>", "docProps/thumbnail.jpeg": picture()})


@pytest.fixture
def run(service, client):
    return lambda *arguments: command("teach", *arguments, "--model", client.model, url=service.url)


def stored(client):
    images = client.manage.images().images
    return [(image.kind, image.label or (image.boxes and [(o.label, o.box) for o in image.boxes])) for image in images]


def exists(client):
    return client.model in [model.name for model in client.manage.models()]


@pytest.mark.parametrize("way", ["ZIP by HTTP", "files by HTTP", "folder by the client", "ZIP by the command line"])
def test_a_data_set_is_stored_alike_by_every_way_in(client, post, run, tmp_path, way):
    write(tmp_path, {"set.zip": zipped(ROBOFLOW)} | {f"set/{name}": data for name, data in ROBOFLOW.items()})
    send = {
        "ZIP by HTTP": lambda: post(content=zipped(ROBOFLOW)).json(),
        "files by HTTP": lambda: post(query={"paths": True}, files=[("image", f) for f in ROBOFLOW.items()]).json(),
        "folder by the client": lambda: client.teach_folder(tmp_path / "set").model_dump(),
        "ZIP by the command line": lambda: json.loads(run(tmp_path / "set.zip", "--json").stdout),
    }[way]
    reply = send()
    assert stored(client) == [("scene", OBJECTS), ("scene", OBJECTS), ("check", OBJECTS)]
    assert (reply["added"], reply["checks"], reply["rejected"]) == (3, 1, [])
    assert [file["name"].endswith("train/later.jpg") for file in reply["left_out"]] == [True]
    assert send()["duplicates"] == 3


def test_the_user_may_have_splits_taught_and_unlabelled_pictures_taken_for_empty(client, post):
    post(query={"teach_splits": True, "empty_scenes": True}, content=zipped(ROBOFLOW))
    assert sorted(stored(client)) == [("scene", []), *[("scene", OBJECTS)] * 3]


def test_a_dry_run_counts_and_stores_nothing(client, post, run, tmp_path):
    names_only = [("image", (name, b"" if name.endswith(".jpg") else data)) for name, data in ROBOFLOW.items()]
    preview = post("images/dry-run", {"paths": True}, files=names_only).json()
    assert preview == post("images/dry-run", content=zipped(ROBOFLOW)).json()
    assert (preview["formats"], preview["images"]) == (["COCO"], {"scene": 2, "check": 1})
    printed = run(write(tmp_path, ROBOFLOW), "--dry-run")
    assert [line.split() for line in printed.stdout.splitlines()] == [
        ["Format:", "COCO"],
        ["label", "boxes", "check", "boxes"],
        ["007", "2", "1"],
        ["Käse", "2", "1"],
        ["Would", "add", "2", "scenes,", "1", "check", "picture;", "1", "left", "out."],
    ]
    assert (printed.returncode, "later.jpg" in printed.stderr, exists(client)) == (0, True, False)


def tarred():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("mug/1.jpg"))
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped(filled({"train/1.jpg": None, "test/1.jpg": None, "notes.txt": "x"})), "train/1.jpg"),
        (zipped(filled({"a.jpg": None, "a.txt": YOLO, "classes.txt": NAMES, "x.yaml": "names: [a, b]"})), "x.yaml"),
        (zipped(filled({"a.jpg": None, "a.xml": voc([("mug", (190, 90, 99, 99))])})), "outside"),
        (zipped(filled({"a/mug/1.jpg": None, "b/mug/1.jpg": None})), "two folders deep"),
        (WORD, "document"),
        (tarred(), "no ZIP"),
    ],
    ids=range(6),
)
def test_a_refused_data_set_leaves_not_even_a_model(client, post, tmp_path, data, cause):
    reply = post(content=data)
    assert (reply.status_code in (415, 422), cause in reply.json()["detail"]) == (True, True)
    with pytest.raises(Exception, match=cause):
        client.teach_folder(write(tmp_path, {"set.zip": data}) / "set.zip")
    assert not exists(client)


def test_a_damaged_zip_or_a_document_among_pictures_stops_none_of_them(client, post, tmp_path):
    files = {"1.jpg": picture(1), "cut.zip": zipped({"2.jpg": picture(2)})[:-30], "a.docx": WORD}
    files["more.zip"] = zipped({"3.jpg": picture(3)})
    by_http = post(query={"label": "mug"}, files=[("image", item) for item in files.items()]).json()
    assert (by_http["added"], [file["name"] for file in by_http["rejected"]]) == (2, ["cut.zip", "a.docx"])
    write(tmp_path / "mug", files)
    added = client.teach_folder(tmp_path)
    assert added.duplicates == 2
    assert {file.name for file in added.rejected} == {f"{tmp_path}/mug/cut.zip", f"{tmp_path}/mug/a.docx"}


def test_the_senders_own_folders_are_no_labels(client, post):
    assert post(files={"image": ("shots/1.jpg", picture())}).json()["code"] == "no_label"
    assert post(query={"check": True}, files={"image": ("shots/1.jpg", picture())}).json()["code"] == "no_label"
    assert not exists(client)


def test_check_pictures_come_by_every_way_in(service, client, post, run, tmp_path):
    client.teach("mug", picture(0), check=True)
    client.teach(None, picture(1), background=True, check=True)
    client.teach_scene(picture(2), BOXES, check=True)
    post(query={"check": True}, content=zipped({"can/1.jpg": picture(3), "_background/1.jpg": picture(4)}))
    result = run(write(tmp_path, {"train/key/1.jpg": picture(5)}), "--check")
    assert result.stdout == "Added 1, 1 of them as check pictures.\n"
    assert stored(client) == [("check", meaning) for meaning in ("mug", None, OBJECTS, "can", None, "key")]
    vectors = service.client()
    vectors.teach_vectors("a", [[1, 2]], check=True)
    assert stored(vectors) == [("check", "a")]


def test_several_scenes_need_a_list_of_boxes_each(client, post):
    files = [("image", picture(seed)) for seed in range(2)]
    assert post("scenes", files=files, data={"boxes": json.dumps([BOXES])}).status_code == 422
    post("scenes", files=files, data={"boxes": json.dumps([[], BOXES])})
    assert stored(client) == [("scene", []), ("scene", OBJECTS)]


def test_a_frame_with_no_signal_is_no_object(client):
    blue = encode(np.full((240, 320, 3), (0, 0, 255), np.uint8))
    with pytest.raises(BadInput, match="flat"):
        client.teach("mug", blue)
    assert not exists(client)
    assert client.teach(None, blue, background=True).added == 1


def test_a_video_is_taught_with_no_camera(client, post, run, tmp_path):
    clip = write(tmp_path, {"can/1.jpg": photo("can", 0), "mug/cut.mp4": b"x"}) / "mug" / "clip.mp4"
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240))
    for frame in range(20):
        writer.write(close_up("mug", frame // 5)[..., ::-1].copy())
    writer.release()
    assert run("--label", "mug", clip, "--frames", "4").returncode == 0
    assert stored(client) == [("example", "mug")] * 4
    result = run(tmp_path, "--frames", "4")
    assert (result.stdout, "cut.mp4" in result.stderr) == ("Added 1, 4 already there, 1 not usable.\n", True)
    assert "robosight teach" in post(query={"label": "mug"}, files={"image": ("clip.mp4", clip.read_bytes())}).text
