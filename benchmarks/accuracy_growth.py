"""How training grows: adding one object to a model of 30, and a lesson of 10,000 pictures.

    python -m benchmarks.accuracy_growth retrain
    python -m benchmarks.accuracy_growth large --labels 500 --pictures 20

The objects are the project's stock drawings, seen in variants. Times are for this process's `train` alone.
"""

import argparse
import resource
import time

import numpy as np

from robosight.camera.picture import ArrayPicture, Picture
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example
from robosight.models.features.augment import varied
from robosight.models.serialization import to_bytes
from robosight.models.synthetic import negatives
from robosight.models.train import train
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.schemas.trainings.training import TrainSettings


def shot(label: int, take: int) -> Picture:
    """Give one picture of an object that is not among the stock pictures that training uses."""
    drawing = negatives.negative_picture(negatives.COUNT + label)
    return ArrayPicture(varied(drawing, (160, 160), np.random.default_rng([label, take])))


def dataset(labels: int, pictures: int) -> Dataset:
    """Give so many pictures of each of so many objects."""
    pairs = [(label, take) for label in range(labels) for take in range(pictures)]
    return Dataset([Example(n, f"{p}", f"{p[0]:04}", f"{p}", lambda p=p: shot(*p)) for n, p in enumerate(pairs)])


def timed(taught: Dataset, settings: TrainSettings, context: TrainingContext) -> tuple[Classifier, float, float]:
    """Train, and give the seconds on the clock and of CPU."""
    started = time.perf_counter(), time.process_time()
    classifier = train(taught, settings, context)[0].classifier
    return classifier, time.perf_counter() - started[0], time.process_time() - started[1]


def retrain(settings: TrainSettings, threads: int) -> None:
    """Compare teaching 31 objects from nothing with adding the 31st."""
    context = TrainingContext(threads=threads)
    train(dataset(30, 10), settings, context)
    _, *whole = timed(dataset(31, 10), settings, TrainingContext(threads=threads))
    _, *added = timed(dataset(31, 10), settings, context)
    for name, one, all_ in zip(("clock", "CPU"), added, whole, strict=True):
        print(f"{name}: adding one {one:.2f} s, all from nothing {all_:.2f} s, ratio {one / all_:.2f}")


def large(settings: TrainSettings, threads: int, labels: int, pictures: int) -> None:
    """Train a large lesson, and compare its reads with a small model's."""
    classifier, _, seconds = timed(dataset(labels, pictures), settings, TrainingContext(threads=threads))
    size = len(to_bytes(TrainedModel(classifier))) >> 20
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{labels * pictures} pictures: {seconds:.0f} s of CPU, peak {peak:.0f} MB, file {size} MB")
    small = timed(dataset(15, 10), settings, TrainingContext(threads=threads))[0]
    tried = [shot(label, pictures) for label in range(labels)]
    medians = []
    for model in (classifier, small) * 3:
        times = [time.thread_time()]
        for picture in tried[:100]:
            model.predict(picture)
            times.append(time.thread_time())
        medians.append(np.median(np.diff(times)))
    right = np.mean([classifier.predict(picture).ranking[0] == label for label, picture in enumerate(tried)])
    print(f"right {right:.1%}; a read costs {min(medians[::2]) / min(medians[1::2]):.2f} of a small model's")


def main() -> None:
    """Run one of the two."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["retrain", "large"])
    parser.add_argument("--train", type=TrainSettings.model_validate_json, default=TrainSettings(), help="JSON")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--labels", type=int, default=500)
    parser.add_argument("--pictures", type=int, default=20)
    given = parser.parse_args()
    if given.study == "retrain":
        retrain(given.train, given.threads)
    else:
        large(given.train, given.threads, given.labels, given.pictures)


if __name__ == "__main__":
    main()
