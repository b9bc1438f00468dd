"""The error and the cost of each method of the papers: the tables of docs/methods.md.

    python -m benchmarks.methods FOLDER [SETTINGS]...

FOLDER is a suite, as `benchmarks.accuracy_suites` reads them. Each SETTINGS is a JSON body of /v1/train.
"""

import json
import sys
import time
from pathlib import Path
from typing import get_args

import cv2
import numpy as np

from benchmarks.accuracy_suites import Suite, examples
from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import ArrayPicture
from robosight.experiments.maciel_peters import stressed
from robosight.models.dataset import Dataset
from robosight.models.train import train
from robosight.models.training.context import TrainingContext
from robosight.schemas.trainings.methods import Filter
from robosight.schemas.trainings.training import TrainSettings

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


def measure(settings, dataset, tests, context):
    """Give one row: the errors on plain, moved and partly hidden pictures, and the CPU times."""
    start = time.process_time()
    model, report = train(dataset, TrainSettings(detect=False, **settings), context)
    classifier = model.classifier
    seconds = time.process_time() - start
    truth = np.array([classifier.labels.index(label) for label, _ in tests])
    pictures, random = [EncodedPicture(data) for _, data in tests], np.random.default_rng(0)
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
    suite = Suite.read(Path(sys.argv[1]))
    dataset, context = Dataset(examples(suite.teach)), TrainingContext()
    print("error %: plain, moved, gripper, gripper masked; CPU: seconds to train, ms from features to scores")
    for settings in [json.loads(text) for text in sys.argv[2:]] or USUAL:
        print(measure(settings, dataset, suite.test, context), flush=True)


if __name__ == "__main__":
    main()
