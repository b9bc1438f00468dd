"""How well detection does, and what it costs.

    python -m benchmarks.detection suites DATA/nuts DATA/ycb_closeups --strangers DATA/strangers
    python -m benchmarks.detection angles
    python -m benchmarks.detection piles

Everything runs in this process, on one thread, from encoded files. Costs are CPU time.
"""

import argparse
import hashlib
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.detection_piles import TOOLS, random_pile, tool_close_up
from benchmarks.detection_scenes import PARTS, parts_close_up, parts_scene
from robosight.camera.decode import EncodedPicture, encode
from robosight.client.annotations import read_annotations
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection.evaluation import Matches
from robosight.models.maths.boxes import as_array, iou
from robosight.models.train import train
from robosight.models.trained_model import TrainedModel
from robosight.models.training.context import TrainingContext
from robosight.schemas.answering.detection import DetectedObject, DetectOptions
from robosight.schemas.base import LabelledBox
from robosight.schemas.trainings.training import TrainSettings

Labelled = tuple[bytes, Sequence[LabelledBox]]
USUAL = DetectOptions()


def scene(number: int, file: bytes, objects: Sequence[LabelledBox]) -> Scene:
    return Scene(number, str(number), hashlib.sha256(file).hexdigest(), partial(EncodedPicture, file), objects)


def example(number: int, file: bytes, label: str) -> Example:
    return Example(number, str(number), label, hashlib.sha256(file).hexdigest(), partial(EncodedPicture, file))


def annotated(folder: Path) -> list[Labelled]:
    annotations = read_annotations(folder)
    if annotations is None:
        raise SystemExit(f"{folder} holds no labels.")
    return [(one.path.read_bytes(), one.objects) for one in annotations.scenes]


def detect(model: TrainedModel, file: bytes, ask: DetectOptions = USUAL) -> list[DetectedObject]:
    return model.detect(EncodedPicture(file), ask)


def accuracy(model: TrainedModel, tests: Sequence[Labelled]) -> str:
    """Objects whose label was not taught are not counted, and a box on one is a false one."""
    trials, untaught, named = [], 0, 0
    for file, objects in tests:
        found = detect(model, file)
        taught = [one for one in objects if one.label in model.classifier.labels]
        boxes, truth = (as_array(one.box for one in some) for some in (found, taught))
        labels, present = (
            np.array([model.classifier.labels.index(one.label) for one in some]) for some in (found, taught)
        )
        trials.append(Matches.of(boxes, np.array([one.score for one in found]), labels, truth, present))
        others = as_array(one.box for one in objects if one not in taught)
        untaught, named = untaught + len(others), named + int((iou(others, boxes) >= 0.5).any(axis=1).sum())
    tally = Matches.joined(trials).tally(0)
    line = f"precision {tally.precision:.3f}  recall {tally.recall:.3f}  F1 {tally.f1:.3f}  of {tally.objects} objects"
    return line + (f"  untaught named {named} of {untaught}" if untaught else "")


def costs(model: TrainedModel, files: Sequence[bytes], training_s: float) -> str:
    """Alternate the calls, so that a busy machine slows them alike. A call here has no HTTP in it."""
    asks = {"detect": USUAL, "with unknown things": DetectOptions(unknown=True)}
    seconds = dict.fromkeys(asks, 0.0)
    for file in files:
        for name, ask in asks.items():
            started = time.process_time()
            detect(model, file, ask)
            seconds[name] += (time.process_time() - started) / len(files)
    return ", ".join(
        [*(f"{name} {1000 * spent:.0f} ms" for name, spent in seconds.items()), f"training {training_s:.1f} s"]
    )


