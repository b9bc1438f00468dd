"""Data sets as other tools and their users really save them. Each is read as a folder and as a ZIP."""

import io
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from robosight.client.annotations import read_annotations
from robosight.errors import BadInput
from robosight.files.archives import Archive, ArchiveLimits
from robosight.files.datasets.disk import open_dataset
from robosight.files.datasets.reader import read_dataset, weed
from robosight.files.part import Part
from robosight.files.tree import Tree
from robosight.schemas.models.datasets import ReadOptions
from tests.cli.test_commands import write
from tests.files.exports import (
    CSV,
    CVAT_BOXES,
    LAYOUTS,
    NAMES,
    OBJECTS,
    SIZE,
    YOLO,
    coco,
    cvat,
    filled,
    label_studio,
    labelme,
    picture,
    voc,
)
from tests.integrations.files import zipped


def meanings(dataset, root):
    """Give each picture's boxes or label, in a tuple if it is a check picture."""
    found = {}
    for item in dataset.items:
        meaning = item.label if item.boxes is None else [(box.label, box.box) for box in item.boxes]
        found[str(item.file.path.relative_to(root))] = (meaning,) if item.check else meaning
    return found


def unzip(files, **options):
    archive = Archive(Part.of("set.zip", zipped(filled(files))), ArchiveLimits(10_000, 1 << 30))
    return weed(read_dataset(Tree.of_archive(archive), ReadOptions(**options)))


@pytest.fixture
def read(tmp_path_factory):
    """Give the pictures' meanings and all that is said of the rest, which a folder and a ZIP of it must agree on."""

    def both(files, **options):
        folder = write(tmp_path_factory.mktemp("set") / "test", filled(files))
        with open_dataset([folder], ReadOptions(**options)) as dataset:
            found = meanings(dataset, folder)
        for wrapping in ("", "My export/"):
            packed = unzip({f"{wrapping}{name}": data for name, data in files.items()}, **options)
            assert meanings(packed, wrapping) == found
        lines = [f"faulty {file.name}: {file.reason}" for file in dataset.rejected]
        lines += [f"left out {file.name}: {file.reason}" for file in dataset.left_out]
        return found, "\n".join(lines + dataset.notes).replace(f"{folder}/", "")

    return both


