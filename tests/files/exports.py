"""One small scene, as each labelling tool exports it."""

import base64
import io
import json

from PIL import Image, ImageDraw

SIZE = (200, 100)
OBJECTS = [("Käse", (20, 10, 60, 40)), ("007", (120, 50, 40, 30))]
YOLO = "0 0.25 0.3 0.3 0.4\n1 0.7 0.65 0.2 0.3\n"
NAMES = "Käse\n007\n"


def picture(seed=0, size=SIZE, file_format="JPEG", **options):
    image, file = Image.new("RGB", size, (120, 110, 100)), io.BytesIO()
    ImageDraw.Draw(image).text((5, 5), f"picture {seed}")
    image.save(file, file_format, **options)
    return file.getvalue()


def filled(files):
    """Give each file's bytes, with a different picture for each that is None."""
    contents = {name: picture(name) if data is None else data for name, data in files.items()}
    return {name: data.encode() if isinstance(data, str) else data for name, data in contents.items()}


def voc(objects=OBJECTS, size=SIZE, filename="a.jpg", extra=""):
    parts = "".join(
        f"<object><name>{label}</name>{extra}<part><bndbox><xmin>1</xmin></bndbox></part><bndbox><xmin>{x + 1}</xmin>"
        f"<ymin>{y + 1}</ymin><xmax>{x + w}</xmax><ymax>{y + h}.0</ymax></bndbox></object>"
        for label, (x, y, w, h) in objects
    )
    size = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{filename}</filename>{size}{parts}</annotation>"


def coco(*names, each=None, more=(), unlabelled=(), **changes):
    names = names or ["a.jpg"]
    annotations = [
        {"image_id": image, "category_id": 3 * index, "bbox": box, **(each or {})}
        for image in range(len(names))
        for index, (_, box) in enumerate(OBJECTS)
    ]
    content = {
        "images": [
            {"id": image, "file_name": name, "width": SIZE[0], "height": SIZE[1]}
            for image, name in enumerate([*names, *unlabelled])
        ],
        "categories": [{"id": 3 * index, "name": label} for index, (label, _) in enumerate(OBJECTS)],
        "annotations": [*annotations, *({"image_id": 0, "category_id": 0, **other} for other in more)],
    }
    return json.dumps(content | changes)


CVAT_BOXES = "".join(
    f'<box label="{label}" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>' for label, (x, y, w, h) in OBJECTS
)


def cvat(shapes=CVAT_BOXES, name="a.jpg", subset="default", more=""):
    image = f'<image id="0" name="{name}" subset="{subset}" width="200" height="100">{shapes}</image>'
    return f"<annotations><version>1.1</version>{image}{more}</annotations>"


def labelme(shapes=None, embedded=False, **changes):
    boxes = [(label, "rectangle", [[x + w, y + h], [x, y]]) for label, (x, y, w, h) in OBJECTS]
    content = {
        "flags": {},
        "shapes": [
            {"label": label, "shape_type": kind, "points": points, "group_id": group[0] if group else None}
            for label, kind, points, *group in (boxes if shapes is None else shapes)
        ],
        "imagePath": "..\\shots\\a.jpg",
        "imageData": base64.b64encode(picture()).decode() if embedded else None,
        "imageWidth": 200,
        "imageHeight": 100,
    }
    return json.dumps(content | changes)


def label_studio(results=None, image="/data/upload/3/1f0e3dad-a.jpg"):
    boxes = [
        ("rectanglelabels", {"x": x / 2, "y": y, "width": w / 2, "height": h, "rectanglelabels": [label]})
        for label, (x, y, w, h) in OBJECTS
    ]
    result = [
        {"id": f"r{index}", "type": kind, "original_width": 200, "original_height": 100, "value": value}
        for index, (kind, value) in enumerate(results or boxes)
    ]
    annotations = [{"result": [], "was_cancelled": True}, {"result": result, "was_cancelled": False}]
    return json.dumps([{"id": 1, "data": {"photo": image}, "annotations": annotations}])


