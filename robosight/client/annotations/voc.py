"""Pascal VOC: one XML file for each picture."""

from collections.abc import Iterator
from xml.etree import ElementTree

from robosight.client.annotations.dataset import AnnotatedImage, Canvas, Corners, Dataset, reading


def read(dataset: Dataset) -> Iterator[AnnotatedImage]:
    """Give the scene of every XML file that is an <annotation>."""
    for file in dataset.with_suffix(".xml"):
        with reading(file):
            root = ElementTree.parse(file).getroot()
            if root.tag != "annotation":
                continue
            # People rename a picture and its labels together, and leave <filename> as it was.
            image = dataset.image_for(file, file.name, root.findtext("filename", "").strip())
            if image is None:
                dataset.missing.append(f"{file}: its picture was not found")
                continue
            width, height = (float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
            yield Canvas(image).scene(map(_object, root.findall("object")), (width, height))


def _object(element: ElementTree.Element) -> tuple[str, Corners]:
    texts = [element.findtext(f"bndbox/{edge}") for edge in ("xmin", "ymin", "xmax", "ymax")]
    if not all(texts):
        raise ValueError("an <object> needs a <bndbox> with xmin, ymin, xmax and ymax")
    left, top, right, bottom = (float(text or "") for text in texts)
    # VOC counts pixels from 1, and includes the last one.
    return element.findtext("name", ""), (max(left - 1, 0), max(top - 1, 0), right, bottom)