@pytest.mark.parametrize("windows", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_boxes(read, tmp_path, layout, windows):
    image, files = LAYOUTS[layout]
    if windows:
        files = {name: text and "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    files = {image: None, **files, "__MACOSX/._a.xml": b"\0\5\26", "README.txt": "Labels for a.jpg, by class."}
    found, said = read(files)
    assert found == {image: OBJECTS}
    assert "faulty" not in said
    label_file = write(tmp_path, filled(files)) / next(iter(LAYOUTS[layout][1]))
    (scene,) = read_annotations(label_file).scenes
    assert (scene.path, [(item.label, item.box) for item in scene.objects]) == (tmp_path / image, OBJECTS)


def test_label_studio_loses_no_region_to_its_type(read):
    files = {"a.jpg": None, "tasks.json": label_studio().replace('"type": "rectanglelabels"', '"type": "other"', 1)}
    assert read(files) == ({"a.jpg": OBJECTS}, "")


def test_a_file_label_of_edge_impulse_is_no_label_in_a_detection_project(read):
    image, files = LAYOUTS["Edge Impulse"]
    unboxed = {"path": "5.jpg", "label": {"type": "label", "label": "5"}, "boundingBoxes": []}
    testing = {"testing/5.jpg": None, "testing/info.labels": json.dumps({"version": 1, "files": [unboxed]})}
    assert read({image: None, **files, **testing})[0] == {image: OBJECTS}


def test_labelme_gives_the_picture_that_it_holds():
    (item,) = unzip({"a.json": labelme(embedded=True)}).items
    assert (item.file.read(), len(item.boxes)) == (picture(), 2)


@pytest.mark.parametrize(
    "files",
    [
        {"annotations.xml": cvat('<tag label="nut"/>')},
        {"images/a.json": labelme([], flags={"nut": True, "bolt": False})},
        {"tasks.json": label_studio([("choices", {"choices": ["nut"]})])},
        {"images/_classes.csv": "filename, bolt, nut\na.jpg, 0, 1\n"},
        {"labels.csv": "id,label\na,nut\n"},
        {
            "info.labels": json.dumps(
                {"version": 1, "files": [{"path": "images/a.jpg", "label": {"type": "label", "label": "nut"}}]}
            )
        },
    ],
)
def test_a_label_file_may_name_whole_pictures(read, files):
    assert read({"images/a.jpg": None, **files}) == ({"images/a.jpg": "nut"}, "")


def test_folders_put_names_to_a_table_of_class_numbers(read):
    files = {"mug/a.jpg": None, "can/b.jpg": None, "all.csv": "file,label\nmug/a.jpg,1\ncan/b.jpg,0"}
    assert read(files) == ({"mug/a.jpg": "mug", "can/b.jpg": "can"}, "")


def test_a_teachable_machine_project_is_labelled_by_its_file_names(read):
    expected = {"Class 1-!-0.jpg": "Class 1", "1/4 nut-!-0.jpg": "1/4 nut"}
    assert read(dict.fromkeys(expected) | {"manifest.json": '{"type": "image"}'}) == (expected, "")


@pytest.mark.parametrize(
    "expected",
    [
        {"train/mug/1.jpg": "mug", "train/can/1.jpg": "can", "val/mug/1.jpg": ("mug",), "Test/can/1.jpg": ("can",)},
        {"data/train/mug/1.jpg": "mug", "data/test/1.jpg": False},
        {"images/train/mug/1.jpg": "mug", "images/validation/mug/1.jpg": ("mug",)},
        {"mug/train/1.jpg": "mug", "mug/test/1.jpg": ("mug",), "can/train/1.jpg": "can"},
        {"seg_train/seg_train/mug/1.jpg": "mug", "seg_test/seg_test/mug/1.jpg": ("mug",), "seg_pred/1.jpg": False},
        {"fruit_train/fig/1.jpg": "fig", "fruit_test/fig/1.jpg": ("fig",)},
        {"train/mug/1.jpg": "mug", "train/can/1.jpg": "can", "test/unknown/1.jpg": False, "predict/1.jpg": False},
        {"train/mug/1.jpg": "mug", "train/_background/1.jpg": None, "test/_background/1.jpg": (None,)},
        {"train/1.jpg": False, "test/1.jpg": False},
        {"train2017/1.jpg": False},
        {"images/1.jpg": False, "masks/1.png": False},
        {"JPEGImages/1.jpg": False, "SegmentationClass/1.png": False},
        {"mug/1.jpg": "mug", "can/1.jpg": "can", "images/1.jpg": False, "test/1.jpg": False},
        {"mug/images/1.jpg": "mug", "can/images/1.jpg": "can"},
        {"test/mug/1.jpg": "mug", "test/can/1.jpg": "can"},
        {"train/1.jpg": "train", "car/1.jpg": "car", "bus/1.jpg": "bus"},
        {"obj1/1.jpg": "obj1", "test1/1.jpg": "test1", "image 2/1.jpg": "image 2", "no_label/1.jpg": False},
        {"valid/1.jpg": "valid", "invalid/1.jpg": "invalid"},
        {"test tube/1.jpg": "test tube", "toy train/1.jpg": "toy train", "masks/1.jpg": "masks"},
    ],
)
@pytest.mark.parametrize("stray", ["notes.txt", "docs/notes.txt", "train/notes.txt", "images/notes.txt"])
def test_no_split_or_folder_of_images_becomes_a_label(read, expected, stray):
    found, said = read(dict.fromkeys(expected) | {stray: "taken on Monday"})
    assert found == {name: meaning for name, meaning in expected.items() if meaning is not False}
    assert all(f"left out {name}" in said for name, meaning in expected.items() if meaning is False)
    assert stray in said


def test_splits_are_taught_when_the_user_asks(read):
    files = dict.fromkeys(["train/mug/1.jpg", "test/mug/1.jpg"])
    assert read(files, teach_splits=True)[0] == dict.fromkeys(files, "mug")


@pytest.mark.parametrize(
    ("taught", "held", "files"),
    [
        ("train/1.jpg", "valid/1.jpg", {f"{split}/_a.coco.json": coco("1.jpg") for split in ("train", "valid")}),
        (
            "train2017/1.jpg",
            "val2017/1.jpg",
            {f"annotations/instances_{split}2017.json": coco("1.jpg") for split in ("train", "val")},
        ),
        ("images/1.jpg", "images/2.jpg", {"all.json": coco("1.jpg", "2.jpg"), "test.json": coco("2.jpg")}),
        (
            "JPEGImages/1.jpg",
            "JPEGImages/2.jpg",
            {
                "Annotations/1.xml": voc(),
                "Annotations/2.xml": voc(),
                "ImageSets/Main/trainval.txt": "1\n2\n",
                "ImageSets/Main/val.txt": "2\n",
            },
        ),
        (
            "images/monday/1.jpg",
            "images/friday/1.jpg",
            {
                "labels/monday/1.txt": YOLO,
                "labels/friday/1.txt": YOLO,
                "data.yaml": "train: /home/a/set/images/monday\nval: [../images/friday]\nnames: [Käse, 007]",
            },
        ),
        (
            "images/Train/1.jpg",
            "images/Validation/1.jpg",
            {
                "annotations.xml": cvat(
                    name="1.jpg",
                    subset="Train",
                    more=f'<image name="1.jpg" subset="Validation" width="200" height="100">{CVAT_BOXES}</image>',
                )
            },
        ),
    ],
)
def test_held_out_scenes_become_check_scenes(read, taught, held, files):
    assert read({taught: None, held: None, **files}) == ({taught: OBJECTS, held: (OBJECTS,)}, "")


def test_close_ups_are_taught_beside_scenes_and_a_test_split_never_stands_in_for_training(read):
    scenes = {"test/a.jpg": None, "test/a.xml": voc()}
    found, said = read(scenes | dict.fromkeys(["train/007/1.jpg", "train/cam2/1.jpg"]))
    assert (found, "left out train/cam2" in said) == ({"train/007/1.jpg": "007", "test/a.jpg": (OBJECTS,)}, True)
    assert read(scenes | {"train/b.jpg": None, "train/all.json": coco("b.jpg")[:-9]})[0] == {"test/a.jpg": (OBJECTS,)}


def test_a_set_that_validates_on_its_training_pictures_is_taught(read):
    files = {"images/train/a.jpg": None, "labels/train/a.txt": YOLO}
    yaml = "train: images/train\nval: images/train\nnames: [Käse, 007]"
    assert read(files | {"data.yaml": yaml}) == ({"images/train/a.jpg": OBJECTS}, "")


@pytest.mark.parametrize(
    "files",
    [
        {"images/cam2/1.jpg": None, "labels/cam1/1.txt": YOLO},
        {"cam1/9.jpg": None, "cam2/1.jpg": None, "cam1/1.txt": YOLO},
        {"train/images/1.jpg": None, "valid/labels/1.txt": YOLO},
        {"images/cam2/1.jpg": None, "all.json": coco("cam1/1.jpg")},
        {"train/1.jpg": None, "valid/9.jpg": None, "valid/_annotations.coco.json": coco("1.jpg")},
    ],
)
def test_labels_never_land_on_a_namesake_in_another_folder(read, files):
    found, said = read(files | {"classes.txt": NAMES})
    assert found == {}
    assert "cannot be found" in said


def test_pictures_are_found_through_a_linked_folder_and_under_the_spelling_of_macos(tmp_path):
    write(tmp_path, filled({"elsewhere/Ka\u0308se.jpg": None, "set/all.json": coco("K\u00e4se.jpg")}))
    (tmp_path / "set" / "images").symlink_to(tmp_path / "elsewhere")
    assert [scene.path for scene in read_annotations(tmp_path / "set").scenes] == [
        tmp_path / "set/images/Ka\u0308se.jpg"
    ]


def test_parts_of_a_data_set_are_read_together_or_alone(tmp_path):
    files = {
        f"{split}/{name}": data
        for split in ("train", "val")
        for name, data in (("images/a.jpg", None), ("labels/a.txt", YOLO))
    }
    write(tmp_path, filled(files | {"data.yaml": "names: [Käse, 007]"}))
    for paths, expected in (
        (["train", "val"], {"train/images/a.jpg": OBJECTS, "val/images/a.jpg": (OBJECTS,)}),
        (["val"], {"val/images/a.jpg": OBJECTS}),
        (["val/labels"], {"val/images/a.jpg": OBJECTS}),
        (["val/images", "val/labels"], {"val/images/a.jpg": OBJECTS}),
    ):
        with open_dataset([tmp_path / path for path in paths]) as dataset:
            assert meanings(dataset, tmp_path) == expected


def test_two_formats_in_one_folder_are_both_read(read):
    files = {"a.xml": voc(), "b.txt": YOLO, "classes.txt": NAMES, "c.xml": voc(OBJECTS[:1]), "c.txt": YOLO}
    found, said = read(dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"]) | files)
    assert found == {"a.jpg": OBJECTS, "b.jpg": OBJECTS}
    assert "faulty c.jpg: c.txt and c.xml give it different boxes" in said


@pytest.mark.parametrize(
    "files",
    [
        {"all.json": coco(unlabelled=["b.jpg"])},
        {"annotations.xml": cvat(more='<image name="b.jpg" width="200" height="100"/>')},
        {"a.xml": voc(), "b.xml": voc([])},
        {"a.xml": voc()},
        {"a.json": labelme(), "b.json": labelme([])},
        {"a.txt": YOLO, "b.txt": "", "classes.txt": NAMES},
    ],
)
def test_a_picture_with_no_boxes_is_an_empty_scene_only_if_the_user_says_so(read, files):
    files = {"a.jpg": None, "b.jpg": None, **files}
    found, said = read(files)
    assert (found, said.startswith("left out b.jpg")) == ({"a.jpg": OBJECTS}, True)
    assert read(files, empty_scenes=True) == ({"a.jpg": OBJECTS, "b.jpg": []}, "")


def test_an_empty_yolo_file_is_an_empty_scene_where_unlabelled_pictures_have_none(read):
    files = {"classes.txt": NAMES, "a.txt": YOLO, "empty.txt": "", "lost.txt": YOLO}
    found, said = read(files | dict.fromkeys(["a.jpg", "empty.jpg", "forgotten.jpg"]))
    assert found == {"a.jpg": OBJECTS, "empty.jpg": []}
    assert all(words in said for words in ("left out lost.txt", "left out forgotten.jpg", "empty scenes, as"))


@pytest.mark.parametrize(
    "files",
    [
        {"a.xml": voc([*OBJECTS, ("Käse", (100, 60, 1, 30))])},
        {"c.json": coco(more=[{"bbox": [100, 60, 0, 30]}])},
        {"a.txt": f"{YOLO}0 .5 .5 .2 0", "classes.txt": NAMES},
    ],
)
def test_a_box_with_no_width_or_no_height_is_named_too(read, files):
    found, said = read({"a.jpg": None, **files})
    assert (found, said.endswith("has no size.")) == ({"a.jpg": OBJECTS}, True)


def test_a_label_that_only_the_test_split_has_gets_a_note(read):
    assert (
        "split: Mug."
        in read(dict.fromkeys(["train/mug/1.jpg", "train/can/1.jpg", "val/Mug/1.jpg", "val/can/1.jpg"]))[1]
    )


def test_a_box_of_no_size_is_named_and_the_rest_of_its_scene_is_taught(read):
    found, said = read({"a.jpg": None, "a.xml": voc([*OBJECTS, ("nut", (100, 90, 0, 0))])})
    assert (found, said) == ({"a.jpg": OBJECTS}, 'faulty a.xml: A box of "nut" at 100,90 in a.jpg has no size.')


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.xml": voc()[:-9]}, "a.xml"),
        ({"a.xml": ""}, "a.xml"),
        ({"a.xml": voc(size=(100, 100))}, "drawn on a 100x100"),
        ({"a.xml": voc([("", (1, 1, 5, 5))])}, "a label has"),
        ({"a.xml": voc([("a", (1, 1, math.inf, 5))])}, "not a number"),
        ({"a.xml": voc([("a", (9, 9, 0, 0))])}, "no size"),
        ({"a.xml": '<?xml version="1.0" encoding="ANSI"?>' + voc()}, "a.xml"),
        ({"a.xml": voc(), "a.jpg": b"cut"}, "damaged"),
        ({"c.json": coco(categories=[])}, "category_id 0"),
        ({"c.json": coco(images=[])}, "image_id 0"),
        ({"c.json": coco()[:-9]}, "c.json"),
        ({"c.json": coco(more=[{"bbox": [1, 2, 3]}])}, "four numbers"),
        ({"c.json": coco(more=[{"bbox": [0, 0, 99, 99], "iscrowd": 1, "segmentation": {}}])}, "crowd"),
        ({"c.xml": cvat(f'{CVAT_BOXES}<polyline label="wire" points="1,90;90,99"/>')}, "wire"),
        ({"c.xml": cvat('<tag label="a"/><tag label="b"/>')}, "several labels"),
        ({"c.json": label_studio([("brushlabels", {"rle": [1], "brushlabels": ["a"]})])}, "brushlabels"),
        ({"a.txt": YOLO, "data.yaml": "names: [only]"}, "line 2: class 1"),
        ({"a.txt": YOLO}, "classes.txt"),
        ({"a.txt": YOLO, "classes.txt": "a\nb", "data.yaml": "names: [b, a]"}, '"a" in'),
        ({"a.txt": YOLO, "classes.txt": "a\n\nb"}, "empty line"),
        ({"a.txt": "0 50 30 60 40", "classes.txt": "a"}, "not pixels"),
        ({"a.txt": "0 .25 .3 .1 .1 .24 .3 .26 .31", "classes.txt": "a"}, "kpt_shape"),
        ({"a.txt": YOLO.replace(".", ","), "classes.txt": NAMES}, "decimal point"),
        ({"a.txt": YOLO.encode("utf-16"), "classes.txt": NAMES}, "UTF-8"),
        ({"a.txt": YOLO, "data.yaml": "names: [a"}, "data.yaml"),
        ({"c.csv": CSV.replace("xmin,ymin,xmax,ymax", "x,y,w,h")}, 'column "x"'),
        ({"c.csv": CSV.encode("cp1252")}, "UTF-8"),
    ],
)
def test_a_picture_with_faulty_labels_is_named_and_stops_no_other(read, files, cause):
    mine = {f"one/{name}": data for name, data in ({"a.jpg": None} | files).items()}
    found, said = read(mine | {"two/b.jpg": None, "two/b.xml": voc()}, empty_scenes=True)
    assert found == {"two/b.jpg": OBJECTS}
    assert cause in said
    assert read(mine)[0] == {}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("via.json", '{"a.jpg12": {"filename": "a.jpg", "regions": []}}'),
        ("min.json", '[{"image": "/data/a.jpg", "label": [{"x": 1}]}]'),
        ("metadata.jsonl", '{"file_name": "a.jpg", "objects": {}}'),
        ("_annotations.txt", "a.jpg 10,20,30,40,0"),
        ("cam1/a.txt", "Car 0.00 0 -1.5 10.0 20.0 30.0 40.0"),
        ("export.csv", 'image,label\na.jpg,"[{""x"": 1}]"'),
    ],
)
def test_other_label_files_are_refused_by_name_and_the_folders_not_taken_for_labels(read, name, text):
    found, said = read({"cam1/a.jpg": None, "cam2/b.jpg": None, name: text})
    assert (found, said.startswith(f"faulty {name}")) == ({}, True)


