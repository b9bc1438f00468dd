"""Label files of other tools, as those tools and their users really save them."""

import json

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from robosight.client.annotations import read_annotations
from robosight.errors import BadInput

SIZE = (200, 100)
OBJECTS = [("Käse", (20, 10, 60, 40)), ("007", (120, 50, 40, 30))]
YOLO = "0 0.25 0.3 0.3 0.4\n1 0.7 0.65 0.2 0.3\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def photo(path, size=SIZE):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path, "JPEG")
    return path


def voc(objects=OBJECTS, size=SIZE, filename="a.jpg"):
    parts = "".join(
        f"<object><name>{label}</name><part><bndbox><xmin>1</xmin></bndbox></part><bndbox><xmin>{x + 1}</xmin>"
        f"<ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}.0</ymax></bndbox></object>"
        for label, (x, y, w, h) in objects
    )
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{size}{parts}</annotation>"


def coco(name="a.jpg", **changes):
    notes = [{"image_id": 7, "category_id": 3 * i, "bbox": box} for i, (_, box) in enumerate(OBJECTS)]
    content = {
        "images": [{"id": 7, "file_name": name, "width": SIZE[0], "height": SIZE[1]}],
        "categories": [{"id": 3 * i, "name": label} for i, (label, _) in enumerate(OBJECTS)],
        "annotations": [*notes, {"image_id": 7, "category_id": 0, "bbox": [0, 0, 99, 99], "iscrowd": 1}],
    }
    return json.dumps(content | changes)


LAYOUTS = {
    "labelImg": ("a.jpg", {"a.xml": voc(filename="renamed.jpg")}),
    "VOC": ("JPEGImages/a.jpg", {"Annotations/a.xml": voc(), "SegmentationClass/a.png": "a mask"}),
    "VOC with no size": ("a.jpg", {"a.xml": voc(size=(0, 0))}),
    "COCO": ("train/a.jpg", {"annotations/instances_train.json": coco()}),
    "COCO from Windows": ("a.JPG", {"_annotations.coco.json": coco("C:\\shots\\a.jpg")}),
    "darknet": ("a.jpg", {"a.txt": YOLO, "classes.txt": "Käse\n007\n\n"}),
    "capitals": ("a.JPG", {"Classes.TXT": "Käse\n007", "a.TXT": YOLO}),
    "ultralytics": (
        "images/train/a.jpg",
        {"labels/train/a.txt": YOLO, "data.yaml": "names: {0: Käse, 1: 007}"},
    ),
    "outlines": (
        "train/images/a.jpg",
        {
            "train/labels/a.txt": "0 .1 .1 .4 .2 .3 .5\n1 .6 .5 .8 .5 .8 .8 .6 .8",
            "data.yaml": "names: [Käse, 007]",
        },
    ),
    "boxes.json": (
        "a.jpg",
        {"boxes.json": json.dumps({"a.jpg": [{"label": n, "box": b} for n, b in OBJECTS]})},
    ),
}


def contents(annotations):
    return {scene.path: [(o.label, o.box) for o in scene.objects] for scene in annotations.scenes}


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(tmp_path, layout, windows):
    image, files = LAYOUTS[layout]
    photo(tmp_path / image)
    for name, text in files.items():
        write(tmp_path / name, "\ufeff" + text.replace("\n", "\r\n") if windows else text)
        write(tmp_path / "__MACOSX" / name, b"\0\5\26")
        write((tmp_path / name).with_name("._a.xml"), b"\0\5\26")
    expected = {tmp_path / image: OBJECTS}
    assert contents(read_annotations(tmp_path)) == expected
    assert contents(read_annotations(tmp_path / next(iter(files)))) == expected


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_reads_exif", [False, True])
def test_boxes_on_a_rotated_photograph_land_on_the_object(tmp_path, orientation, tool_reads_exif):
    stored, exif = Image.new("L", SIZE), Image.Exif()
    stored.paste(255, (20, 10, 80, 50))
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(tmp_path / "a.png", exif=exif)
    with Image.open(tmp_path / "a.png") as image:
        upright = ImageOps.exif_transpose(image)

    def box(image):
        left, top, right, bottom = image.getbbox()
        return left, top, right - left, bottom - top

    shown = upright if tool_reads_exif else stored
    write(tmp_path / "a.xml", voc([("bar", box(shown))], shown.size))
    assert contents(read_annotations(tmp_path)) == {tmp_path / "a.png": [("bar", box(upright))]}


