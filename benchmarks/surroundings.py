"""A small object before a fixed camera, taught with no box and no distractor.

    python -m benchmarks.surroundings OBJECTS BACKGROUNDS

OBJECTS holds one folder for each object, with views of it on a plain ground, as COIL-100 has them. BACKGROUNDS holds
photographs. Views are cut out and pasted on 640x480 frames, which get noise and are saved as JPEG. Each trial has other
objects, another size and another background. An object that is asked about lies up to 4 pixels off.
The figures are the percent named: rightly for the taught objects, and at
all for the empty place and untaught objects.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.accuracy_suites import Shot, examples, shared_context
from robosight.camera.decode import EncodedPicture, encode
from robosight.camera.picture import Pixels
from robosight.models.dataset import Dataset
from robosight.models.predictor import Predictor
from robosight.models.train import train
from robosight.schemas.answering.answers import ClassifyOptions
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.trainings.training import TrainSettings

FRAME = (640, 480)
SIZES = (110, 70, 160, 90, 56)
CHANGES = ("half gain", "double gain", "warm", "shadow", "noise", "bump")
PLACINGS = ("turning", "jittering", "moving", "still", "still apart", "scattered")
"""In one spot, near it, anywhere, in one pose, so with a spot for each label, and each view on another background."""
_TAUGHT_VIEWS = 9


@cache
def cut_out(file: Path) -> tuple[Pixels, np.ndarray]:
    """Give a view, and the mask of the largest thing that differs from its corner."""
    rgb = EncodedPicture(file.read_bytes()).rgb()
    mask = (np.abs(rgb.astype(int) - rgb[2, 2]).max(axis=2) > 24).astype(np.uint8)
    mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = cv2.drawContours(np.zeros_like(mask), [max(outlines, key=cv2.contourArea)], 0, [1], cv2.FILLED)
    return rgb, cv2.erode(mask, np.ones((3, 3), np.uint8)).astype(np.float32)


@dataclass(frozen=True)
class Rig:
    """A camera before a background."""

    background: Pixels
    size: int
    random: np.random.Generator

    def anywhere(self) -> np.ndarray:
        """Give a random top left corner for an object."""
        return self.random.integers(0, np.subtract(FRAME, self.size))

    def shoot(self, view: Path | None, corner: np.ndarray, change: str | None = None) -> bytes:
        """Give a JPEG of the view at a place, or of nothing."""
        frame = self.background.astype(np.float32)
        if view:
            rgb, mask = (cv2.resize(a, (self.size,) * 2, interpolation=cv2.INTER_AREA) for a in cut_out(view))
            x, y = np.clip(corner, 0, np.subtract(FRAME, self.size)).astype(int)
            spot = frame[y : y + self.size, x : x + self.size]
            spot += (rgb - spot) * mask[..., None]
        gains = {"half gain": 0.5, "double gain": 2, "warm": (1.2, 1, 0.75)}.get(change or "", 1)
        frame *= np.float32(gains) * self.random.uniform(0.97, 1.03)
        if change == "shadow":
            frame[:, : self.random.integers(250, 390)] *= 0.5
        if change == "bump":
            move = cv2.getRotationMatrix2D((320, 240), self.random.uniform(-0.7, 0.7), 1)
            move[:, 2] += self.random.uniform(-8, 8, 2)
            frame = cv2.warpAffine(frame, move, FRAME, borderMode=cv2.BORDER_REFLECT)
        frame += (10 if change == "noise" else 2) * np.roll(_noise(), self.random.integers(frame.size))
        return encode(frame.clip(0, 255).astype(np.uint8))


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((*FRAME[::-1], 3), np.float32)


def trial(
    number: int,
    objects: Sequence[Path],
    backgrounds: Sequence[Path],
    placing: str,
    labels: int,
    settings: TrainSettings,
) -> dict[str, float]:
    """Teach some objects at one rig, and give the share named of each kind of picture."""
    random = np.random.default_rng([number, labels, PLACINGS.index(placing)])
    here, there = (EncodedPicture(file.read_bytes()).rgb(FRAME) for file in random.choice(backgrounds, 2, False))
    rig = Rig(here, SIZES[number % len(SIZES)], random)
    folders = list(random.permutation(objects))
    home = rig.anywhere()
    homes = {folder: rig.anywhere() if placing == "still apart" else home for folder in folders[1:labels]}

    def place(folder: Path) -> np.ndarray:
        jitter = random.uniform(-0.3, 0.3, 2) * rig.size * (placing == "jittering")
        return rig.anywhere() if placing == "moving" else homes.get(folder, home) + jitter

    def put_back(folder: Path) -> np.ndarray:
        return place(folder) + random.integers(-4, 5, 2)

    def views(folder: Path) -> tuple[list[Path], list[Path]]:
        """Give the taught views, and those midway between them."""
        files = sorted(folder.iterdir())
        if placing.startswith("still"):
            return files[:1] * _TAUGHT_VIEWS, files[:1]
        step = max(2, len(files) // _TAUGHT_VIEWS)
        return files[::step], files[step // 2 :: step]

    def unseen(among: Sequence[Path], changes: Sequence[str | None], at: Rig = rig, moved: bool = False) -> list[Shot]:
        chosen = [(among[n % len(among)], change) for n, change in enumerate(changes)]
        return [
            (one.name, at.shoot(random.choice(views(one)[1]), rig.anywhere() if moved else put_back(one), change))
            for one, change in chosen
        ]

    taught = folders[:labels]
    lesson = [(folder, view) for folder in taught for view in views(folder)[0]]
    rigs = [rig] * len(lesson)
    if placing == "scattered":
        others = random.choice(backgrounds, len(lesson) - 1, False)
        rigs[1:] = [replace(rig, background=EncodedPicture(file.read_bytes()).rgb(FRAME)) for file in others]
    shots = [(folder.name, at.shoot(view, place(folder))) for at, (folder, view) in zip(rigs, lesson, strict=True)]
    predictor = Predictor("benchmark", 1, train(Dataset(examples(shots)), settings, shared_context())[0], Thresholds())
    asked = {
        "unseen": unseen(taught, [None] * 9),
        "changed": unseen(taught, CHANGES),
        "moved": unseen(taught, [None] * 3, moved=True),
        "elsewhere": unseen(taught, [None] * 3, replace(rig, background=there)),
        "empty": [(None, rig.shoot(None, home, change)) for change in (None, *CHANGES)],
        "untaught": [(None, data) for _, data in unseen(folders[labels:], [None] * 6 + list(CHANGES))],
    }
    return {kind: float(np.mean([_named(predictor, shot) for shot in some])) for kind, some in asked.items()}


def _named(predictor: Predictor, shot: Shot) -> bool:
    label = predictor.classify(EncodedPicture(shot[1]), ClassifyOptions()).label
    return label == shot[0] if shot[0] else label is not None


def main() -> None:
    """Print a row for each way of placing the objects, and each number of labels."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("objects", type=Path)
    parser.add_argument("backgrounds", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--labels", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--placings", nargs="+", choices=PLACINGS, default=PLACINGS)
    parser.add_argument("--features")
    parser.add_argument("--whole-frame", action="store_true", help="set crop to the whole frame, for comparison")
    given = parser.parse_args()
    chosen = {"features": given.features, "crop": (0, 0, *FRAME) if given.whole_frame else None}
    settings = TrainSettings(detect=False, **{name: value for name, value in chosen.items() if value})
    objects, backgrounds = sorted(given.objects.iterdir()), sorted(given.backgrounds.iterdir())
    for placing in given.placings:
        for labels in (count for count in given.labels if count > 1 or placing != "still apart"):
            trials = [trial(n, objects, backgrounds, placing, labels, settings) for n in range(given.trials)]
            means = "  ".join(f"{kind} {100 * np.mean([one[kind] for one in trials]):3.0f}" for kind in trials[0])
            print(f"{placing:11} {labels:2} labels  {means}", flush=True)


if __name__ == "__main__":
    main()