_EDGE = [{"label": label, "x": x, "y": y, "width": w, "height": h} for label, (x, y, w, h) in OBJECTS]
_CENTRED = [
    {"label": label, "coordinates": {"x": x + w / 2, "y": y + h / 2, "width": w, "height": h}}
    for label, (x, y, w, h) in OBJECTS
]
CSV = "filename,width,height,class,xmin,ymin,xmax,ymax\n" + "".join(
    f"a.jpg,200,100,{label},{x},{y},{x + w},{y + h}\n" for label, (x, y, w, h) in OBJECTS
)
TURNED = [(label, (x + (w - h) // 2, y + (h - w) // 2, h, w)) for label, (x, y, w, h) in OBJECTS]
_QUARTER = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
_MASK = {"iscrowd": 1, "segmentation": {"counts": [0, 1], "size": [100, 200]}}


def _yolo(*ends):
    return "".join(f"{line} {end}\n" for line, end in zip(YOLO.splitlines(), ends, strict=True))


LAYOUTS = {
    "labelImg": ("a.jpg", {"a.xml": voc(filename="renamed.jpg")}),
    "VOC": ("JPEGImages/a.jpg", {"Annotations/a.xml": voc(), "SegmentationClass/a.png": None}),
    "VOC with previews": (
        "JPEGImages/a.jpg",
        {"Annotations/a.xml": voc(), "AnnotationsVisualization/a.jpg": None, "class_names.txt": NAMES},
    ),
    "VOC with no size": ("a.jpg", {"a.xml": voc(size=(0, 0))}),
    "VOC turned by CVAT": ("a.jpg", {"a.xml": voc(TURNED, extra=_QUARTER)}),
    "VOC and YOLO that agree": ("a.jpg", {"a.xml": voc(), "a.txt": YOLO, "classes.txt": NAMES}),
    "COCO": ("train/a.jpg", {"annotations/instances_train.json": coco()}),
    "COCO from Windows": ("a.JPG", {"_annotations.coco.json": coco("C:\\shots\\a.jpg")}),
    "COCO of CVAT's masks": ("images/default/a.jpg", {"annotations/instances_default.json": coco(each=_MASK)}),
    "COCO turned by CVAT": (
        "images/default/a.jpg",
        {
            "annotations/instances_default.json": coco(
                annotations=[
                    {"image_id": 0, "category_id": 3 * index, "bbox": box, "attributes": {"rotation": 270.0}}
                    for index, (_, box) in enumerate(TURNED)
                ]
            )
        },
    ),
    "darknet": ("a.jpg", {"a.txt": YOLO, "classes.txt": f"{NAMES}\n"}),
    "two suffixes": ("a.png.jpg", {"a.png.txt": YOLO, "classes.txt": NAMES}),
    "capitals": ("a.JPG", {"a.TXT": YOLO, "Classes.TXT": NAMES}),
    "CVAT's YOLO": (
        "obj_train_data/a.jpg",
        {"obj.names": NAMES, "obj_train_data/a.txt": YOLO, "obj.data": "", "train.txt": "data/obj_train_data/a.jpg"},
    ),
    "Ultralytics": ("images/train/a.jpg", {"labels/train/a.txt": YOLO, "data.yaml": "names: {0: Käse, 1: 007}"}),
    "outlines": (
        "train/images/a.jpg",
        {
            "train/labels/a.txt": "0 .1 .1 .4 .2 .3 .5\n1 .6 .5 .8 .5 .8 .8 .6 .8",
            "data.yaml": "names: [Käse, 007]",
        },
    ),
    "tracked outlines": (
        "a.jpg",
        {"a.txt": "0 .1 .1 .4 .2 .3 .5 .9 1\n1 .6 .5 .8 .5 .8 .8 .6 .8 .8 2", "classes.txt": NAMES},
    ),
    "confidences": ("a.jpg", {"a.txt": _yolo(0.9, 0.8), "classes.txt": NAMES}),
    "track ids": ("a.jpg", {"a.txt": _yolo(1, 17), "classes.txt": NAMES}),
    "confidences and ids": ("a.jpg", {"a.txt": _yolo("0.9 1", "0.8 0"), "classes.txt": NAMES}),
    "keypoints": (
        "a.jpg",
        {"a.txt": _yolo(".2 .2 .3 .3", ".7 .6 0 0"), "data.yaml": "kpt_shape: [2, 2]\nnames: [Käse, 007]"},
    ),
    "undeclared keypoints": ("a.jpg", {"a.txt": _yolo(".2 .2 2 .3 .3 1", ".7 .6 2 0 0 0"), "classes.txt": NAMES}),
    "CVAT": ("images/a.jpg", {"annotations.xml": cvat()}),
    "CVAT's other shapes": (
        "images/a.jpg",
        {
            "annotations.xml": cvat(
                '<mask label="Käse" rle="1, 2" left="20" top="10" width="60" height="40"/>'
                '<ellipse label="007" cx="140" cy="65" rx="15" ry="20" rotation="90"/>'
                '<points label="tip" points="30,20;31,22"/>'
            )
        },
    ),
    "CVAT for video": (
        "images/frame_000003.PNG",
        {
            "annotations.xml": "<annotations>"
            + "".join(
                f'<track label="{label}"><box frame="3" outside="0" xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>'
                f'</track><track label="gone"><box frame="3" outside="1" xtl="1" ytl="1" xbr="9" ybr="9"/></track>'
                for label, (x, y, w, h) in OBJECTS
            )
            + "</annotations>"
        },
    ),
    "LabelMe": ("a.jpg", {"a.json": labelme()}),
    "LabelMe in pieces": (
        "a.jpg",
        {
            "a.json": labelme(
                [
                    ("Käse", "circle", [[40, 30], [40, 50]], 1),
                    ("Käse", "polygon", [[70, 20], [80, 20], [75, 30]], 1),
                    ("007", "polygon", [[120, 50], [160, 60], [130, 80]]),
                ]
            )
        },
    ),
    "Label Studio": ("images/a.jpg", {"project-3.json": label_studio()}),
    "Label Studio, turned": (
        "my shots/a.jpg",
        {
            "project-3.json": label_studio(
                [
                    (
                        "rectanglelabels",
                        {"x": 40, "y": 10, "width": 20, "height": 60, "rotation": 90, "rectanglelabels": ["Käse"]},
                    ),
                    ("polygonlabels", {"points": [[60, 50], [80, 60], [70, 80]], "polygonlabels": ["007"]}),
                ],
                "/data/local-files/?d=my%20shots/a.jpg",
            )
        },
    ),
    "Edge Impulse": (
        "training/a.jpg",
        {
            "training/bounding_boxes.labels": json.dumps(
                {"version": 1, "type": "bounding-box-labels", "boundingBoxes": {"a.jpg": _EDGE}}
            ),
            "info.labels": json.dumps(
                {
                    "version": 1,
                    "files": [
                        {
                            "path": "training/a.jpg",
                            "category": "training",
                            "label": {"type": "label", "label": "Käse, 007"},
                            "boundingBoxes": _EDGE,
                        }
                    ],
                }
            ),
        },
    ),
    "CreateML": ("a.jpg", {"_annotations.createml.json": json.dumps([{"image": "a.jpg", "annotations": _CENTRED}])}),
    "CSV": ("train/a.jpg", {"train/_annotations.csv": CSV}),
    "CSV from a spreadsheet": ("a.jpg", {"boxes.csv": f"Our parts;;\n\n{CSV.replace(',', ';').title()};;;\n"}),
    "boxes.json": ("a.jpg", {"boxes.json": json.dumps({"a.jpg": [{"label": n, "box": b} for n, b in OBJECTS]})}),
}