def test_boxes_follow_a_picture_that_was_scaled_since(tmp_path):
    photo(tmp_path / "a.jpg", (100, 50))
    write(tmp_path / "a.xml", voc())
    (scene,) = read_annotations(tmp_path).scenes
    assert [o.box for o in scene.objects] == [tuple(np.array(box) // 2) for _, box in OBJECTS]


def test_splits_with_the_same_file_names_keep_their_own_labels(tmp_path):
    write(tmp_path / "data.yaml", "names: [a, b]")
    for index, split in enumerate(("train", "val")):
        photo(tmp_path / "images" / split / "1.jpg")
        write(tmp_path / "labels" / split / "1.txt", f"{index} .5 .5 .2 .2")
    found = {scene.path.parent.name: scene.objects[0].label for scene in read_annotations(tmp_path).scenes}
    assert found == {"train": "a", "val": "b"}


def test_pictures_are_found_through_a_linked_folder_and_under_the_spelling_of_macos(tmp_path):
    photo(tmp_path / "elsewhere" / "Ka\u0308se.jpg")
    write(tmp_path / "set" / "all.json", coco("K\u00e4se.jpg"))
    write(tmp_path / "set" / "split.json", coco("K\u00e4se.jpg"))
    (tmp_path / "set" / "images").symlink_to(tmp_path / "elsewhere")
    assert contents(read_annotations(tmp_path / "set")) == {tmp_path / "set/images/Ka\u0308se.jpg": OBJECTS}


def test_an_empty_file_is_an_empty_scene_and_a_missing_one_is_reported(tmp_path):
    write(tmp_path / "classes.txt", "a\nb")
    for name, text in {"a": YOLO, "empty": "", "lost": YOLO}.items():
        write(tmp_path / f"{name}.txt", text)
    for name in ("a", "empty", "forgotten"):
        photo(tmp_path / f"{name}.jpg")
    read = read_annotations(tmp_path)
    assert {scene.path.stem: len(scene.objects) for scene in read.scenes} == {"a": 2, "empty": 0}
    assert [("lost" in line, "forgotten" in line) for line in read.skipped] == [(True, False), (False, True)]


def test_label_folders_with_stray_files_are_not_annotations(tmp_path):
    photo(tmp_path / "mug" / "a.jpg")
    for name, text in {"mug/a.txt": "A red mug", "mug/a.xml": "<xmp/>", "info.json": "[1]"}.items():
        write(tmp_path / name, text)
    assert read_annotations(tmp_path) is None


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": voc()[:-9]}, "a.xml"),
        ({"a.xml": voc(size=(100, 100))}, "drawn on a 100x100"),
        ({"a.xml": voc([("", (1, 1, 5, 5))])}, "a label has"),
        ({"a.xml": voc([("a", (1, 1, float("inf"), 5))])}, "a.xml"),
        ({"c.json": coco(categories=[])}, "category_id 0"),
        ({"c.json": coco(images=[])}, "image_id 7"),
        ({"c.json": coco()[:-9]}, "c.json"),
        ({"c.json": coco(), "people.json": coco(annotations=[])}, "different boxes"),
        ({"a.xml": '<?xml version="1.0" encoding="ANSI"?>' + voc()}, "a.xml"),
        ({"a.txt": YOLO}, "classes.txt"),
        ({"a.txt": YOLO, "classes.txt": "only"}, "line 2.*class 1"),
        ({"a.txt": "0 50 30 60 40", "classes.txt": "a"}, "not pixels"),
        ({"a.txt": YOLO.replace(".", ","), "classes.txt": "a\nb"}, "line 1"),
        ({"a.txt": YOLO.encode("utf-16"), "classes.txt": "a\nb"}, "UTF-8"),
        ({"a.txt": YOLO, "data.yaml": "names: [a"}, "data.yaml"),
    ],
)
def test_faults_are_named(tmp_path, files, cause):
    photo(tmp_path / "a.jpg")
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(BadInput, match=cause):
        read_annotations(tmp_path)
