"""The pictures that the speed benchmarks teach and ask about."""

import io
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from robosight.camera.decode import EncodedPicture
from robosight.camera.rendered import OBJECTS, close_up
from robosight.client.uploads import label_folders

VGA = (640, 480)
QUESTIONS = 30
"""How many different frames are asked about in turn."""


@dataclass(frozen=True)
class Workload:
    """JPEG files by label, and others to ask about."""

    lesson: dict[str, list[bytes]]
    questions: list[bytes]

    def teach(self, client) -> None:
        for label, files in self.lesson.items():
            client.teach(label, *files)

    def write(self, folder: Path) -> Path:
        """Save the lesson as label folders."""
        for label, files in self.lesson.items():
            (folder / label).mkdir(parents=True)
            for number, data in enumerate(files):
                (folder / label / f"{number}.jpg").write_bytes(data)
        return folder


def jpeg(rgb: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=90)
    return file.getvalue()


def rendered(objects: int = 15, pictures: int = 10, size: tuple[int, int] = VGA) -> Workload:
    """Draw objects. Past the first ten, each is a shape in other colours."""

    def draw(number: int, seed: int, size: tuple[int, int]) -> bytes:
        colours, shape = divmod(number, len(OBJECTS))
        pixels = close_up(OBJECTS[shape], 1000 * colours + seed, size)
        if colours:
            mix = np.random.default_rng(colours).dirichlet([0.3] * 3, 3).astype(np.float32)
            pixels = (pixels @ mix.T).astype(np.uint8)
        return jpeg(pixels)

    lesson = {f"object{n}": [draw(n, seed, size) for seed in range(pictures)] for n in range(objects)}
    return Workload(lesson, [draw(n % objects, 500 + n, VGA) for n in range(QUESTIONS)])


def photographed(suite: Path) -> Workload:
    """Take a folder with teach/ and test/, each of label folders, with every picture made a 640x480 JPEG."""

    def frame(path: Path) -> bytes:
        return jpeg(EncodedPicture(path.read_bytes()).rgb(VGA))

    lesson = {label: [*map(frame, files)] for label, files in label_folders(suite / "teach").items()}
    turns = itertools.chain(*zip(*label_folders(suite / "test").values(), strict=False))
    return Workload(lesson, [*map(frame, itertools.islice(turns, QUESTIONS))])