def test_label_folders_with_stray_files_are_still_label_folders(read):
    strays = {
        "mug/a.txt": "A red mug",
        "mug/a.xml": "<xmp/>",
        "mug/a.jpg.json": '{"title": "a.jpg"}',
        "info.json": "[1",
        "can/b.json": '{"direction": "up"}',
        "parts.csv": "id,class\na,steel\nb,tin",
        "lens.txt": "600 0 320 0 600 240",
        "README.txt": "The label of a.jpg is its folder's name.",
        "answers.csv": "name,status,label,score,model,version,error\nmug/a.jpg,match,can,1,default,1,",
    }
    found, said = read({"mug/a.jpg": None, "can/no suffix": None, "can/b.jpg": None, **strays})
    assert {name: found[name] for name in found.keys() - strays} == {
        "mug/a.jpg": "mug",
        "can/no suffix": "can",
        "can/b.jpg": "can",
    }
    assert all(f"faulty {name}" in said for name in strays)


def test_two_levels_of_folders_are_not_guessed_at():
    with pytest.raises(BadInput, match=r'monday/mug/7\.jpg could be "monday" or "mug"'):
        unzip(dict.fromkeys(["monday/mug/7.jpg", "tuesday/mug/7.jpg"]))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("tool_reads_exif", [False, True])
