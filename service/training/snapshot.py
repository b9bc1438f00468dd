"""A model's stored images at one moment, as training and comparing take them."""

import threading
from collections import defaultdict
from functools import partial
from sqlite3 import Connection, Row

import numpy as np

from robosight.camera.decode import EncodedPicture
from robosight.models.dataset import Dataset, Example, Scene
from robosight.schemas.models.teaching import Kind
from robosight.service.store.models.images import VECTOR, describe_image, image_rows, read_file


class Snapshot:
    """Images are read from the connection's transaction as they are needed, from any thread."""

    def __init__(self, connection: Connection, model: Row) -> None:
        self._connection, self._one_reader = connection, threading.Lock()
        self.examples: dict[Kind, list[Example]] = defaultdict(list)
        self.scenes: dict[Kind, list[Scene]] = defaultdict(list)
        for row in image_rows(connection, model):
            image, picture = describe_image(row), partial(self._picture, row)
            if image.boxes is not None:
                self.scenes[image.kind].append(Scene(image.id, image.name, row["digest"], picture, image.boxes))
            else:
                load = partial(self._vector, row) if image.format == VECTOR else picture
                example = Example(image.id, image.name, image.label, row["digest"], load, image.box)
                self.examples["example" if image.kind == "background" else image.kind].append(example)

    @property
    def dataset(self) -> Dataset:
        """All that training may see, which is everything but the check pictures."""
        examples = self.examples
        return Dataset(examples["example"], self.scenes["scene"], examples["calibration"], bad=examples["bad"])

    def _read(self, row: Row) -> bytes:
        with self._one_reader:
            return read_file(self._connection, row)

    def _picture(self, row: Row) -> EncodedPicture:
        return EncodedPicture(self._read(row), max_pixels=row["width"] * row["height"], stored=True)

    def _vector(self, row: Row) -> np.ndarray:
        return np.frombuffer(self._read(row), "<f4")
