"""The error and the cost of each method of the papers: the tables of docs/methods.md.

    python -m benchmarks.methods FOLDER [SETTINGS]...

FOLDER has teach/<label>/ and test/<label>/, or else one folder for each object, with a number at the end of each
file's name. Then every sixth view is taught and the rest are tested. Each SETTINGS is a JSON body of /v1/train.
"""

import hashlib
import json
import re
import sys
import time
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import ArrayPicture
from robosight.experiments.maciel_peters import stressed
from robosight.models.dataset import Dataset, Example
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.methods import Filter
from robosight.schemas.training import TrainSettings

LUMINANCE = {"features": "luminance"}
USUAL = [
    LUMINANCE,
    LUMINANCE | {"width_rule": "per-centre"},
    LUMINANCE | {"basis": "multiquadric"},
    LUMINANCE | {"scheme": "pcpi", "width_rule": "nearest-neighbour"},
    LUMINANCE | {"method": "nearest"},
    LUMINANCE | {"method": "hyperbf"},
    LUMINANCE | {"method": "hyperbf", "metric": "full"},
    {"features": "spectrum"},
    {"method": "hybrid"},
    {"method": "sdfn"},
    {"method": "sdfn", "align": False},
    {"method": "sdfn", "max_shift": 0},
    *({"method": "sdfn", "filter": kind} for kind in get_args(Filter) if kind != "otsdf"),
]


def split(folder):
    """Give the files to teach and the files to test."""
    if (folder / "teach").is_dir():
        return sorted(folder.glob("teach/*/*")), sorted(folder.glob("test/*/*"))
    views = [
        sorted(own.iterdir(), key=lambda p: int(re.findall(r"\d+", p.stem)[-1])) for own in sorted(folder.iterdir())
    ]
    return [p for own in views for p in own[::6]], [p for own in views for n, p in enumerate(own) if n % 6]


def example(number, path):
    data = path.read_bytes()
    return Example(number, path.name, path.parent.name, hashlib.sha256(data).hexdigest(), lambda: EncodedPicture(data))


def measure(settings, dataset, tests, context):
    """Give one row: the errors on plain, moved and partly hidden pictures, and the CPU times."""
    start = time.process_time()
    model, report = train(dataset, TrainSettings(**settings), context)
    classifier = model.classifier
    seconds = time.process_time() - start
    truth = np.array([classifier.labels.index(path.parent.name) for path in tests])
    pictures, random = [EncodedPicture(path.read_bytes()) for path in tests], np.random.default_rng(0)
    small = [picture.rgb((128, 128)) for picture in pictures]
    gripper = cv2.rectangle(np.zeros((128, 128), np.uint8), (32, 88), (95, 127), 255, -1)
    held = [ArrayPicture(rgb | gripper[..., None]) for rgb in small]

    def error(shown, hidden=None):
        return f"{100 * np.mean([classifier.predict(one, None, hidden).ranking[0] for one in shown] != truth):5.1f}"

    cells = [error(pictures), error(ArrayPicture(stressed(rgb, "moved", 12, random)) for rgb in small), error(held)]
    cells.append(error(held, ArrayPicture(gripper)) if classifier.settings.features == "luminance" else "    -")
    rows = [classifier.features.extract(picture)[None] for picture in pictures]
    start = time.process_time()
    for row in rows:
        classifier.predict_features(row, [None])
    read_ms = 1000 * (time.process_time() - start) / len(rows)
    return "   ".join([*cells, f"{seconds:5.1f}", f"{read_ms:5.2f}", json.dumps(settings), str(report.chosen)])


def main():
    taught, tests = split(Path(sys.argv[1]))
    dataset, context = Dataset([example(number, path) for number, path in enumerate(taught)]), TrainingContext()
    print("error %: plain, moved, gripper, gripper masked; CPU: seconds to train, ms from features to scores")
    for settings in [json.loads(text) for text in sys.argv[2:]] or USUAL:
        print(measure(settings, dataset, tests, context), flush=True)


if __name__ == "__main__":
    main()