def test_boxes_on_a_rotated_photograph_land_on_the_object(read, orientation, tool_reads_exif):
    stored, exif, file = Image.new("L", SIZE), Image.Exif(), io.BytesIO()
    stored.paste(255, (20, 10, 80, 50))
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(file, "PNG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(file))

    def box(image):
        left, top, right, bottom = image.getbbox()
        return left, top, right - left, bottom - top

    shown = upright if tool_reads_exif else stored
    files = {"a.png": file.getvalue(), "a.xml": voc([("bar", box(shown))], shown.size)}
    assert read(files) == ({"a.png": [("bar", box(upright))]}, "")


@pytest.mark.parametrize(("orientation", "files"), [(3, {"a.xml": voc()}), (6, {"a.txt": YOLO, "classes.txt": NAMES})])
def test_an_exif_turn_that_the_labels_cannot_settle_gets_a_note(read, orientation, files):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    found, said = read({"a.jpg": picture(exif=exif), **files})
    assert (len(found), "EXIF" in said, "a.jpg" in said) == (1, True, True)


def test_boxes_follow_a_picture_that_was_scaled_since(read):
    halved = [(label, tuple(value // 2 for value in box)) for label, box in OBJECTS]
    assert read({"a.jpg": picture(size=(100, 50)), "a.xml": voc()})[0] == {"a.jpg": halved}


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 359), st.integers(10, 60), st.integers(10, 60))
def test_a_turned_box_gives_the_box_around_it(turn, width, height):
    left, top = 100 - width / 2, 50 - height / 2
    shape = f'<box label="a" xtl="{left}" ytl="{top}" xbr="{left + width}" ybr="{top + height}" rotation="{turn}"/>'
    ((box,),) = (item.boxes for item in unzip({"a.jpg": None, "c.xml": cvat(shape)}).items)
    drawn = Image.new("L", (width, height), 255).rotate(-turn, expand=True)
    assert box.box[2:] == pytest.approx(drawn.size, abs=2)
    assert (box.box.x + box.box.width / 2, box.box.y + box.box.height / 2) == pytest.approx((100, 50), abs=1)


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.sampled_from(sorted(LAYOUTS)), st.data())
def test_a_damaged_label_file_never_crashes_or_makes_a_label_of_a_split(layout, data):
    image, files = LAYOUTS[layout]
    name = data.draw(st.sampled_from([name for name, text in files.items() if text]))
    start = data.draw(st.integers(0, len(files[name])))
    patch = data.draw(st.sampled_from(["", "null", "-", "e999", "[]", "{}", '"', "\n", ",", "0"]))
    text = files[name][:start] + patch + files[name][start + data.draw(st.integers(0, 6)) :]
    dataset = unzip({image: None, **files, name: text})
    assert not {item.label for item in dataset.items} & {"train", "training", "images", "JPEGImages", "default"}
    assert image in [item.file.name for item in dataset.items] + [
        file.name for file in dataset.rejected + dataset.left_out
    ]