def measure(
    dataset: Dataset, suites: dict[str, list[Labelled]], options: argparse.Namespace, title: str
) -> TrainedModel:
    started = time.process_time()
    model, report = train(dataset, options.train, TrainingContext())
    training_s = time.process_time() - started
    if report.detection and report.detection.held_out:
        print(f"{title}: the report's F1 {report.detection.held_out.f1:.3f}")
    for name, tests in suites.items():
        print(f"{title}, {name}: {accuracy(model, tests)}", flush=True)
    if options.strangers:
        counts = [len(detect(model, path.read_bytes())) for path in sorted(options.strangers.iterdir())]
        print(f"{title}: {sum(counts)} boxes on {len(counts)} strangers")
    if options.costs:
        print(f"{title}: {costs(model, [file for file, _ in next(iter(suites.values()))[:6]], training_s)}")
    return model


def taught(folder: Path) -> Dataset:
    """Read labelled scenes, or else a folder of close-ups for each label."""
    if read_annotations(folder):
        return Dataset([], [scene(n, *one) for n, one in enumerate(annotated(folder))])
    return Dataset(
        [example(n, path.read_bytes(), path.parent.name) for n, path in enumerate(sorted(folder.glob("*/*")))]
    )


def suites(options: argparse.Namespace) -> None:
    for suite in options.suites:
        measure(taught(suite / "teach"), {"test": annotated(suite / "test")}, options, suite.name)


def angles(options: argparse.Namespace) -> None:
    tests = [parts_scene(seed) for seed in range(100, 120)]
    files = [(encode(pixels), objects) for pixels, objects, _ in tests]
    views = [(encode(parts_close_up(part, seed)), part) for part in PARTS for seed in range(12)]
    lessons = {
        "6 scenes": Dataset([], [scene(n, encode(parts_scene(n)[0]), parts_scene(n)[1]) for n in range(6)]),
        "12 close-ups each": Dataset([example(n, *view) for n, view in enumerate(views)]),
    }
    for title, dataset in lessons.items():
        model, errors = measure(dataset, {"bars and clips": files}, options, title), []
        for (file, objects), (_, _, poses) in zip(files, tests, strict=True):
            for found in detect(model, file):
                fit = iou(as_array([found.box]), as_array(one.box for one in objects))[0]
                if fit.max() >= 0.5:
                    x, y, angle = poses[fit.argmax()]
                    turn = 90 if found.angle is None else abs((found.angle - angle + 90) % 180 - 90)
                    errors.append((turn, np.hypot(found.center[0] - x, found.center[1] - y)))
        (degrees, pixels), (most_degrees, most_pixels) = np.quantile(errors, (0.5, 0.95), axis=0)
        print(
            f"{title}: median error {degrees:.2f} degrees and {pixels:.2f} pixels, "
            f"95th percentile {most_degrees:.2f} and {most_pixels:.2f}"
        )


def piles(options: argparse.Namespace) -> None:
    def drawn(seeds: range) -> list[Labelled]:
        return [(encode(pixels), objects) for pixels, objects in map(random_pile, seeds)]

    views = [(encode(tool_close_up(name, seed)), name) for name in TOOLS for seed in range(6)]
    lessons = {
        "6 close-ups each": Dataset([example(n, *view) for n, view in enumerate(views)]),
        "20 piles": Dataset([], [scene(n, *one) for n, one in enumerate(drawn(range(20)))]),
    }
    for title, dataset in lessons.items():
        measure(dataset, {"16 other piles": drawn(range(200, 216))}, options, title)


def main() -> None:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--train", type=TrainSettings.model_validate_json, default="{}", help="settings, as JSON")
    shared.add_argument("--strangers", type=Path, help="photographs of nothing that is taught")
    shared.add_argument("--costs", action="store_true", help="also time it")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("suites", parents=[shared], help="folders with teach/, and labelled scenes in test/")
    command.add_argument("suites", nargs="+", type=Path)
    command.set_defaults(run=suites)
    commands.add_parser("angles", parents=[shared], help="rendered bars and clips").set_defaults(run=angles)
    commands.add_parser("piles", parents=[shared], help="drawn tools across each other").set_defaults(run=piles)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        options.run(options)


if __name__ == "__main__":
    main()
